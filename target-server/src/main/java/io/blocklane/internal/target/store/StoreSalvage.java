package io.blocklane.internal.target.store;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.Window;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Makes a damaged store serve again with what is left of it. The old metadata is kept. A run that is interrupted can be
 * repeated, and until one has finished the store does not open.
 */
public final class StoreSalvage {
    private final DataDirectory directory;
    private final Devices devices;
    private final Path rebuilt;
    /** Once it exists the rebuilt metadata is whole, and the store's own may be gone. */
    private final Path ready;

    private StoreSalvage(DataDirectory directory, Devices devices) {
        this.directory = directory;
        this.devices = devices;
        rebuilt = directory.rebuiltMetadata().resolve("rebuilt");
        ready = directory.rebuiltMetadata().resolve("READY");
    }

    /** Returns what a stopped store has lost, or nothing if it is whole. It does not read the payload. */
    public static Optional<String> findLoss(Path path, StoreOptions options) throws IOException {
        try (Store store = Store.openStill(path, options)) {
            store.requireSoundMetadata();
            return Optional.empty();
        } catch (StoreDamagedException e) {
            return Optional.of(e.loss());
        }
    }

    public static void acceptLoss(Path path, StoreOptions options) throws IOException {
        DataDirectory.requireExisting(path);
        try (DataDirectory directory = DataDirectory.open(path);
                Devices devices = Devices.open(directory)) {
            new StoreSalvage(directory, devices).run(options);
        }
    }

    private void run(StoreOptions options) throws IOException {
        if (!Files.exists(ready)) {
            rebuildMetadata();
            copyFiles(directory.metadata(), directory.damagedMetadata());
            Files.createFile(ready);
            DataDirectory.sync(directory.rebuiltMetadata());
        }
        copyFiles(rebuilt, directory.metadata());
        recover(options);
        extendSlotFiles();
        directory.markCurrent();
        Files.delete(ready);
        DataDirectory.sync(directory.rebuiltMetadata());
        DataDirectory.clear(directory.rebuiltMetadata());
    }

    private void rebuildMetadata() throws IOException {
        DataDirectory.clear(DataDirectory.createPrivately(directory.rebuiltMetadata()));
        Path scratch = directory.rebuiltMetadata().resolve("repaired");
        copyFiles(directory.metadata(), scratch);
        try (Metadata target = new RocksMetadata(rebuilt, true, () -> {})) {
            ReadableKeys.copy(directory.metadata(), scratch, target);
            MetadataSalvage.run(target, devices);
            target.flush();
        }
        DataDirectory.clear(scratch);
    }

    /** The store gets a new identity and a new watermark, which vouch for what it holds now. */
    private void recover(StoreOptions options) throws IOException {
        WatermarkFile.erase(devices.watermark());
        JournalLog.createFiles(devices.journal());
        DiskReserve reserve = new DiskReserve(directory.ballast(), options.reserveBytes());
        try (Metadata metadata = new RocksMetadata(directory.metadata(), false, reserve::releaseBallast)) {
            Watermark fresh = new Watermark(new SecureRandom().nextLong(), 0, 0, 0);
            new Store(new ThreadScheduler(1), metadata, devices, fresh, reserve, options, List.of()).close();
        }
    }

    /** The blocks that a short file has lost then fail their checksums, one by one. */
    private void extendSlotFiles() throws IOException {
        try (Metadata metadata = RocksMetadata.readOnly(directory.metadata())) {
            for (Map.Entry<Integer, Long> file :
                    new Inspection(metadata, devices, true, 0).slotsExpected().entrySet()) {
                if (devices.slots().length(file.getKey()).orElse(0) < file.getValue()) {
                    devices.slots()
                            .write(
                                    file.getKey() * SlotFiles.SLOTS_PER_FILE + file.getValue() - 1,
                                    1,
                                    Window.allocate(Block.SIZE),
                                    0);
                }
            }
        }
        devices.slots().sync();
    }

    /** Replaces what {@code to} holds. */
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
