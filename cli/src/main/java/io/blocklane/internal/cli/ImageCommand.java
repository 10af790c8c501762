package io.blocklane.internal.cli;

import io.blocklane.internal.target.backup.BackupHeader;
import io.blocklane.internal.target.backup.RawImage;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "image", description = "Move volumes in and out as raw disk images, which stay sparse.")
final class ImageCommand {
    @Command(name = "import", description = "Make a volume from a raw image or a block device.")
    void importImage(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin PlacementOptions placement,
            @Parameters(paramLabel = "VOLUME") String name,
            @Parameters(paramLabel = "FILE") Path file,
            @Option(
                            names = "--block-size",
                            paramLabel = "512|4096",
                            defaultValue = "512",
                            converter = SizeConverter.class,
                            description = "As for `volume create`.")
                    long blockSize,
            @Option(names = "--write-back", description = "As for `volume create`.") boolean writeBack,
            @Option(names = "--force", description = "Even if the volume holds data, or the file does not look raw.")
                    boolean force)
            throws IOException {
        try (FileInputStream in = new FileInputStream(file.toFile())) {
            FileChannel image = in.getChannel();
            if (image.size() == 0) {
                throw new IllegalArgumentException(file + " is empty, or a pipe: an import has to know its size");
            }
            if (!force && SparseFile.isContainer(image)) {
                throw new IllegalArgumentException(
                        file
                                + " is not a raw image: use `qemu-img convert -O raw`, or for a backup `blocklane backup restore`");
            }
            BackupHeader header =
                    BackupHeader.ofImage(image.size(), (int) Math.min(blockSize, Integer.MAX_VALUE), writeBack);
            VolumeCommand.print(
                    output,
                    new Transfers(server.connect(), output)
                            .upload(name, header, force, placement, SparseFile.reader(file, image)));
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
