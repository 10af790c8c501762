package io.blocklane.client.internal.session;

/**
 * A volume's size and block size, and the limits on a single command, all in bytes.
 *
 * @param reportsHoles whether the target tells which ranges are deallocated, and promises that they read as zeros
 */
public record Geometry(
        long size, int blockSize, int maxTransfer, long maxDiscard, int maxCompare, boolean reportsHoles) {

    Geometry withSize(long next) {
        return new Geometry(next, blockSize, maxTransfer, maxDiscard, maxCompare, reportsHoles);
    }

    public void check(long offset, long length) {
        if (offset < 0 || length < 0 || offset > size - length) {
            throw new IllegalArgumentException(
                    length + " bytes at offset " + offset + " do not lie within the volume's " + size);
        }
        if (offset % blockSize != 0 || length % blockSize != 0) {
            throw new IllegalArgumentException("offset " + offset + " and length " + length
                    + " must be multiples of the block size, " + blockSize + "; Mount.channel() takes any");
        }
    }
}
