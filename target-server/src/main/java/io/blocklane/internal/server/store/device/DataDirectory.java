package io.blocklane.internal.server.store.device;

import com.sun.security.auth.module.UnixSystem;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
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
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** An open data directory: its lock, its format version and the paths of its parts. */
public final class DataDirectory implements Closeable {
    private static final String FORMAT = "FORMAT";
    /**
     * A marker file that replaces FORMAT while a store is being created or erased. Without it, a start never creates a
     * new store over existing files.
     */
    private static final String UNFINISHED = "UNFINISHED";

    private static final String METADATA = "metadata";
    private static final String REBUILT_METADATA = "metadata.new";
    private static final String DAMAGED_METADATA = "metadata.damaged";
    private static final String SLOTS = "slots";
    private static final String JOURNAL = "journal";
    private static final String WATERMARK = "watermark";
    private static final List<String> PARTS =
            List.of(METADATA, REBUILT_METADATA, DAMAGED_METADATA, SLOTS, JOURNAL, WATERMARK);

    /**
     * The directories that this process has open. Closing any descriptor of a file drops the process's lock on that
     * file, so a second opener must be refused before it opens the lock file.
     */
    private static final Set<Path> OPEN = ConcurrentHashMap.newKeySet();

    private final Path root;
    private final FileChannel lock;

    private DataDirectory(Path root, FileChannel lock) {
        this.root = root;
        this.lock = lock;
    }

    public static DataDirectory open(Path path) throws IOException {
        try {
            createPrivately(path);
            FormatFile.read(path.resolve(FORMAT));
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

    /** Whether the directory holds a store, even one that has lost its FORMAT file. */
    public static boolean exists(Path path) {
        return Files.exists(path.resolve(FORMAT))
                || (!Files.exists(path.resolve(UNFINISHED))
                        && PARTS.stream().anyMatch(part -> hasEntries(path.resolve(part))));
    }

    public static boolean hasEntries(Path directory) {
        String[] names = directory.toFile().list();
        return names != null && names.length > 0;
    }

    public static void requireExisting(Path path) throws IOException {
        if (!exists(path)) {
            throw new IOException(path + " is not a data directory that this user can read: name one with --data-dir");
        }
    }

    public static Path createPrivately(Path directory) throws IOException {
        return Files.createDirectories(
                directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    /** Refuses to run as root on another user's directory: root's files would lock the owner's server out. */
    private static void refuseRoot(Path root) throws IOException {
        Path file = Files.exists(root.resolve(FORMAT)) ? root.resolve(FORMAT) : root.resolve("LOCK");
        if (new UnixSystem().getUid() == 0 && Files.exists(file) && (int) Files.getAttribute(file, "unix:uid") != 0) {
            String owner = Files.getOwner(file).getName();
            throw new IOException(root + " belongs to the user " + owner + ": run this as that user, with `runuser -u "
                    + owner + " -- blocklane ...`");
        }
    }

    /** Returns the store's format, or 0 if there is no store yet. */
    public static int checkFormat(Path root) throws IOException {
        Path file = root.resolve(FORMAT);
        OptionalInt format = FormatFile.read(file);
        if (format.isEmpty() && exists(root)) {
            throw new StoreDamagedException(
                    file + (Files.exists(file) ? " does not name a Blocklane format" : " is missing")
                            + ", so the store's format is unknown");
        }
        return format.orElse(0);
    }

    public int format() throws IOException {
        return checkFormat(root);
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
        throw new DirectoryInUseException(root);
    }

    /** Writes the FORMAT file atomically. This is the last step of creating or migrating a store. */
    public void markCurrent() throws IOException {
        Path draft = root.resolve(exists(root) ? "FORMAT.new" : UNFINISHED);
        FormatFile.write(draft);
        sync(root);
        Files.move(draft, root.resolve(FORMAT), StandardCopyOption.ATOMIC_MOVE);
        sync(root);
        sync(root.resolve(".."));
    }

    /** Deletes the store's files. This is also the first step of creating a store. */
    public void erase() throws IOException {
        if (Files.exists(root.resolve(FORMAT))) {
            Files.move(root.resolve(FORMAT), root.resolve(UNFINISHED), StandardCopyOption.ATOMIC_MOVE);
        } else {
            Files.write(root.resolve(UNFINISHED), new byte[0]);
        }
        sync(root);
        for (String part : PARTS) {
            clear(root.resolve(part));
        }
        Files.deleteIfExists(ballast());
        sync(root);
    }

    /** Returns a part of the store that is a link or a mount point, and so cannot go along in {@link #moveStoreTo}. */
    public static Optional<Path> findAnchoredPart(Path root) throws IOException {
        for (String name : PARTS) {
            Path part = root.resolve(name);
            if (Files.isSymbolicLink(part)
                    || (Files.exists(part) && !Files.getFileStore(part).equals(Files.getFileStore(root)))) {
                return Optional.of(part);
            }
        }
        return Optional.empty();
    }

    /** Renames the store's files into another folder of the file system. After a crash, another call moves the rest. */
    public void moveStoreTo(Path target) throws IOException {
        createPrivately(target);
        sync(target.resolve(".."));
        sync(root);
        for (Path file : Stream.concat(PARTS.stream().map(root::resolve), Stream.of(ballast(), root.resolve(FORMAT)))
                .toList()) {
            if (Files.exists(file)) {
                Files.move(file, target.resolve(file.getFileName()), StandardCopyOption.ATOMIC_MOVE);
            }
        }
        sync(target);
        sync(root);
    }

    /** Whether the path lies in one of the folders that a store in {@code root} fills and empties. */
    public static boolean owns(Path root, Path path) {
        return PARTS.stream().anyMatch(part -> path.startsWith(root.resolve(part)));
    }

    /** Empties a directory but keeps it, because it may be a link or a mount point that puts a part on another disk. */
    public static void clear(Path part) throws IOException {
        if (!Files.exists(part)) {
            return;
        }
        try (Stream<Path> files = Files.walk(part.toRealPath())) {
            for (Path file : files.skip(1).sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(file);
            }
        }
        sync(part);
    }

    public static void deleteFolder(Path folder) throws IOException {
        clear(folder);
        Files.deleteIfExists(folder);
    }

    public static void sync(Path fileOrDirectory) throws IOException {
        try (FileChannel channel = FileChannel.open(fileOrDirectory)) {
            channel.force(true);
        }
    }

    /**
     * The metadata directory. It is private to its owner even if the root is not, because it holds the CHAP secrets.
     */
    public Path metadata() throws IOException {
        return createPrivately(root.resolve(METADATA));
    }

    /** The directory in which {@code accept-loss} builds the replacement for damaged metadata. */
    public Path rebuiltMetadata() {
        return root.resolve(REBUILT_METADATA);
    }

    public Path damagedMetadata() {
        return root.resolve(DAMAGED_METADATA);
    }

    Path watermark() {
        return root.resolve(WATERMARK);
    }

    Path slots() {
        return root.resolve(SLOTS);
    }

    Path journal() {
        return root.resolve(JOURNAL);
    }

    public Path ballast() {
        return root.resolve("ballast");
    }

    @Override
    public void close() throws IOException {
        lock.close();
        OPEN.remove(root);
    }
}
