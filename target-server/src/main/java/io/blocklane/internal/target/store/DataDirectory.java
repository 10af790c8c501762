package io.blocklane.internal.target.store;

import com.sun.security.auth.module.UnixSystem;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The lock on a data directory, and its format version. */
final class DataDirectory implements Closeable {
    static final int FORMAT = 1;

    private static final String FORMAT_PREFIX = "blocklane store format ";
    private static final Pattern FORMAT_LINE = Pattern.compile(FORMAT_PREFIX + "(\\d{1,9})");
    /** Closing any descriptor of a file drops the process's lock on it, so a second opener is stopped before that. */
    private static final Set<Path> OPEN = ConcurrentHashMap.newKeySet();

    private final Path root;
    private final FileChannel lock;

    private DataDirectory(Path root, FileChannel lock) {
        this.root = root;
        this.lock = lock;
    }

    static DataDirectory open(Path path) throws IOException {
        try {
            createPrivately(path);
            checkFormat(path);
            refuseRoot(path);
            return lock(path.toRealPath());
        } catch (FileSystemException e) {
            String cause = e instanceof AccessDeniedException
                    ? "permission denied"
                    : Objects.requireNonNullElse(e.getReason(), "not a directory");
            throw new IOException(
                    "cannot use the data directory " + path + " (" + cause + "): choose one that this"
                            + " user may write to, with --data-dir",
                    e);
        }
    }

    static boolean exists(Path path) {
        return Files.exists(path.resolve("FORMAT"));
    }

    static void requireExisting(Path path) throws IOException {
        if (!exists(path)) {
            throw new IOException(path + " is not a data directory that this user can read: name one with --data-dir");
        }
    }

    private static Path createPrivately(Path directory) throws IOException {
        return Files.createDirectories(
                directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    /** The files that root would leave behind would lock the owner's server out. */
    private static void refuseRoot(Path root) throws IOException {
        Path file = root.resolve("FORMAT");
        if (new UnixSystem().getUid() == 0 && Files.exists(file) && (int) Files.getAttribute(file, "unix:uid") != 0) {
            String owner = Files.getOwner(file).getName();
            throw new IOException(root + " belongs to the user " + owner + ": run this as that user, with `runuser -u "
                    + owner + " -- blocklane ...`");
        }
    }

    static void checkFormat(Path root) throws IOException {
        Path file = root.resolve("FORMAT");
        if (!Files.exists(file)) {
            return;
        }
        Matcher line = FORMAT_LINE.matcher(
                Files.readString(file, StandardCharsets.ISO_8859_1).strip());
        if (!line.matches()) {
            throw new IOException(file + " does not name a Blocklane format: check that this is the right directory");
        }
        if (Integer.parseInt(line.group(1)) > FORMAT) {
            throw new IOException(root + " has store format " + line.group(1) + ", and this Blocklane reads up to "
                    + FORMAT + ": run the newer version that wrote it");
        }
    }

    private static DataDirectory lock(Path root) throws IOException {
        if (OPEN.add(root)) {
            boolean locked = false;
            try {
                FileChannel channel =
                        FileChannel.open(root.resolve("LOCK"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                locked = channel.tryLock() != null;
                if (locked) {
                    return new DataDirectory(root, channel);
                }
                channel.close();
            } finally {
                if (!locked) {
                    OPEN.remove(root);
                }
            }
        }
        throw new IOException("another server is using the data directory " + root
                + ": stop it, or choose another directory with --data-dir");
    }

    /** True until {@link #markInitialized}: only then may a missing database be created afresh. */
    boolean isNew() {
        return !exists(root);
    }

    void markInitialized() throws IOException {
        Path draft = root.resolve("FORMAT.new");
        Files.writeString(draft, FORMAT_PREFIX + FORMAT + "\n");
        sync(draft);
        sync(root);
        Files.move(draft, root.resolve("FORMAT"), StandardCopyOption.ATOMIC_MOVE);
        sync(root);
        sync(root.resolve(".."));
    }

    void erase() throws IOException {
        Files.deleteIfExists(root.resolve("FORMAT"));
        sync(root);
        for (Path part : List.of(metadata(), slots(), journal(), ballast())) {
            if (Files.exists(part)) {
                try (Stream<Path> files = Files.walk(part)) {
                    for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                        Files.delete(file);
                    }
                }
            }
        }
        sync(root);
    }

    static void sync(Path fileOrDirectory) throws IOException {
        try (FileChannel channel = FileChannel.open(fileOrDirectory)) {
            channel.force(true);
        }
    }

    /** Private even if the root is not: it holds the CHAP secrets. */
    Path metadata() throws IOException {
        return createPrivately(root.resolve("metadata"));
    }

    Path slots() {
        return root.resolve("slots");
    }

    Path journal() {
        return root.resolve("journal");
    }

    Path ballast() {
        return root.resolve("ballast");
    }

    @Override
    public void close() throws IOException {
        lock.close();
        OPEN.remove(root);
    }
}
