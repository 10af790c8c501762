package io.blocklane.internal.server.store.device;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.Libc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.StampedLock;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Stores slots in sparse files, which it reads and writes as its {@link DataPath} says. */
public final class SlotFiles implements SlotDevice {
    /** 256 GiB a file, well within what every Linux file system allows. */
    public static final long SLOTS_PER_FILE = 1L << 26;

    /** 1 PiB of payload. */
    public static final long MAX_SLOTS = 1L << 38;

    private static final int MAX_FILES = (int) (MAX_SLOTS / SLOTS_PER_FILE);
    private static final Pattern FILE_NAME = Pattern.compile("\\d{4}");
    private static final int OWNER_ONLY = 0600;

    private static final int BOUNCE_BLOCKS = 32;

    /** @param syncedFd a second descriptor for direct, synchronous writes, or -1 */
    private record SlotFile(Path path, int fd, int syncedFd, AtomicBoolean dirty) implements DiskQueue.File {
        @Override
        public void noteWritten() {
            // Every poller calls this, so the flag's cache line is written only when the flag changes.
            if (!dirty.get()) {
                dirty.set(true);
            }
        }
        /** A path to the open file itself, whatever has become of its name. */
        Path descriptor() {
            return Path.of("/proc/self/fd/" + fd);
        }

        boolean isDeleted() {
            try {
                return Files.readSymbolicLink(descriptor()).toString().endsWith(" (deleted)");
            } catch (IOException closed) {
                return false;
            }
        }
    }

    /** Direct I/O needs aligned memory, so other memory is copied through this buffer. */
    private static final ThreadLocal<BufferSlice> BOUNCE =
            ThreadLocal.withInitial(() -> BufferSlice.allocateAligned(BOUNCE_BLOCKS * Block.SIZE));

    private final Path directory;
    private final AtomicReferenceArray<@Nullable SlotFile> files = new AtomicReferenceArray<>(MAX_FILES);
    private final List<SlotFile> opened = new CopyOnWriteArrayList<>();
    /** Initially true, because a process that crashed may have created a file and never synced the directory. */
    private final AtomicBoolean directoryDirty = new AtomicBoolean(true);

    private final DataPath dataPath;
    private final boolean writesThrough;

    /**
     * Stops {@link #close} from closing a descriptor that a scrub or a repair is reading. The store's own threads need
     * no such protection, because they end before the close. The store also waits for the pollers' writes, and a poller
     * checks {@link #closed} after its read.
     */
    private final StampedLock lifetime = new StampedLock();

    private volatile boolean closed;

    SlotFiles(Path directory, DataPath dataPath, boolean writesThrough) throws IOException {
        this.writesThrough = writesThrough;
        this.directory = Files.createDirectories(directory);
        this.dataPath = dataPath;
        try (Stream<Path> listing = Files.list(directory)) {
            for (Path path : listing.toList()) {
                String name = path.getFileName().toString();
                if (FILE_NAME.matcher(name).matches() && Integer.parseInt(name) < MAX_FILES) {
                    open(Integer.parseInt(name));
                }
            }
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    private Path pathOf(int number) {
        return directory.resolve(String.format(Locale.ROOT, "%04d", number));
    }

    @Override
    public String nameOf(int file) {
        return pathOf(file).toString();
    }

    @Override
    public OptionalLong length(int file) throws IOException {
        return files.get(file) == null ? OptionalLong.empty() : OptionalLong.of(Files.size(pathOf(file)) / Block.SIZE);
    }

    @Override
    public void requireInPlace() throws IOException {
        for (SlotFile file : opened) {
            if (Files.notExists(file.path()) || !Files.isSameFile(file.path(), file.descriptor())) {
                throw new IOException(file.path() + " was removed or replaced while it was in use"
                        + (file.isDeleted()
                                ? ". Before you stop the server, copy /proc/"
                                        + ProcessHandle.current().pid() + "/fd/" + file.fd() + " back to that name"
                                : ""));
            }
        }
    }

    @Override
    public boolean hasDeletedFiles() {
        return opened.stream().anyMatch(SlotFile::isDeleted);
    }

    private SlotFile fileFor(long slot) throws IOException {
        SlotFile existing = files.get(fileOf(slot));
        return existing == null ? open(fileOf(slot)) : existing;
    }

    private synchronized SlotFile open(int number) throws IOException {
        SlotFile existing = files.get(number);
        if (existing != null) {
            return existing;
        }
        Path path = pathOf(number);
        int fd = open(path, Libc.O_CREAT);
        int syncedFd;
        try {
            syncedFd = writesThrough ? open(path, Libc.O_DSYNC) : -1;
        } catch (IOException e) {
            Libc.CALLS.close(fd);
            throw e;
        }
        if (writesThrough) {
            bypassPageCache(syncedFd);
        }
        if (dataPath.isDirect()) {
            bypassPageCache(fd);
            // The kernel declines a queued write to a range that an earlier process has left in the page cache.
            Libc.CALLS.posix_fadvise(fd, 0, 0, Libc.FADV_DONTNEED);
        }
        // Neighbouring slots are seldom neighbouring blocks, so reading ahead only fills the cache.
        Libc.CALLS.posix_fadvise(fd, 0, 0, Libc.FADV_RANDOM);
        SlotFile file = new SlotFile(path, fd, syncedFd, new AtomicBoolean(true));
        // A sync that follows a write to the file must find both of these set, so the file is published last.
        opened.add(file);
        directoryDirty.set(true);
        files.set(number, file);
        return file;
    }

    private static int open(Path path, int flags) throws IOException {
        int fd = Libc.CALLS.open((path + "\0").getBytes(UTF_8), Libc.O_RDWR | Libc.O_CLOEXEC | flags, OWNER_ONLY);
        if (fd < 0) {
            throw failure("open", path, Libc.errno());
        }
        return fd;
    }

    /** If a mount option rules direct I/O out, this fails, and the descriptor works through the page cache. */
    private static void bypassPageCache(int fd) {
        Libc.CALLS.fcntl(fd, Libc.F_SETFL, Libc.O_DIRECT);
    }

    @Override
    public DataPath path() {
        return dataPath;
    }

    @Override
    public boolean canQueue() {
        return dataPath.kind() != DataPath.Kind.BUFFERED && DiskQueue.ofThisThread() != null;
    }

    @Override
    public void queueRead(long slot, int count, BufferSlice into, int at, DiskQueue.Completion completion) {
        queue(false, slot, into.address(at, count * Block.SIZE), count * Block.SIZE, completion);
    }

    @Override
    public void queueWrite(long slot, int count, BufferSlice from, int at, DiskQueue.Completion completion) {
        queue(true, slot, from.address(at, count * Block.SIZE), count * Block.SIZE, completion);
    }

    private void queue(boolean write, long slot, long address, int length, DiskQueue.Completion completion) {
        SlotFile file = files.get(fileOf(slot));
        if (file == null || closed || needsBounce(address)) {
            completion.transferred(false);
        } else if (dataPath.isDirect()) {
            requireNonNull(DiskQueue.ofThisThread()).add(write, file, positionOf(slot), address, length, completion);
        } else if (write) {
            boolean written = Libc.CALLS.pwrite(file.fd(), address, length, positionOf(slot)) == length;
            file.noteWritten();
            completion.transferred(written);
        } else {
            boolean read = Libc.CALLS.pread(file.fd(), address, length, positionOf(slot)) == length;
            // After a close, the descriptor may have belonged to another file.
            completion.transferred(read && !closed);
        }
    }

    private boolean needsBounce(long address) {
        return dataPath.isDirect() && address % Block.SIZE != 0;
    }

    @Override
    public void read(long slot, int count, BufferSlice into, int at) throws IOException {
        long stamp = lifetime.readLock();
        try {
            requireOpen();
            if (!needsBounce(into.address(at, 0))) {
                readOpen(slot, count, into, at);
                return;
            }
            for (int done = 0; done < count; done += BOUNCE_BLOCKS) {
                int part = Math.min(count - done, BOUNCE_BLOCKS);
                readOpen(slot + done, part, BOUNCE.get(), 0);
                into.put(at + done * Block.SIZE, BOUNCE.get(), 0, part * Block.SIZE);
            }
        } finally {
            lifetime.unlockRead(stamp);
        }
    }

    private void requireOpen() throws StoreClosedException {
        if (closed) {
            throw new StoreClosedException();
        }
    }

    private void readOpen(long slot, int count, BufferSlice into, int at) throws IOException {
        SlotFile file = files.get(fileOf(slot));
        int length = count * Block.SIZE;
        int done = 0;
        while (file != null && done < length) {
            long got = Libc.CALLS.pread(
                    file.fd(), into.address(at + done, length - done), length - done, positionOf(slot) + done);
            if (got == 0) {
                break;
            }
            done += progress(got, "read", file);
            if (dataPath.isDirect() && Block.offsetIn(done) != 0) {
                // The file ends within a block, and direct I/O cannot continue from there.
                break;
            }
        }
        into.zero(at + done, length - done);
    }

    @Override
    public void write(long slot, int count, BufferSlice from, int at) throws IOException {
        if (!needsBounce(from.address(at, 0))) {
            writeAligned(slot, count, from, at);
            return;
        }
        for (int done = 0; done < count; done += BOUNCE_BLOCKS) {
            int part = Math.min(count - done, BOUNCE_BLOCKS);
            BOUNCE.get().put(0, from, at + done * Block.SIZE, part * Block.SIZE);
            writeAligned(slot + done, part, BOUNCE.get(), 0);
        }
    }

    private void writeAligned(long slot, int count, BufferSlice from, int at) throws IOException {
        SlotFile file = fileFor(slot);
        int length = count * Block.SIZE;
        for (int done = 0; done < length; ) {
            long put = Libc.CALLS.pwrite(
                    file.fd(), from.address(at + done, length - done), length - done, positionOf(slot) + done);
            done += progress(put, "write", file);
        }
        file.noteWritten();
    }

    private static int progress(long result, String action, SlotFile file) throws IOException {
        if (result < 0 && Libc.errno() != Errno.EINTR) {
            throw failure(action, file.path(), Libc.errno());
        }
        return (int) Math.max(result, 0);
    }

    @Override
    public boolean canWriteThrough() {
        return writesThrough;
    }

    @Override
    public void writeThrough(long slot, int count, BufferSlice from) throws IOException {
        SlotFile file = fileFor(slot);
        int length = count * Block.SIZE;
        long put = Libc.CALLS.pwrite(file.syncedFd(), from.address(0, length), length, positionOf(slot));
        if (put != length) {
            // The write includes a sync, so every failure is final.
            throw new IOException("cannot write and sync " + file.path() + ": "
                    + (put < 0 ? Errno.describe(Libc.errno()) : "the write was cut short"));
        }
    }

    @Override
    public void sync() throws IOException {
        for (SlotFile file : opened) {
            if (file.dirty().getAndSet(false) && Libc.CALLS.fdatasync(file.fd()) != 0) {
                // Even ENOSPC is final here: the kernel has dropped the pages that it could not write.
                throw new IOException("cannot sync " + file.path() + ": " + Errno.describe(Libc.errno()));
            }
        }
        if (directoryDirty.getAndSet(false)) {
            DataDirectory.sync(directory);
        }
    }

    @Override
    public void punch(long slot, int count) {
        SlotFile file = files.get(fileOf(slot));
        if (file != null) {
            Libc.CALLS.fallocate(file.fd(), Libc.PUNCH_HOLE, positionOf(slot), (long) count * Block.SIZE);
        }
    }

    @Override
    public void preallocate(long slot, int count) {
        SlotFile file = files.get(fileOf(slot));
        if (file != null) {
            // After a failure, the writes allocate the space themselves, and report it if they cannot.
            Libc.CALLS.fallocate(file.fd(), 0, positionOf(slot), (long) count * Block.SIZE);
        }
    }

    @Override
    public void readFromDisk(long slot, int count, BufferSlice into, int at) throws IOException {
        long stamp = lifetime.readLock();
        try {
            requireOpen();
            DiskView.read(pathOf(fileOf(slot)), positionOf(slot), count * Block.SIZE, into, at);
        } finally {
            lifetime.unlockRead(stamp);
        }
    }

    /** Whether {@code slot} directly follows {@code previous} in the same file, so that one system call covers both. */
    public static boolean follows(long slot, long previous) {
        return slot == previous + 1 && slot % SLOTS_PER_FILE != 0;
    }

    public static int fileOf(long slot) {
        return (int) (slot / SLOTS_PER_FILE);
    }

    private static long positionOf(long slot) {
        return slot % SLOTS_PER_FILE * Block.SIZE;
    }

    private static IOException failure(String action, Path path, int errno) {
        return Errno.isDiskFull(errno)
                ? new NoSpaceException(action + " " + path)
                : new IOException("cannot " + action + " " + path + ": " + Errno.describe(errno));
    }

    @Override
    public void close() {
        long stamp = lifetime.writeLock();
        try {
            closed = true;
            opened.stream()
                    .flatMapToInt(file -> IntStream.of(file.fd(), file.syncedFd()))
                    .filter(fd -> fd >= 0)
                    .forEach(Libc.CALLS::close);
            opened.clear();
        } finally {
            lifetime.unlockWrite(stamp);
        }
    }
}
