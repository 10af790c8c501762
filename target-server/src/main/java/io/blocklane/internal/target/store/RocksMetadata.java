package io.blocklane.internal.target.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.internal.target.store.Changes.Change;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.StampedLock;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.ColumnFamilyDescriptor;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.DBOptions;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;
import org.rocksdb.Status;
import org.rocksdb.WALRecoveryMode;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The metadata in RocksDB. The short-lived journal has its own column family, so compaction never rewrites the map for it. */
final class RocksMetadata implements Metadata {
    private static final Logger LOG = LoggerFactory.getLogger(RocksMetadata.class);
    private static final long MIB = 1 << 20;
    private static final long REOPEN_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    static {
        RocksDB.loadLibrary();
    }

    private final Path directory;
    private final Runnable makeRoom;
    private final LRUCache blockCache = new LRUCache(32 * MIB);
    private final DBOptions options;
    private final ColumnFamilyOptions familyOptions;
    private final WriteOptions unsynced = new WriteOptions().setSync(false).setDisableWAL(false);
    private final ByteBuffer journalKey = ByteBuffer.allocateDirect(1 + Long.BYTES);
    /** Shared by every use of the database; exclusive to reopen or close it. */
    private final StampedLock lock = new StampedLock();

    private @Nullable Instance instance;
    private long lastReopen = System.nanoTime() - REOPEN_INTERVAL_NANOS;

    private record Instance(RocksDB db, ColumnFamilyHandle main, ColumnFamilyHandle journal, boolean writable) {
        ColumnFamilyHandle familyOf(byte[] key) {
            return key[0] == Keys.JOURNAL ? journal : main;
        }

        void close() {
            main.close();
            journal.close();
            db.close();
        }
    }

    private interface Write<T> {
        void to(Instance instance, T argument) throws RocksDBException;
    }

    private final Write<ByteBuffer> appendToJournal =
            (open, records) -> open.db().put(open.journal(), unsynced, journalKey.rewind(), records.rewind());

    /** @param makeRoom frees disk space when RocksDB runs out */
    RocksMetadata(Path directory, boolean create, Runnable makeRoom) throws IOException {
        this.directory = directory;
        this.makeRoom = makeRoom;
        options = new DBOptions()
                .setCreateIfMissing(create)
                .setCreateMissingColumnFamilies(create)
                .setParanoidChecks(true)
                // Power loss may tear the unsynced end of the log anywhere.
                .setWalRecoveryMode(WALRecoveryMode.PointInTimeRecovery)
                .setManualWalFlush(false)
                .setMaxTotalWalSize(64 * MIB)
                .setMaxOpenFiles(512)
                .setMaxBackgroundJobs(2)
                .setStatsDumpPeriodSec(0)
                .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
                .setMaxLogFileSize(4 * MIB)
                .setKeepLogFileNum(4);
        familyOptions = new ColumnFamilyOptions()
                .setWriteBufferSize(16 * MIB)
                .setMaxWriteBufferNumber(3)
                // Checksums and payload do not compress.
                .setCompressionType(CompressionType.NO_COMPRESSION)
                .setTableFormatConfig(new BlockBasedTableConfig()
                        .setBlockCache(blockCache)
                        .setBlockSize(16 * 1024)
                        .setCacheIndexAndFilterBlocks(true));
        try {
            instance = open(true);
        } catch (RocksDBException e) {
            close();
            throw isNoSpace(e) ? new NoSpaceException("open " + directory) : failure("open", e);
        }
    }

    private Instance open(boolean writable) throws RocksDBException {
        List<ColumnFamilyDescriptor> families = List.of(
                new ColumnFamilyDescriptor(RocksDB.DEFAULT_COLUMN_FAMILY, familyOptions),
                new ColumnFamilyDescriptor("journal".getBytes(US_ASCII), familyOptions));
        List<ColumnFamilyHandle> handles = new ArrayList<>();
        RocksDB db = writable
                ? RocksDB.open(options, directory.toString(), families, handles)
                : RocksDB.openReadOnly(options, directory.toString(), families, handles);
        return new Instance(db, handles.get(0), handles.get(1), writable);
    }

    private Instance current() throws IOException {
        if (instance == null) {
            throw new IOException("the metadata in " + directory + " is closed");
        }
        return instance;
    }

    @Override
    public byte @Nullable [] get(byte[] key) throws IOException {
        long stamp = lock.readLock();
        try {
            return current().db().get(current().familyOf(key), key);
        } catch (RocksDBException e) {
            throw failure("read", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public void scan(byte[] from, byte[] to, Visitor visitor) throws IOException {
        long stamp = lock.readLock();
        try (Slice end = new Slice(to);
                ReadOptions bounded = new ReadOptions().setIterateUpperBound(end);
                RocksIterator cursor = current().db().newIterator(current().familyOf(from), bounded)) {
            cursor.seek(from);
            while (cursor.isValid() && visitor.visit(cursor.key(), cursor.value())) {
                cursor.next();
            }
            cursor.status();
        } catch (RocksDBException e) {
            throw failure("read", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public void write(Changes changes) throws IOException {
        writeOrMakeRoom(this::writeBatch, changes);
    }

    private void writeBatch(Instance open, Changes changes) throws RocksDBException {
        try (WriteBatch batch = new WriteBatch()) {
            for (Change change : changes.list()) {
                ColumnFamilyHandle family = open.familyOf(change.key());
                if (change instanceof Change.Put put) {
                    batch.put(family, put.key(), put.value());
                } else if (change instanceof Change.DeleteRange range) {
                    batch.deleteRange(family, range.key(), range.end());
                } else {
                    batch.delete(family, change.key());
                }
            }
            open.db().write(unsynced, batch);
        }
    }

    @Override
    public void append(long sequence, ByteBuffer records) throws IOException {
        journalKey.clear().put(Keys.JOURNAL).putLong(sequence);
        writeOrMakeRoom(appendToJournal, records);
    }

    private <T> void writeOrMakeRoom(Write<T> write, T argument) throws IOException {
        if (!tryWrite(write, argument)) {
            reopen();
            if (!tryWrite(write, argument)) {
                throw new NoSpaceException("write to " + directory);
            }
        }
    }

    private <T> boolean tryWrite(Write<T> write, T argument) throws IOException {
        long stamp = lock.readLock();
        try {
            if (current().writable()) {
                write.to(current(), argument);
            }
            return current().writable();
        } catch (RocksDBException e) {
            if (isNoSpace(e)) {
                return false;
            }
            throw failure("write", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    /** Once its log has hit a full disk, RocksDB takes no more writes, not even deletes. Reopening clears that. */
    private void reopen() throws IOException {
        long stamp = lock.writeLock();
        try {
            if (System.nanoTime() - lastReopen < REOPEN_INTERVAL_NANOS) {
                return;
            }
            makeRoom.run();
            current().close();
            instance = null;
            try {
                instance = open(true);
                LOG.warn("The disk filled up under the metadata, which was reopened");
            } catch (RocksDBException e) {
                if (!isNoSpace(e)) {
                    throw e;
                }
                instance = open(false);
            }
            lastReopen = System.nanoTime();
        } catch (RocksDBException e) {
            throw failure("reopen", e);
        } finally {
            lock.unlockWrite(stamp);
        }
    }

    @Override
    public void sync() throws IOException {
        boolean full;
        long stamp = lock.readLock();
        try {
            full = !current().writable();
            if (!full) {
                current().db().syncWal();
            }
        } catch (RocksDBException e) {
            // RocksDB does not even try to sync a log whose last append failed. Any other error is a failed fsync.
            full = String.valueOf(e.getMessage()).contains("Writer has previous error");
            if (!full) {
                throw failure("sync", e);
            }
        } finally {
            lock.unlockRead(stamp);
        }
        if (full) {
            throw new NoSpaceException("sync " + directory);
        }
    }

    @Override
    public Duration stalls() throws IOException {
        long stamp = lock.readLock();
        try {
            return Duration.of(
                    Long.parseLong(
                            current().db().getMapProperty("rocksdb.dbstats").get("db.user_write_stall_micros")),
                    ChronoUnit.MICROS);
        } catch (RocksDBException e) {
            throw failure("read", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    private static boolean isNoSpace(RocksDBException e) {
        Status status = e.getStatus();
        String message = String.valueOf(e.getMessage());
        return (status != null && status.getSubCode() == Status.SubCode.NoSpace)
                || message.contains("No space left on device")
                || message.contains("Disk quota exceeded");
    }

    private IOException failure(String action, RocksDBException e) {
        return new IOException("cannot " + action + " the metadata in " + directory + ": " + e.getMessage(), e);
    }

    @Override
    public void close() {
        long stamp = lock.writeLock();
        try {
            if (instance != null) {
                instance.close();
                instance = null;
            }
            unsynced.close();
            familyOptions.close();
            options.close();
            blockCache.close();
        } finally {
            lock.unlockWrite(stamp);
        }
    }
}
