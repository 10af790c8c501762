package io.blocklane.internal.cli;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.Libc;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** The files that commands read and write. {@code -} is standard input or output. */
final class LocalFiles {
    interface Writer {
        void writeTo(FileChannel channel) throws IOException;
    }

    private LocalFiles() {}

    static boolean isStandard(Path file) {
        return file.toString().equals("-");
    }

    static InputStream open(Path file) throws IOException {
        // Unlike a channel's stream, this one also reads pipes.
        return isStandard(file) ? System.in : new FileInputStream(file.toFile());
    }

    /** Whether the file's size is unknown until it has been read. */
    static boolean isPipe(Path file) throws IOException {
        return isStandard(file) || (isStream(file) && !isBlockDevice(file));
    }

    static boolean isStream(Path file) {
        return isStandard(file) || (Files.exists(file) && !Files.isRegularFile(file));
    }

    /**
     * Writes a file. A regular file is renamed into place only once it is complete and synced, and only its owner can
     * read it.
     */
    static void write(Path file, boolean replace, Writer writer) throws IOException {
        if (!replace && !isStandard(file) && Files.exists(file) && (Files.isRegularFile(file) || isBlockDevice(file))) {
            throw taken(file);
        }
        if (isStream(file)) {
            try (FileChannel channel = (isStandard(file)
                            ? new FileOutputStream(FileDescriptor.out)
                            : new FileOutputStream(file.toFile()))
                    .getChannel()) {
                writer.writeTo(channel);
                if (!isStandard(file) && isBlockDevice(file)) {
                    channel.force(true);
                }
            }
            return;
        }
        Path target = Files.exists(file) ? file.toRealPath() : file.toAbsolutePath();
        Path folder = requireNonNull(target.getParent());
        if (!Files.isDirectory(folder) || !Files.isWritable(folder)) {
            throw new IOException("cannot write " + file + ": check its folder and your rights");
        }
        Path draft = Files.createTempFile(folder, ".blocklane", ".part");
        draft.toFile().deleteOnExit();
        try (FileChannel channel = FileChannel.open(draft, StandardOpenOption.WRITE);
                FileChannel directory = FileChannel.open(folder)) {
            writer.writeTo(channel);
            channel.force(true);
            // Check again, because the write may have taken hours.
            if (!replace && Files.exists(target)) {
                throw taken(file);
            }
            Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
            directory.force(true);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private static ExitStatus.Failure taken(Path file) {
        return new ExitStatus.Failure(
                ExitStatus.CONFLICT, file + " exists: choose another name, or add --force to write over it");
    }

    private static boolean isBlockDevice(Path file) throws IOException {
        return ((int) Files.getAttribute(file, "unix:mode") & Libc.S_IFMT) == Libc.S_IFBLK;
    }
}
