package io.blocklane.internal.server.store.space;

/**
 * A FIFO queue of runs of retired slots, each with the number of the change or checkpoint that must be durable to free
 * it.
 */
final class RetiredSlots {
    // The ring holds three words for each run.
    private static final int SLOT = 0;
    private static final int COUNT = 1;
    private static final int NUMBER = 2;
    private static final int WORDS = 3;

    private long[] ring = new long[1024 * WORDS];
    private int head;
    private int used;
    private int slots;

    int slots() {
        return slots;
    }

    void add(long slot, int count, long number) {
        if (used == ring.length) {
            long[] larger = new long[2 * used];
            System.arraycopy(ring, head, larger, 0, used - head);
            System.arraycopy(ring, 0, larger, used - head, head);
            ring = larger;
            head = 0;
        }
        int tail = (head + used) % ring.length;
        ring[tail + SLOT] = slot;
        ring[tail + COUNT] = count;
        ring[tail + NUMBER] = number;
        used += WORDS;
        slots += count;
    }

    boolean hasAnyThrough(long number) {
        return used > 0 && ring[head + NUMBER] <= number;
    }

    long firstSlot() {
        return ring[head + SLOT];
    }

    int firstCount() {
        return (int) ring[head + COUNT];
    }

    void removeFirst() {
        slots -= firstCount();
        head = (head + WORDS) % ring.length;
        used -= WORDS;
    }
}
