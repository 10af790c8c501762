package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.DiskQueue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** How the bytes of a {@link SlotDevice} get to and from the disk. */
public record DataPath(Kind kind, String description) {
    /** These run direct I/O in parallel, and can decline a transfer instead of making its thread wait. */
    private static final Set<String> DIRECT_FILE_SYSTEMS = Set.of("ext4", "xfs");

    public enum Kind {
        /** With O_DIRECT. Every transfer waits for the disk, so pollers queue theirs. */
        DIRECT,
        /** Through the page cache. A read may wait for the disk, and a write seldom does. */
        BUFFERED,
        /** On tmpfs, where nothing waits. */
        MEMORY
    }

    /** For small files, and for tools that run while the server is stopped. */
    public static final DataPath PLAIN = new DataPath(Kind.BUFFERED, "through the page cache");

    /** Chooses the fastest path that the directory's file system and the kernel allow. */
    public static DataPath of(Path directory, boolean allowDirect) throws IOException {
        String fileSystem = Files.getFileStore(directory).type();
        if (fileSystem.equals("tmpfs")) {
            return new DataPath(Kind.MEMORY, "in memory, on tmpfs");
        }
        if (!allowDirect) {
            return PLAIN;
        }
        if (!DIRECT_FILE_SYSTEMS.contains(fileSystem)) {
            return plainBecause("direct I/O is used only on ext4 and XFS, and not on " + fileSystem);
        }
        return DiskQueue.refusal()
                .map(DataPath::plainBecause)
                .orElse(new DataPath(Kind.DIRECT, "asynchronous direct I/O"));
    }

    private static DataPath plainBecause(String reason) {
        return new DataPath(Kind.BUFFERED, PLAIN.description + ", because " + reason);
    }

    public boolean isDirect() {
        return kind == Kind.DIRECT;
    }
}
