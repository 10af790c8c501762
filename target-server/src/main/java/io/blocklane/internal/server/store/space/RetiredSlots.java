package io.blocklane.internal.server.store.space;

/** A FIFO queue of retired slots, each with the number of the change or checkpoint that must be durable to free it. */
final class RetiredSlots {
    private long[] slots = new long[1024];
    private long[] sequences = new long[1024];
    private int head;
    private int size;

    int size() {
        return size;
    }

    void add(long slot, long sequence) {
        if (size == slots.length) {
            slots = doubled(slots);
            sequences = doubled(sequences);
            head = 0;
        }
        int tail = (head + size++) % slots.length;
        slots[tail] = slot;
        sequences[tail] = sequence;
    }

    private long[] doubled(long[] ring) {
        long[] larger = new long[2 * size];
        System.arraycopy(ring, head, larger, 0, size - head);
        System.arraycopy(ring, 0, larger, size - head, head);
        return larger;
    }

    boolean hasAnyThrough(long sequence) {
        return size > 0 && sequences[head] <= sequence;
    }

    long remove() {
        long slot = slots[head];
        head = (head + 1) % slots.length;
        size--;
        return slot;
    }
}
