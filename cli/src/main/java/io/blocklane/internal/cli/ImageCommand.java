package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.admin.VolumeAdmin;
import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.RawImage;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "image", description = "Move volumes in and out as raw disk images, which stay sparse.")
final class ImageCommand {
    static final class ImportOptions {
        @Option(
                names = "--block-size",
                paramLabel = "512|4096",
                converter = Converters.Size.class,
                description = "As for `volume create`. A volume that exists keeps its own.")
        @Nullable
        Long blockSize;

        @Option(
                names = "--write-back",
                description = "As for `volume create`. A volume that exists keeps its own mode.")
        boolean writeBack;

        @Option(
                names = "--size",
                paramLabel = "SIZE",
                converter = Converters.Size.class,
                description =
                        "For a pipe: import nothing unless exactly so much arrives. It is required to replace a volume's data.")
        @Nullable
        Long size;

        @Option(names = "--overwrite", description = "Even if the volume holds data, which is then lost.")
        boolean overwrite;

        @Option(
                names = "--force",
                description = "As --overwrite, and take the file's bytes even if it is not a raw image.")
        boolean force;

        /**
         * @param length the image's length. An existing volume that is larger keeps its size
         */
        BackupHeader header(long length, Optional<Api.VolumeView> volume) {
            long blocks = blockSize != null
                    ? blockSize
                    : volume.map(Api.VolumeView::blockSize).orElse(VolumeAdmin.DEFAULT_BLOCK_SIZE);
            return BackupHeader.ofImage(
                    Math.max(length, volume.map(Api.VolumeView::size).orElse(0L)),
                    (int) Math.min(blocks, Integer.MAX_VALUE),
                    writeBack);
        }
    }

    @Command(
            name = "import",
            description = "Make or fill a volume from a raw image or a block device. FILE may be - for a pipe.")
    void importImage(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin PlacementOptions placement,
            @Mixin ImportOptions options,
            @Parameters(paramLabel = "VOLUME") String name,
            @Parameters(paramLabel = "FILE") Path file)
            throws IOException {
        boolean pipe = LocalFiles.isPipe(file);
        if (options.size != null && !pipe) {
            throw new IllegalArgumentException("--size is for a pipe: a file has a size of its own");
        }
        try (InputStream in = LocalFiles.open(file)) {
            // FileInputStream.readNBytes would query the position, which a pipe does not have.
            byte[] head = new BufferedInputStream(in, 1).readNBytes(ImageFormat.HEAD_BYTES);
            requireRaw(file, head, options.force, output);
            Transfers transfers = new Transfers(server.connect().withForceOption("--overwrite"), output);
            Optional<Api.VolumeView> volume =
                    transfers.server().find("/volumes" + AdminClient.segment(name), Api.VolumeView.class);
            boolean force = options.overwrite || options.force;
            if (pipe) {
                InputStream whole = new SequenceInputStream(new ByteArrayInputStream(head), in);
                if (force
                        && options.size == null
                        && volume.map(Api.VolumeView::live).orElse(0L) > 0) {
                    throw new IllegalArgumentException(
                            "to replace a volume's data from a pipe, give the size of the whole image with --size:"
                                    + " a pipe that breaks off looks like one that has ended. Nothing was imported");
                }
                PipedImage image = new PipedImage(whole, options.size, output);
                VolumeCommand.print(
                        output,
                        transfers.uploadStream(name, options.header(head.length, volume), force, placement, image));
            } else {
                FileChannel image = ((FileInputStream) in).getChannel();
                if (image.size() % ImageFormat.SECTOR != 0) {
                    output.warn(file + " is no whole number of sectors, so it may be cut off or not be a raw image");
                }
                BackupHeader header = options.header(image.size(), volume);
                VolumeCommand.print(
                        output, transfers.upload(name, header, force, placement, SparseFile.reader(file, image)));
            }
        }
    }

    private static void requireRaw(Path file, byte[] head, boolean force, Output output) throws IOException {
        String subject = LocalFiles.isStandard(file) ? "the input" : file.toString();
        if (head.length == 0) {
            throw new IllegalArgumentException(subject + " is empty");
        }
        ImageFormat format = ImageFormat.of(file, head, output::warn).orElse(null);
        if (format != null && !force) {
            throw new IllegalArgumentException(
                    subject + " is not a raw image, but " + format.name() + ": " + format.remedy());
        }
        if (format != null) {
            output.warn(subject + " is not a raw image, but " + format.name()
                    + ". With --force the volume gets these bytes as they are, and no host will find its disk there");
        } else if (force) {
            output.warn("--force also takes files that are not raw images: --overwrite allows only the overwrite");
        }
    }

    @Command(description = "Write a snapshot, or a volume as it is now, to a raw image. FILE may be - for a pipe.")
    void export(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME[@SNAPSHOT]") String name,
            @Parameters(paramLabel = "FILE") Path file,
            @Option(names = "--force", description = "Write over FILE.") boolean force)
            throws IOException {
        Transfers transfers = new Transfers(server.connect(), output);
        boolean stream = LocalFiles.isStream(file);
        LocalFiles.write(
                file,
                force,
                channel -> transfers.download(
                        name,
                        null,
                        header -> stream
                                ? RawImage.writer(Channels.newOutputStream(channel), header.size())
                                : SparseFile.writer(channel, header.size())));
    }
}
