package io.blocklane.internal.server.store.device;

import io.blocklane.internal.server.volume.Volume;

/** Arithmetic on the 4 KiB blocks that the store maps. */
public final class Block {
    public static final int SIZE = Volume.PHYSICAL_BLOCK;

    private Block() {}

    public static long containing(long offset) {
        return offset / SIZE;
    }

    /** The number of blocks needed to hold {@code bytes}. */
    public static int covering(int bytes) {
        return (bytes + SIZE - 1) / SIZE;
    }

    public static int offsetIn(long offset) {
        return (int) (offset % SIZE);
    }
}
