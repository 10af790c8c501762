package io.blocklane.internal.csi.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Usages;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.List;

/**
 * Makes a file system on a disk that holds nothing, and on no other.
 *
 * <p>An interrupted mkfs leaves a disk that holds data and cannot be mounted. So a mark is written first, in a margin at
 * the disk's end that mkfs leaves alone, and is erased before the first mount. It is on the disk and not on the node,
 * because the next attempt may be made elsewhere. The file system grows into the margin once it is mounted.
 */
record Formatter(Programs programs, Disk disk, Attachment attachment) {
    private static final long MARGIN = 1 << 20;

    /** mkfs.xfs wipes the last 128 KiB of a disk, whatever the size of the file system. */
    private static final long MARK_FROM_END = MARGIN / 2;

    private static final int MARK_BYTES = 4096;
    private static final int KIB = 1024;
    private static final int BLKID_FOUND_NOTHING = 2;

    /** The superblock's field sb_inprogress. mke2fs needs none, because it writes its superblock last. */
    private static final int XFS_IN_PROGRESS = 126;

    /**
     * Returns the type of the disk's file system, after making one if that is safe.
     *
     * @param wanted empty for whichever is there, or else ext4
     */
    String ensure(String wanted, boolean readOnly) throws IOException {
        String found = probe();
        boolean marked = isMarked();
        boolean unfinished =
                marked && (found.isEmpty() || (found.equals(Usages.XFS) && read(0).get(XFS_IN_PROGRESS) != 0));
        if (found.isEmpty() || unfinished) {
            // blkid also finds nothing on a disk with raw data, or on one that it cannot read. The server knows better.
            if (!unfinished && attachment.holdsData()) {
                throw CsiException.precondition(
                        "the volume holds data but no file system, so it is not formatted: use it with volumeMode Block, or repair it");
            }
            if (readOnly) {
                throw CsiException.precondition("the volume has no file system, and is read-only");
            }
            found = wanted.isEmpty() ? Usages.EXT4 : wanted;
            writeMark(mark());
            format(found);
        }
        if (!List.of(Usages.EXT4, Usages.XFS).contains(found) || (!wanted.isEmpty() && !wanted.equals(found))) {
            throw CsiException.precondition("the volume holds " + CsiException.quote(found) + " and not "
                    + (wanted.isEmpty() ? "ext4 or xfs" : wanted) + ", so it is left as it is");
        }
        if (!readOnly) {
            eraseMark();
        }
        return found;
    }

    /** Whoever writes to the disk next must not find its data taken for an unfinished file system. */
    void eraseMark() throws IOException {
        if (isMarked()) {
            writeMark(ByteBuffer.allocate(MARK_BYTES));
        }
    }

    /** The type of the file system or the partition table, or empty. */
    private String probe() throws IOException {
        return programs.run(
                        "blkid",
                        "-p",
                        "-o",
                        "value",
                        "-s",
                        "TYPE",
                        "-s",
                        "PTTYPE",
                        disk.node().toString())
                .require(BLKID_FOUND_NOTHING)
                .lines()
                .findFirst()
                .orElse("");
    }

    private void format(String type) throws IOException {
        String size = (disk.size() - MARGIN) / MARK_BYTES * MARK_BYTES / KIB + "k";
        String device = disk.node().toString();
        // Neither tool discards first: the volume is empty, and the mark has to stay.
        (type.equals(Usages.XFS)
                        ? programs.run("mkfs.xfs", "-q", "-f", "-K", "-d", "size=" + size, device)
                        : programs.run(
                                "mkfs.ext4", "-q", "-F", "-T", "default", "-m", "0", "-E", "nodiscard", device, size))
                .require();
        disk.flush();
    }

    /** It names the volume, so that a disk image that is stored inside another volume never counts. */
    private ByteBuffer mark() {
        return ByteBuffer.allocate(MARK_BYTES)
                .put(("Blocklane is formatting " + attachment.wwid()).getBytes(UTF_8))
                .clear();
    }

    private boolean isMarked() throws IOException {
        return disk.size() > MARGIN && read(disk.size() - MARK_FROM_END).equals(mark());
    }

    private ByteBuffer read(long offset) throws IOException {
        try (RandomAccessFile device = new RandomAccessFile(disk.node().toFile(), "r")) {
            byte[] bytes = new byte[MARK_BYTES];
            device.seek(offset);
            device.readFully(bytes);
            return ByteBuffer.wrap(bytes);
        }
    }

    private void writeMark(ByteBuffer bytes) throws IOException {
        try (FileChannel device = FileChannel.open(disk.node(), StandardOpenOption.WRITE, StandardOpenOption.DSYNC)) {
            while (bytes.hasRemaining()) {
                device.write(bytes, disk.size() - MARK_FROM_END + bytes.position());
            }
        }
    }
}
