package io.blocklane.internal.cli.bench;

/** A pseudorandom permutation of the numbers below {@code count}, computed without a table. */
record Shuffle(long count, long key) {
    private static final long ODD_MULTIPLIER = 0x9E3779B97F4A7C15L;
    private static final int ROUNDS = 4;

    /** Permutes within the next power of two, and repeats until the result is in range (cycle walking). */
    long at(long index) {
        int bits = Long.SIZE - Long.numberOfLeadingZeros(count);
        long mask = (1L << bits) - 1;
        long value = index;
        do {
            for (int round = 0; round < ROUNDS; round++) {
                value = (value * ODD_MULTIPLIER + Long.rotateRight(key, round * Short.SIZE) + 1) & mask;
                value ^= value >>> (bits / 2 + 1);
            }
        } while (value >= count);
        return value;
    }
}
