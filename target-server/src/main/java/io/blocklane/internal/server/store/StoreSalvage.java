package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.check.BadSectors;
import io.blocklane.internal.server.store.check.MetadataAudit;
import io.blocklane.internal.server.store.check.MetadataSalvage;
import io.blocklane.internal.server.store.check.StartupInspection;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.DiskReserve;
import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.device.ThreadScheduler;
import io.blocklane.internal.server.store.device.Watermark;
import io.blocklane.internal.server.store.device.WatermarkFile;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.metadata.ReadableKeys;
import io.blocklane.internal.server.store.metadata.RocksMetadata;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Implements {@code accept-loss}: makes a damaged store usable again with the data that is left. A copy of the damaged
 * metadata is kept. An interrupted run can be repeated, and the store does not open until a run has finished.
 */
public final class StoreSalvage {
    /** Brings the records of a store's user in line with what is left of the store. */
    public interface Amendment {
        /** @param salvaged a store that has not been started, and can only be read */
        List<Records.Edit> editsFor(Store salvaged) throws IOException;
    }

    private final DataDirectory directory;
    private final Devices devices;
    private final Path rebuilt;
    /** A marker file. Once it exists, the rebuilt metadata is complete and the store's own may have been deleted. */
    private final Path ready;

    /** Lists what {@link #acceptLoss} returns, so that a repeated run can still report it. */
    private final Path cutOffIds;

    private StoreSalvage(DataDirectory directory, Devices devices) {
        this.directory = directory;
        this.devices = devices;
        rebuilt = directory.rebuiltMetadata().resolve("rebuilt");
        ready = directory.rebuiltMetadata().resolve("READY");
        cutOffIds = directory.rebuiltMetadata().resolve("cut-off");
    }

    /**
     * Describes what a stopped store has lost, or returns empty if it is intact. Changes no file, and reads only the
     * payload that crash recovery would.
     */
    public static Optional<String> findLoss(Path path) throws IOException {
        DataDirectory.requireExisting(path);
        try {
            StoreDirectory.requireIntact(path);
            try (DataDirectory directory = DataDirectory.open(path);
                    Devices devices = Devices.open(directory);
                    Metadata metadata = RocksMetadata.readOnly(directory.metadata())) {
                metadata.verify(() -> {});
                MetadataAudit.requireConsistent(metadata);
                new BadSectors(devices).requireReadableUnsyncedPayload(metadata);
            }
            return Optional.empty();
        } catch (StoreDamagedException e) {
            return Optional.of(e.loss());
        }
    }

    /** Reads the records of a stopped, intact store, without recovering it. */
    public static SortedMap<String, String> readRecords(Path path, String prefix) throws IOException {
        try (DataDirectory directory = DataDirectory.open(path);
                Metadata metadata = RocksMetadata.readOnly(directory.metadata())) {
            return Store.recordsIn(metadata, prefix);
        }
    }

    /** Salvages the store. Returns the ids of the volumes and snapshots that lost access to blocks they shared. */
    public static Set<Long> acceptLoss(Path path, StoreOptions options) throws IOException {
        return acceptLoss(path, options, store -> List.of());
    }

    /** Salvages the store, which does not open again unless it also has the edits of {@code amendment}. */
    public static Set<Long> acceptLoss(Path path, StoreOptions options, Amendment amendment) throws IOException {
        DataDirectory.requireExisting(path);
        try (DataDirectory directory = DataDirectory.open(path);
                Devices devices = Devices.open(directory)) {
            return new StoreSalvage(directory, devices).run(options, amendment);
        }
    }

    private Set<Long> run(StoreOptions options, Amendment amendment) throws IOException {
        if (!Files.exists(ready)) {
            List<String> ids = rebuildMetadata().stream().map(String::valueOf).toList();
            DataDirectory.sync(Files.write(cutOffIds, ids));
            copyFiles(
                    directory.metadata(),
                    directory.damagedMetadata().resolve(Instant.now().toString()));
            DataDirectory.sync(directory.rebuiltMetadata());
            Files.createFile(ready);
            DataDirectory.sync(directory.rebuiltMetadata());
        }
        // Both copies of the metadata must be reachable after a power cut, before the store's own is deleted.
        DataDirectory.sync(requireNonNull(directory.metadata().getParent()));
        Set<Long> cutOff =
                Files.readAllLines(cutOffIds).stream().map(Long::valueOf).collect(Collectors.toSet());
        copyFiles(rebuilt, directory.metadata());
        recover(options, amendment);
        extendSlotFiles();
        directory.markCurrent();
        Files.delete(ready);
        DataDirectory.sync(directory.rebuiltMetadata());
        DataDirectory.clear(directory.rebuiltMetadata());
        return cutOff;
    }

    private Set<Long> rebuildMetadata() throws IOException {
        DataDirectory.clear(DataDirectory.createPrivately(directory.rebuiltMetadata()));
        Path scratch = directory.rebuiltMetadata().resolve("repaired");
        copyFiles(directory.metadata(), scratch);
        try (Metadata target = new RocksMetadata(rebuilt, true, () -> {})) {
            ReadableKeys.copy(directory.metadata(), scratch, target);
            DataDirectory.clear(scratch);
            Set<Long> cutOff = MetadataSalvage.run(target, devices);
            target.flush();
            return cutOff;
        }
    }

    /** Runs recovery with a new store identity and a new watermark, which covers only what the store holds now. */
    private void recover(StoreOptions options, Amendment amendment) throws IOException {
        WatermarkFile.erase(devices.watermark());
        JournalLog.createFiles(devices.journal());
        DiskReserve reserve = new DiskReserve(directory.ballast(), options.reserveBytes());
        try (Metadata metadata = new RocksMetadata(directory.metadata(), false, reserve::releaseBallast)) {
            Watermark fresh = new Watermark(new SecureRandom().nextLong(), 0, 0, 0);
            MetadataBatch amendments;
            try (Store store =
                    new Store(new ThreadScheduler(1), metadata, devices, fresh, false, reserve, options, List.of())) {
                amendments = Store.batchOf(amendment.editsFor(store));
            }
            // Nobody knows yet which blocks can still be read, so the store counts as damaged until a scrub finds
            // nothing.
            metadata.write(amendments.put(Keys.of(Keys.DAMAGE), new byte[0]));
            metadata.flush();
        }
    }

    /** Extends truncated slot files to their expected length. Each lost block then fails its checksum when read. */
    private void extendSlotFiles() throws IOException {
        try (Metadata metadata = RocksMetadata.readOnly(directory.metadata())) {
            for (Map.Entry<Integer, Long> file : new StartupInspection(metadata, devices, true, 0)
                    .slotsExpected()
                    .entrySet()) {
                if (devices.slots().length(file.getKey()).orElse(0) < file.getValue()) {
                    devices.slots()
                            .write(
                                    file.getKey() * SlotFiles.SLOTS_PER_FILE + file.getValue() - 1,
                                    1,
                                    BufferSlice.allocate(Block.SIZE),
                                    0);
                }
            }
        }
        devices.slots().sync();
    }

    /** Replaces the content of directory {@code to} with a durable copy of the files in {@code from}. */
    private static void copyFiles(Path from, Path to) throws IOException {
        DataDirectory.clear(DataDirectory.createPrivately(to));
        try (Stream<Path> files = Files.list(from)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                DataDirectory.sync(Files.copy(file, to.resolve(file.getFileName())));
            }
        }
        DataDirectory.sync(to);
        DataDirectory.sync(requireNonNull(to.getParent()));
    }
}
