package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.backup.BackupReader;
import io.blocklane.internal.server.catalog.Names;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.tika.Tika;
import org.apache.tika.mime.MimeTypes;

/**
 * The format of an image that is not raw. A raw image has no signature, so detection looks for the other formats:
 * Apache Tika recognises compression and archives, and {@code qemu-img} recognises virtual disks.
 *
 * @param name the format, worded to follow "it is"
 * @param remedy how to get a raw image from it
 */
record ImageFormat(String name, String remedy) {
    /** Enough for qemu-img to read the header of any format. */
    static final int HEAD_BYTES = 4 << 20;

    static final int SECTOR = 512;

    private static final String CONVERT = "convert it with `qemu-img convert -O raw`";
    /** Only a descriptor is this short and all text. A longer file may be a disk that happens to begin with text. */
    private static final int MAX_DESCRIPTOR_BYTES = 16 * 1024;

    private static final ImageFormat TAR = new ImageFormat("a tar archive, such as an OVA", "unpack it first");

    private static final Map<String, ImageFormat> BY_MEDIA_TYPE = Map.ofEntries(
            Map.entry("application/gzip", compressed("gzip")),
            Map.entry("application/zstd", compressed("zstd")),
            Map.entry("application/x-xz", compressed("xz")),
            Map.entry("application/x-bzip2", compressed("bzip2")),
            Map.entry("application/x-lz4", compressed("lz4")),
            Map.entry("application/x-lzip", compressed("lzip")),
            Map.entry("application/zip", new ImageFormat("a zip archive", "unpack it first")),
            Map.entry("application/x-7z-compressed", new ImageFormat("a 7z archive", "unpack it first")),
            Map.entry("application/x-tar", TAR),
            Map.entry("application/x-gtar", TAR),
            Map.entry("application/x-vmdk", virtualDisk("vmdk")),
            Map.entry("application/x-vhd", virtualDisk("vhd")));
    /** The formats that count as raw. qemu-img recognises LUKS, but the host expects those encrypted bytes as is. */
    private static final Set<String> RAW_TO_QEMU = Set.of("raw", "luks");

    private static ImageFormat compressed(String program) {
        return new ImageFormat(
                "compressed with " + program,
                "unpack it, or pipe it as in `" + program + " -dc FILE | blocklane image import VOLUME - --size SIZE`");
    }

    private static ImageFormat virtualDisk(String format) {
        return new ImageFormat("a virtual disk in the format " + format, CONVERT);
    }

    /**
     * Returns the image's format, or empty if it appears to be raw.
     *
     * @param head the first {@link #HEAD_BYTES} of the image, or all of it
     * @param warnings receives a warning if the detection is uncertain
     */
    static Optional<ImageFormat> of(Path file, byte[] head, Consumer<String> warnings) throws IOException {
        if (isBackup(head)) {
            return Optional.of(new ImageFormat("a backup", "use `blocklane backup restore`"));
        }
        String type = new Tika(MimeTypes.getDefaultMimeTypes()).detect(head);
        if (BY_MEDIA_TYPE.containsKey(type)) {
            return Optional.of(BY_MEDIA_TYPE.get(type));
        }
        // This format has no signature.
        if (file.toString().toLowerCase(Locale.ROOT).endsWith(".lzma")) {
            return Optional.of(compressed("lzma"));
        }
        Optional<ImageFormat> disk = askQemu(file, head, warnings);
        return disk.isEmpty()
                        && type.startsWith("text/")
                        && head.length <= MAX_DESCRIPTOR_BYTES
                        && head.length % SECTOR != 0
                ? Optional.of(
                        new ImageFormat("text, such as the descriptor of a VMDK", "import the file that has the data"))
                : disk;
    }

    private static boolean isBackup(byte[] head) {
        try {
            var unused = new BackupReader(new ByteArrayInputStream(head));
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** qemu-img cannot read a pipe, so for a pipe it gets a temporary file with the head of the image. */
    private static Optional<ImageFormat> askQemu(Path file, byte[] head, Consumer<String> warnings) throws IOException {
        if (!LocalFiles.isStream(file)) {
            return askQemu(file.toRealPath(), warnings);
        }
        Path copy = Files.createTempFile("blocklane", ".head");
        try {
            return askQemu(Files.write(copy, head), warnings);
        } finally {
            Files.delete(copy);
        }
    }

    private static Optional<ImageFormat> askQemu(Path file, Consumer<String> warnings) throws IOException {
        Process qemu;
        try {
            qemu = new ProcessBuilder("qemu-img", "info", "--force-share", "--output=json", file.toString()).start();
        } catch (IOException e) {
            return byExtension(file, warnings);
        }
        String answer = new String(qemu.getInputStream().readAllBytes(), UTF_8);
        String complaint = new String(qemu.getErrorStream().readAllBytes(), UTF_8).strip();
        if (qemu.onExit().join().exitValue() != 0) {
            // qemu-img opens any unrecognised file as raw, so a failure means that it recognised another format.
            return Optional.of(new ImageFormat(
                    "a virtual disk of which qemu-img saw only a part, such as the start of a pipe or a VMDK's descriptor ("
                            + Names.quote(complaint.replaceFirst("(?s).*': ", "")) + ")",
                    CONVERT));
        }
        return Optional.of(Api.JSON.readTree(answer).path("format").asText())
                .filter(format -> !RAW_TO_QEMU.contains(format))
                .map(ImageFormat::virtualDisk);
    }

    private static Optional<ImageFormat> byExtension(Path file, Consumer<String> warnings) {
        String extension = file.toString().toLowerCase(Locale.ROOT).replaceFirst(".*\\.", "");
        if (Set.of("qcow", "qcow2", "qed", "vdi", "vhdx", "vmdk").contains(extension)
                && !file.toString().endsWith("-flat.vmdk")) {
            return Optional.of(virtualDisk(extension));
        }
        warnings.accept("qemu-img is not installed, so the image was not checked for being qcow2, VDI or VHDX");
        return Optional.empty();
    }
}
