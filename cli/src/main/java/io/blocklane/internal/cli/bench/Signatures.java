package io.blocklane.internal.cli.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.client.Mount;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Recognises file systems, partition tables and other content by the signatures near the start of a disk. */
final class Signatures {
    private static final int HEAD_BYTES = 2 << 20;

    private record Signature(String name, int offset, String hex) {
        static Signature text(String name, int offset, String text) {
            return new Signature(name, offset, HexFormat.of().formatHex(text.getBytes(US_ASCII)));
        }

        /** {@link #hex} is a regular expression, so that a short magic number can be matched with nearby fields. */
        boolean isIn(byte[] head) {
            return offset < head.length
                    && Pattern.compile(hex)
                            .matcher(HexFormat.of()
                                    .formatHex(head, offset, Math.min(head.length, offset + MAX_MARK_BYTES)))
                            .lookingAt();
        }
    }

    private static final int MAX_MARK_BYTES = 512;
    private static final List<Signature> KNOWN = List.of(
            Signature.text("a GPT partition table", 512, "EFI PART"),
            Signature.text("a GPT partition table", 4096, "EFI PART"),
            Signature.text("an NTFS file system", 3, "NTFS    "),
            new Signature("a FAT or ReFS file system", 0, "(eb|e9|00000052654653).*55aa$"),
            new Signature("an MBR partition table", 446, "([08]0.{30}){4}55aa"),
            new Signature("an ext file system", 1048, "0[0-6]000000.{56}53ef"),
            Signature.text("an XFS file system", 0, "XFSB"),
            Signature.text("a Btrfs file system", 0x10040, "_BHRfS_M"),
            new Signature("an F2FS file system", 1024, "1020f5f2"),
            new Signature("a GFS2 file system", 0x10000, "01161970"),
            Signature.text("an OCFS2 file system", 8192, "OCFSV2"),
            Signature.text("an ISO 9660 file system", 0x8001, "CD001"),
            Signature.text("an APFS container", 32, "NXSB"),
            new Signature("a VMFS volume", 1 << 20, "0dd001c0"),
            new Signature("a ZFS pool", 16 << 10, "0101000000000000.{16}.*76657273696f6e"),
            Signature.text("a LUKS volume", 0, "LUKS"),
            Signature.text("an LVM volume", 512, "LABELONE"),
            new Signature("a RAID member", 0, "fc4e2ba9"),
            new Signature("a RAID member", 4096, "fc4e2ba9"),
            Signature.text("a Ceph OSD", 0, "bluestore block device"),
            new Signature("a qcow2 image", 0, "514649fb"),
            Signature.text("swap space", 4086, "SWAPSPACE2"));

    private Signatures() {}

    static Optional<String> find(Mount mount) throws IOException {
        byte[] head = new byte[(int) Math.min(HEAD_BYTES, mount.size())];
        mount.read(0, ByteBuffer.wrap(head));
        return KNOWN.stream()
                .filter(signature -> signature.isIn(head))
                .map(Signature::name)
                .findFirst();
    }
}
