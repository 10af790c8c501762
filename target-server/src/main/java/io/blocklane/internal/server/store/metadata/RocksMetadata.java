package io.blocklane.internal.server.store.metadata;

import io.blocklane.internal.server.pool.state.Pause;
import io.blocklane.internal.server.store.device.DiskView;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.StoreClosedException;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.metadata.MetadataBatch.Change;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.StampedLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.rocksdb.AbstractEventListener;
import org.rocksdb.BackgroundErrorReason;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.DBOptions;
import org.rocksdb.Env;
import org.rocksdb.FlushOptions;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.Priority;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;
import org.rocksdb.SstFileReader;
import org.rocksdb.Status;
import org.rocksdb.WALRecoveryMode;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The metadata in RocksDB. */
public final class RocksMetadata implements Metadata {
    private static final Logger LOG = LoggerFactory.getLogger(RocksMetadata.class);
    /** RocksDB's built-in operator that concatenates values, which carries out {@link Change.Append}. */
    static final String MERGE_OPERATOR = "stringappend";

    private static final long MIB = 1 << 20;
    private static final long REOPEN_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final String UNCACHE_ALWAYS = "10000";
    private static final String UNREADABLE = "; what only that file held of the block map and the catalog is lost";

    static {
        RocksDB.loadLibrary();
    }

    /** The writable databases of this process. */
    private static final Set<RocksMetadata> WRITABLE = new HashSet<>();

    private final Path directory;
    private final Runnable makeRoom;
    private final LRUCache blockCache = new LRUCache(32 * MIB);
    private final Options options;
    private final WriteOptions unsynced = new WriteOptions().setSync(false).setDisableWAL(false);

    /** Shared by every use of the database; exclusive to reopen or close it. */
    private final StampedLock lock = new StampedLock();

    private final AbstractEventListener backgroundErrors = new BackgroundErrors();
    private volatile @Nullable String damage;
    private @Nullable Instance instance;
    private long lastReopen = System.nanoTime() - REOPEN_INTERVAL_NANOS;

    private record Instance(RocksDB db, boolean writable) {}

    /** @param makeRoom frees disk space when RocksDB runs out */
    public RocksMetadata(Path directory, boolean create, Runnable makeRoom) throws IOException {
        this(directory, create, true, makeRoom);
    }

    /**
     * Opens the metadata without changing any file. A writable open would delete files that a damaged MANIFEST omits.
     */
    public static RocksMetadata readOnly(Path directory) throws IOException {
        return new RocksMetadata(directory, false, false, () -> {});
    }

    private RocksMetadata(Path directory, boolean create, boolean writable, Runnable makeRoom) throws IOException {
        this.directory = directory;
        this.makeRoom = makeRoom;
        options = forgettingDeletedFiles()
                .setCreateIfMissing(create)
                .setParanoidChecks(true)
                .setMergeOperatorName(MERGE_OPERATOR)
                .setListeners(List.of(backgroundErrors))
                // Power loss may tear the unsynced end of the log anywhere. The watermark tells that from damage.
                .setWalRecoveryMode(WALRecoveryMode.PointInTimeRecovery)
                .setManualWalFlush(false)
                .setMaxOpenFiles(512)
                .setMaxBackgroundJobs(2)
                .setStatsDumpPeriodSec(0)
                .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
                .setMaxLogFileSize(4 * MIB)
                .setKeepLogFileNum(4)
                .setWriteBufferSize(16 * MIB)
                .setMaxWriteBufferNumber(3)
                // Checksums and payload do not compress.
                .setCompressionType(CompressionType.NO_COMPRESSION)
                .setTableFormatConfig(new BlockBasedTableConfig()
                        .setBlockCache(blockCache)
                        .setBlockSize(16 * 1024)
                        .setCacheIndexAndFilterBlocks(true));
        try {
            RocksLogHeaders.requireReadable(directory);
            instance = open(writable);
            if (writable) {
                provideThreads();
            }
        } catch (IOException e) {
            close();
            throw e;
        } catch (RocksDBException e) {
            close();
            if (isNoSpace(e)) {
                throw new NoSpaceException("open " + directory);
            }
            throw writable ? failure("open", e) : readFailure("open", e);
        }
    }

    /**
     * All databases of a process share RocksDB's background threads, and by default there is one of each kind. With a
     * pair for each database, a hung drive cannot hold up the flushes and compactions of the others.
     */
    private void provideThreads() {
        synchronized (WRITABLE) {
            WRITABLE.add(this);
            for (Priority kind : List.of(Priority.HIGH, Priority.LOW)) {
                Env.getDefault().incBackgroundThreadsIfNeeded(WRITABLE.size(), kind);
            }
        }
    }

    /** Records corruption that a background job finds, since a compaction may be the first to read a damaged block. */
    private final class BackgroundErrors extends AbstractEventListener {
        BackgroundErrors() {
            super(EnabledEventCallback.ON_BACKGROUND_ERROR);
        }

        @Override
        public void onBackgroundError(BackgroundErrorReason reason, Status status) {
            if (status.getCode() == Status.Code.Corruption) {
                damage = "cannot compact the metadata in " + directory + ": " + status.getState();
            }
        }
    }

    /**
     * Returns options that evict the blocks of files that compaction has deleted, which would otherwise fill the block
     * cache. RocksJava has no setter for this option.
     */
    private static Options forgettingDeletedFiles() {
        Properties byName = new Properties();
        byName.setProperty("uncache_aggressiveness", UNCACHE_ALWAYS);
        try (DBOptions database = new DBOptions();
                ColumnFamilyOptions family = ColumnFamilyOptions.getColumnFamilyOptionsFromProps(byName)) {
            return new Options(database, family);
        }
    }

    long cachedBytes() {
        return blockCache.getUsage();
    }

    private Instance open(boolean writable) throws RocksDBException {
        String path = directory.toString();
        return new Instance(writable ? RocksDB.open(options, path) : RocksDB.openReadOnly(options, path), writable);
    }

    private Instance current() throws IOException {
        if (instance == null) {
            throw new StoreClosedException();
        }
        return instance;
    }

    @Override
    public byte @Nullable [] get(byte[] key) throws IOException {
        long stamp = lock.readLock();
        try {
            return current().db().get(key);
        } catch (RocksDBException e) {
            throw readFailure("read", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public void scan(byte[] from, byte[] to, Visitor visitor) throws IOException {
        long stamp = lock.readLock();
        try (Slice end = new Slice(to);
                ReadOptions bounded = new ReadOptions().setIterateUpperBound(end);
                RocksIterator cursor = current().db().newIterator(bounded)) {
            cursor.seek(from);
            while (cursor.isValid() && visitor.visit(cursor.key(), cursor.value())) {
                cursor.next();
            }
            cursor.status();
        } catch (RocksDBException e) {
            throw readFailure("read", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public void write(MetadataBatch changes) throws IOException {
        if (!tryWrite(changes)) {
            reopen();
            if (!tryWrite(changes)) {
                throw new NoSpaceException("write to " + directory);
            }
        }
    }

    private boolean tryWrite(MetadataBatch changes) throws IOException {
        long stamp = lock.readLock();
        try (WriteBatch batch = new WriteBatch()) {
            changes.forEach(change -> {
                if (change instanceof Change.Put put) {
                    batch.put(put.key(), put.value());
                } else if (change instanceof Change.Append append) {
                    batch.merge(append.key(), append.value());
                } else {
                    batch.delete(change.key());
                }
            });
            if (current().writable()) {
                current().db().write(unsynced, batch);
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

    /** Reopens the database. Once its log has hit a full disk, RocksDB refuses all writes, even deletes, until then. */
    private void reopen() throws IOException {
        long stamp = lock.writeLock();
        try {
            if (System.nanoTime() - lastReopen < REOPEN_INTERVAL_NANOS) {
                return;
            }
            makeRoom.run();
            long written = current().db().getLatestSequenceNumber();
            current().db().close();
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
            if (current().db().getLatestSequenceNumber() < written) {
                current().db().close();
                instance = null;
                throw damaged("the write-ahead log (*.log) in " + directory + " has lost changes", null);
            }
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
    public void flush() throws IOException {
        long stamp = lock.readLock();
        try (FlushOptions waiting = new FlushOptions().setWaitForFlush(true).setAllowWriteStall(true)) {
            if (current().writable()) {
                current().db().flush(waiting);
            }
        } catch (RocksDBException e) {
            throw isNoSpace(e) ? new NoSpaceException("flush " + directory) : failure("flush", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public void verify(Pause pause) throws IOException {
        for (Path table : tables()) {
            pause.run();
            DiskView.evict(table);
            try (Options direct = new Options().setUseDirectReads(DiskView.readsDirectly(table));
                    SstFileReader reader = new SstFileReader(direct)) {
                reader.open(table.toString());
                reader.verifyChecksum();
            } catch (RocksDBException e) {
                // Ignore a table that a compaction has replaced meanwhile: the compaction has verified it.
                if (tables().contains(table)) {
                    throw readFailure("read", e);
                }
            }
        }
    }

    private List<Path> tables() throws IOException {
        long stamp = lock.readLock();
        try {
            return current().db().getLiveFilesMetaData().stream()
                    .map(table -> Path.of(table.path(), table.fileName()))
                    .toList();
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public void readFromDisk(Reader reader) throws IOException {
        long stamp = lock.readLock();
        try {
            RocksDB db = current().db();
            if (!current().writable()) {
                return;
            }
            db.disableFileDeletions();
            try (Stream<Path> files = Files.list(directory)) {
                // Closing any descriptor of LOCK would drop RocksDB's lock on it.
                files.filter(file -> !file.endsWith("LOCK")).forEach(DiskView::evict);
                try (RocksMetadata stored = readOnly(directory)) {
                    reader.read(stored);
                }
            } finally {
                db.enableFileDeletions();
            }
        } catch (RocksDBException e) {
            throw failure("read", e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public @Nullable String damage() {
        return damage;
    }

    @Override
    public String location() {
        return directory.toString();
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

    /**
     * Classifies a read error. A missing, unreadable or corrupt file is permanent damage. A lack of permissions, memory
     * or file descriptors is transient.
     */
    private IOException readFailure(String action, RocksDBException e) {
        String message = String.valueOf(e.getMessage());
        boolean passing = hasCode(e, Status.Code.IOError)
                && !message.contains("No such file or directory")
                && !message.contains("Input/output error");
        return passing ? failure(action, e) : damaged(describe(action, e) + UNREADABLE, e);
    }

    private IOException failure(String action, RocksDBException e) {
        return hasCode(e, Status.Code.Corruption)
                ? damaged(describe(action, e) + UNREADABLE, e)
                : new IOException(describe(action, e), e);
    }

    private static boolean hasCode(RocksDBException e, Status.Code code) {
        return e.getStatus() != null && e.getStatus().getCode() == code;
    }

    private String describe(String action, RocksDBException e) {
        return "cannot " + action + " the metadata in " + directory + ": " + e.getMessage();
    }

    private StoreDamagedException damaged(String loss, @Nullable Throwable cause) {
        damage = loss;
        return new StoreDamagedException(loss, cause);
    }

    @Override
    public void close() {
        long stamp = lock.writeLock();
        try {
            if (instance != null) {
                instance.db().close();
                instance = null;
            }
            synchronized (WRITABLE) {
                WRITABLE.remove(this);
            }
            unsynced.close();

            options.close();
            backgroundErrors.close();
            blockCache.close();
        } finally {
            lock.unlockWrite(stamp);
        }
    }
}
