package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;

/**
 * The checksum of one block, in a {@code long}: its CRC32C in the low half, and its CRC32 in the high half.
 *
 * <p>One CRC is not enough. All blocks that end in their own CRC32C, as ext4's superblock and directory blocks do, have
 * the same CRC32C, and likewise for CRC32. An outdated version of such a block would pass for the current one.
 *
 * <p>Format 1 kept only the CRC32C. The high half is 0 for those blocks, and is then not compared.
 */
public final class BlockChecksum {
    private BlockChecksum() {}

    /** Computes the checksum of the block at offset {@code at}. */
    public static long of(BufferSlice data, int at) {
        return of(data.crc32c(at, Block.SIZE), data.crc32(at, Block.SIZE));
    }

    public static long of(int crc32c, int crc32) {
        return (long) crc32 << Integer.SIZE | Integer.toUnsignedLong(crc32c);
    }

    public static int crc32c(long checksum) {
        return (int) checksum;
    }

    /** Returns 0 if the checksum has none. */
    public static int crc32(long checksum) {
        return (int) (checksum >>> Integer.SIZE);
    }

    public static boolean matches(long checksum, BufferSlice data, int at) {
        return data.crc32c(at, Block.SIZE) == crc32c(checksum)
                && (crc32(checksum) == 0 || data.crc32(at, Block.SIZE) == crc32(checksum));
    }
}
