package io.blocklane.internal.server.store.space;

import java.util.Arrays;
import java.util.BitSet;

/** A bit for each slot of an allocation group. Unlike a {@link BitSet}, it can count and search within a range. */
final class SlotBitmap {
    private final long[] words;

    /** @param stored the bitmap as {@link #encode} has returned it */
    SlotBitmap(byte[] stored) {
        words = Arrays.copyOf(BitSet.valueOf(stored).toLongArray(), AllocationGroup.SLOTS / Long.SIZE);
    }

    byte[] encode() {
        return BitSet.valueOf(words).toByteArray();
    }

    /** Counts the set bits from {@code first} up to {@code end}. */
    int count(int first, int end) {
        int count = 0;
        for (int word = first / Long.SIZE; word * Long.SIZE < end; word++) {
            count += Long.bitCount(words[word] & mask(word, first, end));
        }
        return count;
    }

    void set(int first, int end, boolean value) {
        for (int word = first / Long.SIZE; word * Long.SIZE < end; word++) {
            words[word] = value ? words[word] | mask(word, first, end) : words[word] & ~mask(word, first, end);
        }
    }

    /** Clears the bits of the range that are not set in {@code kept}, and returns how many of them were set. */
    int clearExcept(int first, int end, SlotBitmap kept) {
        int cleared = 0;
        for (int word = first / Long.SIZE; word * Long.SIZE < end; word++) {
            long bits = words[word] & ~kept.words[word] & mask(word, first, end);
            words[word] &= ~bits;
            cleared += Long.bitCount(bits);
        }
        return cleared;
    }

    /** Returns the first bit of the range that has the value, or {@code end} if there is none. */
    int find(int first, int end, boolean value) {
        for (int word = first / Long.SIZE; word * Long.SIZE < end; word++) {
            long matches = (value ? words[word] : ~words[word]) & mask(word, first, end);
            if (matches != 0) {
                return word * Long.SIZE + Long.numberOfTrailingZeros(matches);
            }
        }
        return end;
    }

    /** The bits of that word that lie in the range. The range must reach into the word. */
    private static long mask(int word, int first, int end) {
        int low = Math.max(0, first - word * Long.SIZE);
        int high = Math.min(Long.SIZE, end - word * Long.SIZE);
        return (-1L << low) & (-1L >>> (Long.SIZE - high));
    }
}
