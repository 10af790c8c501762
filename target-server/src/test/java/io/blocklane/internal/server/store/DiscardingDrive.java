package io.blocklane.internal.server.store;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.store.device.DataPath;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.DiskReserve;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.device.ThreadScheduler;
import io.blocklane.internal.server.store.device.Watermark;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.RocksMetadata;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;

/**
 * A payload device of any size for benchmarks. It discards what is written, and every block reads as {@link #BLOCK}. The
 * journal and the metadata of its store are real files.
 */
public final class DiscardingDrive implements SlotDevice {
    /** Write only this, or parts of it at their own offsets, so that reads pass their checksums. */
    public static final byte[] BLOCK = "any data".repeat(Block.SIZE / 8).getBytes(StandardCharsets.US_ASCII);

    private final Duration readTime;

    private DiscardingDrive(Duration readTime) {
        this.readTime = readTime;
    }

    /** Creates a store in an empty folder. */
    public static Store newStore(Path folder, StoreOptions options, Duration readTime) throws IOException {
        DataDirectory directory = DataDirectory.open(folder);
        Metadata metadata = new RocksMetadata(directory.metadata(), true, () -> {});
        Devices files = Devices.open(directory, DataPath.of(folder, options.directIo()));
        JournalLog.createFiles(files.journal());
        return new Store(
                        new ThreadScheduler(options.readThreads()),
                        metadata,
                        new Devices(new DiscardingDrive(readTime), files.journal(), files.watermark()),
                        new Watermark(1, 0, 0, 0),
                        false,
                        new DiskReserve(directory.ballast(), options.reserveBytes()),
                        options,
                        List.of(metadata, files, directory))
                .start();
    }

    @Override
    public DataPath path() {
        return new DataPath(DataPath.Kind.DIRECT, "discarding");
    }

    @Override
    public boolean canQueue() {
        return DiskQueue.ofThisThread() != null;
    }

    @Override
    public void queueRead(long slot, int count, BufferSlice into, int at, DiskQueue.Completion completion) {
        completion.transferred(false);
    }

    @Override
    public void queueWrite(long slot, int count, BufferSlice from, int at, DiskQueue.Completion completion) {
        completion.transferred(true);
    }

    @Override
    public void read(long slot, int count, BufferSlice into, int at) throws IOException {
        try {
            Thread.sleep(readTime.toMillis());
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
        for (int i = 0; i < count; i++) {
            into.put(at + i * Block.SIZE, ByteBuffer.wrap(BLOCK), 0, Block.SIZE);
        }
    }

    @Override
    public void readFromDisk(long slot, int count, BufferSlice into, int at) throws IOException {
        read(slot, count, into, at);
    }

    @Override
    public void write(long slot, int count, BufferSlice from, int at) {}

    @Override
    public void sync() {}

    @Override
    public void punch(long slot, int count) {}

    @Override
    public void preallocate(long slot, int count) {}

    @Override
    public OptionalLong length(int file) {
        return OptionalLong.of(SlotFiles.SLOTS_PER_FILE);
    }

    @Override
    public String nameOf(int file) {
        return "discarding drive";
    }

    @Override
    public void requireInPlace() {}

    @Override
    public void close() {}

    @Override
    public boolean canWriteThrough() {
        return false;
    }

    @Override
    public void writeThrough(long slot, int count, BufferSlice from) {
        throw new UnsupportedOperationException();
    }
}
