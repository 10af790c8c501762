package io.blocklane.internal.server.store;

import io.blocklane.internal.server.common.Closeables;
import io.blocklane.internal.server.store.check.StartupInspection;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.store.device.DataPath;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.DiskReserve;
import io.blocklane.internal.server.store.device.FormatFile;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.device.ThreadScheduler;
import io.blocklane.internal.server.store.device.Watermark;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.RocksMetadata;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;

/** Operations on the directory of a store that is not open: checking it, erasing it, and opening its files. */
public final class StoreDirectory {
    private StoreDirectory() {}

    /** Whether the directory holds a store, intact or damaged. */
    public static boolean exists(Path path) {
        return DataDirectory.exists(path);
    }

    /** Throws if the directory's format is unknown or too new. Changes no file. */
    public static void checkFormat(Path path) throws IOException {
        DataDirectory.checkFormat(path);
    }

    /** Runs the start-up checks on a stopped store, without recovering it, and throws if a start would be refused. */
    public static void requireIntact(Path path) throws IOException {
        try (DataDirectory directory = DataDirectory.open(path);
                Devices devices = Devices.open(directory)) {
            var unused = inspect(directory, devices, formatOf(directory)).requireIntact();
        }
    }

    /**
     * Removes a closed store's own files, and leaves the directory's other entries alone. The next {@link Store#open}
     * creates a new store, even if a crash has interrupted this call.
     */
    public static void erase(Path directory) throws IOException {
        try (DataDirectory locked = DataDirectory.open(directory)) {
            locked.erase();
        }
    }

    /** Creates the store if there is none, checks its files, and recovers it. Its writer is not started. */
    static Store recover(Path path, StoreOptions options) throws IOException {
        List<Closeable> opened = new ArrayList<>();
        try {
            DataDirectory directory = DataDirectory.open(path);
            opened.add(0, directory);
            int format = formatOf(directory);
            if (format == 0) {
                directory.erase();
                new RocksMetadata(directory.metadata(), true, () -> {}).close();
            }
            Devices devices = Devices.open(directory, DataPath.of(path, options.directIo()));
            opened.add(0, devices);
            Watermark vouched = inspect(directory, devices, format).requireIntact();
            DiskReserve reserve = new DiskReserve(directory.ballast(), options.reserveBytes());
            Metadata metadata = new RocksMetadata(directory.metadata(), false, reserve::releaseBallast);
            opened.add(0, metadata);
            if (format < FormatFile.CURRENT) {
                JournalLog.createFiles(devices.journal());
            }
            // Recovery ends with a checkpoint, which gives a store of format 1 its version and its watermark.
            Store store = new Store(
                    new ThreadScheduler(options.readThreads()),
                    metadata,
                    devices,
                    vouched,
                    format < FormatFile.CURRENT,
                    reserve,
                    options,
                    opened);
            if (format < FormatFile.CURRENT) {
                directory.markCurrent();
            }
            return store;
        } catch (IOException | RuntimeException e) {
            Closeables.closeAll(opened);
            throw e;
        }
    }

    /** If the FORMAT file is lost, the refusal also says what else is, since accepting one loss accepts them all. */
    private static int formatOf(DataDirectory directory) throws IOException {
        try {
            return directory.format();
        } catch (StoreDamagedException lost) {
            String rest = "no data is lost with it";
            try (Devices devices = Devices.open(directory)) {
                var unused = inspect(directory, devices, FormatFile.CURRENT).requireIntact();
            } catch (StoreDamagedException more) {
                rest = more.loss();
            }
            throw new StoreDamagedException(lost.loss() + "; " + rest, lost);
        }
    }

    private static StartupInspection inspect(DataDirectory directory, Devices devices, int format) throws IOException {
        if (DataDirectory.hasEntries(directory.rebuiltMetadata())) {
            throw new StoreDamagedException(
                    directory.rebuiltMetadata() + " is left from an accept-loss that did not finish");
        }
        try (Metadata stored = RocksMetadata.readOnly(directory.metadata())) {
            return new StartupInspection(stored, devices, format == FormatFile.CURRENT, new SecureRandom().nextLong());
        } catch (StoreDamagedException e) {
            throw new StoreDamagedException(
                    e.loss() + "; without the metadata the other files cannot be checked, so more may be lost", e);
        }
    }
}
