package io.blocklane.internal.server.store;

import io.blocklane.internal.server.volume.Volume;

/** Arithmetic on the 4 KiB blocks that the store maps. */
final class Block {
    static final int SIZE = Volume.PHYSICAL_BLOCK;

    private Block() {}

    static long containing(long offset) {
        return offset / SIZE;
    }

    /** How many it takes to hold {@code bytes}. */
    static int covering(int bytes) {
        return (bytes + SIZE - 1) / SIZE;
    }

    static int offsetIn(long offset) {
        return (int) (offset % SIZE);
    }
}
