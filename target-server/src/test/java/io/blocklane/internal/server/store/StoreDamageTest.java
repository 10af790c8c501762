package io.blocklane.internal.server.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One file of a real store is damaged, after a clean stop or a kill. */
class StoreDamageTest {
    private static final StoreOptions OPTIONS =
            new StoreOptions(1 << 20, new BlockCache(1 << 20), true, 1 << 20, 2, Duration.ZERO);
    private static final VolumeSpec VOLUME = new VolumeSpec(1, 1L << 30, 512, false);
    private static final long SNAPSHOT = 2;
    private static final int BLOCKS = 40;
    private static final int SNAPSHOT_ROUND = 2;
    private static final int LAST_ROUND = 3;

    @TempDir
    static Path originals;

    @TempDir
    Path scratch;

    @BeforeAll
    static void writeThreeRounds() throws IOException {
        Path live = originals.resolve("stopped");
        try (Store store = Store.open(live, OPTIONS)) {
            writeRound(store, Io.create(store, VOLUME), 1);
        }
        try (Store store = Store.open(live, OPTIONS)) {
            Volume volume = store.find(VOLUME.id()).orElseThrow();
            writeRound(store, volume, SNAPSHOT_ROUND);
            Directories.copy(live, originals.resolve("older"));
            store.apply(new StoreChange.Snapshot(Map.of(SNAPSHOT, VOLUME.id())));
            writeRound(store, volume, LAST_ROUND);
            Directories.copy(live, originals.resolve("killed"));
        }
    }

    private static void writeRound(Store store, Volume volume, int round) throws IOException {
        store.commit(List.of(new Records.Put("round", Integer.toString(round))));
        for (int block = 0; block < BLOCKS; block++) {
            Io.write(volume, offsetOf(block), content(round, block)).succeeds();
        }
    }

    private static long offsetOf(int block) {
        return (long) block * Layer.ENTRIES * Block.SIZE;
    }

    private static byte[] content(int round, int block) {
        return Io.random(round * 1000L + block, Block.SIZE);
    }

    private Path copyOf(String state) throws IOException {
        return Directories.copy(originals.resolve(state), scratch.resolve("store"));
    }

    /** Which of the journal's files has the last round depends on when the store made its marks. */
    private static Path find(Path directory, String pattern) throws IOException {
        if (!pattern.equals("live journal")) {
            return Directories.find(directory, pattern);
        }
        Path first = directory.resolve("journal/0000");
        return Files.readString(first, ISO_8859_1).contains(new String(content(LAST_ROUND, BLOCKS - 1), ISO_8859_1))
                ? first
                : directory.resolve("journal/0001");
    }

    private static void damage(Path directory, Path file, String how) throws IOException {
        switch (how) {
            case "delete" -> Directories.delete(file);
            case "halve" -> Directories.truncate(file, Files.size(file) / 2);
            case "empty" -> Directories.truncate(file, 0);
            case "older" ->
                Files.copy(
                        originals.resolve("older").resolve(directory.relativize(file)),
                        file,
                        StandardCopyOption.REPLACE_EXISTING);
            default -> Directories.flip(file, Math.floorMod(Long.parseLong(how), Files.size(file)));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "killed, metadata/.*log, delete, metadata",
        "killed, metadata/.*log, halve, metadata",
        "killed, metadata/.*log, older, metadata",
        "killed, metadata/.*log, 30, metadata",
        "killed, metadata/.*log, -1, metadata",
        "killed, metadata/MANIFEST.*, halve, metadata",
        "killed, journal, delete, journal/0000",
        "killed, journal/000[01], delete, journal/0001",
        "killed, live journal, empty, journal/000",
        "killed, live journal, 80000, journal/000",
        "killed, slots/0000, delete, slots/0000",
        "stopped, slots/0000, delete, slots/0000",
        "stopped, slots/0000, halve, slots/0000",
        "stopped, metadata, delete, metadata",
        "stopped, metadata/CURRENT, delete, CURRENT",
        "stopped, metadata/CURRENT, 3, CURRENT",
        "stopped, metadata/MANIFEST.*, delete, MANIFEST",
        "stopped, metadata/MANIFEST.*, older, metadata",
        "stopped, metadata/MANIFEST.*, 20, MANIFEST",
        "stopped, metadata/.*sst, delete, .sst",
        "stopped, metadata/.*sst, halve, .sst",
        "stopped, metadata/.*sst, 100, .sst",
        "stopped, watermark/0000, delete, watermark/0000",
        "stopped, FORMAT, delete, FORMAT",
        "stopped, FORMAT, 3, FORMAT",
        "stopped, FORMAT, 23, FORMAT"
    })
    void aStoreThatHasLostSomethingIsRefusedUntouched(String state, String file, String how, String named)
            throws IOException {
        Path directory = copyOf(state);
        damage(directory, find(directory, file), how);
        Map<Path, Integer> before = Directories.fingerprint(directory);

        assertThatThrownBy(() -> Store.open(directory, OPTIONS).close())
                .isInstanceOf(StoreDamagedException.class)
                .hasMessageContainingAll(named, "accept-loss");
        assertThat(StoreSalvage.findLoss(directory)).get().asString().contains(named);
        assertThat(Directories.fingerprint(directory)).isEqualTo(before);
        assertThat(StoreDirectory.exists(directory)).isTrue();

        assertThatTheLossCanBeAccepted(Directories.copy(directory, scratch.resolve("salvaged")));

        Path log = Files.writeString(directory.resolve("log"), "not the store's");
        StoreDirectory.erase(directory);
        try (Store store = Store.open(directory, OPTIONS)) {
            assertThat(store.replicaAccess().ids()).isEmpty();
            assertThat(log).exists();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "stopped, metadata/.*log, delete",
        "stopped, metadata/.*log, halve",
        "stopped, live journal, 80000",
        "killed, live journal, 900000",
        "killed, watermark/0000, older",
        "killed, watermark/0000, 9"
    })
    void damageThatCostsNothingDoesNotStopTheStore(String state, String file, String how) throws IOException {
        Path directory = copyOf(state);
        damage(directory, find(directory, file), how);

        assertThatItIsWhole(directory);
    }

    private static void assertThatItIsWhole(Path directory) throws IOException {
        try (Store store = Store.open(directory, OPTIONS)) {
            assertThat(store.withPrefix("round")).containsValue(Integer.toString(LAST_ROUND));
            for (int block = 0; block < BLOCKS; block++) {
                assertThat(read(store, VOLUME.id(), block).bytes()).isEqualTo(content(LAST_ROUND, block));
                assertThat(read(store, SNAPSHOT, block).bytes()).isEqualTo(content(SNAPSHOT_ROUND, block));
            }
        }
    }

    private static Io read(Store store, long id, int block) {
        return Io.read(store.find(id).orElseThrow(), offsetOf(block), Block.SIZE);
    }

    @Test
    void theFormatFileOfTheReleaseBeforeHidesNoLoss() throws IOException {
        Path directory = copyOf("killed");
        Files.writeString(directory.resolve("FORMAT"), "blocklane store format 1\n");
        Directories.flip(find(directory, "live journal"), 80_000);

        assertThatThrownBy(() -> Store.open(directory, OPTIONS).close()).isInstanceOf(StoreDamagedException.class);
    }

    @ParameterizedTest
    @CsvSource({
        "FORMAT, slots/0000, slots/0000",
        "FORMAT, metadata/CURRENT, CURRENT",
        "watermark/0000, journal/0001, journal/0001",
        "metadata/.*log, journal/0001, journal/0001",
        "metadata/CURRENT, slots/0000, more may be lost"
    })
    void oneLossDoesNotHideAnother(String first, String second, String named) throws IOException {
        Path directory = copyOf("killed");
        Directories.delete(find(directory, first));
        Directories.delete(find(directory, second));

        assertThatThrownBy(() -> Store.open(directory, OPTIONS).close()).hasMessageContaining(named);
        assertThat(StoreSalvage.findLoss(directory))
                .get()
                .asString()
                .contains(named)
                .doesNotContain("no data is lost");
    }

    @ParameterizedTest
    @CsvSource({"slots/0000, false", "journal/0001, true", "watermark/0000, false"})
    void aFileThatIsRemovedOrReplacedWhileTheStoreRunsFailsItAndCanBeRescued(String name, boolean replaced)
            throws IOException {
        Path directory = copyOf("killed");
        Path file = directory.resolve(name);
        try (Store store = Store.open(directory, OPTIONS)) {
            Files.delete(file);
            if (replaced) {
                Files.createFile(file);
            }
            await().until(() -> store.condition().failure() != null);

            String failure = store.condition().failure();
            assertThat(failure).contains(name);
            Files.copy(
                    Path.of(failure.replaceFirst(".*(/proc/\\d+/fd/\\d+).*", "$1")),
                    file,
                    StandardCopyOption.REPLACE_EXISTING);
        }
        assertThatItIsWhole(directory);
    }

    @Test
    void afterAnAcceptedLossTheStoreCountsAsDamagedUntilItIsScrubbed() throws IOException {
        Path directory = copyOf("stopped");
        Directories.delete(find(directory, "slots/0000"));
        StoreSalvage.acceptLoss(directory, OPTIONS);

        try (Store store = Store.open(directory, OPTIONS)) {
            assertThat(store.condition().damaged()).isTrue();
        }
    }

    @Test
    void anOlderSlotFileOfTheSameLengthGivesErrors() throws IOException {
        Path directory = copyOf("stopped");
        Path slots = directory.resolve("slots/0000");
        long length = Files.size(slots);
        damage(directory, slots, "older");
        Directories.truncate(slots, length);

        try (Store store = Store.open(directory, OPTIONS)) {
            assertThat(read(store, VOLUME.id(), 0).status()).isEqualTo(Status.DAMAGED);
        }
    }

    private static void assertThatTheLossCanBeAccepted(Path directory) throws IOException {
        assertThat(StoreSalvage.findLoss(directory)).isPresent();
        StoreSalvage.acceptLoss(directory, OPTIONS);
        assertThat(StoreSalvage.findLoss(directory)).isEmpty();
        try (Store store = Store.open(directory, OPTIONS)) {
            Volume fresh = Io.create(store, new VolumeSpec(99, 1 << 20, 512, false));
            Io.write(fresh, 0, Io.random(99, 1 << 20)).succeeds();
            for (Volume volume : store.find(VOLUME.id()).stream().toList()) {
                for (int block = 0; block < BLOCKS; block++) {
                    Io read = Io.read(volume, offsetOf(block), Block.SIZE);
                    if (read.status() != VolumeIo.Status.DAMAGED) {
                        assertThat(read.bytes())
                                .isIn(new byte[Block.SIZE], content(1, block), content(2, block), content(3, block));
                    }
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "killed, metadata/CURRENT",
        "killed, metadata/MANIFEST.*",
        "killed, watermark/0000",
        "killed, FORMAT",
        "stopped, metadata/MANIFEST.*",
        "stopped, journal"
    })
    void acceptingTheLossOfAFileThatHoldsNoDataKeepsEverything(String state, String file) throws IOException {
        Path directory = copyOf(state);
        Directories.delete(find(directory, file));
        StoreSalvage.acceptLoss(directory, OPTIONS);
        assertThatItIsWhole(directory);
    }

    @ParameterizedTest
    @CsvSource({"metadata/MANIFEST.*", "metadata/.*log"})
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aRecordThatHasRottedIntoARecycledOneDoesNotHangTheStart(String file) throws IOException {
        Path directory = copyOf("killed");
        Path log = find(directory, file);
        // A header is a checksum (4), a length (2) and a type (1). This sets the second record's type.
        byte[] bytes = Files.readAllBytes(log);
        bytes[7 + ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getChar(4) + 6] = 5;
        Files.write(log, bytes);

        assertThatThrownBy(() -> Store.open(directory, OPTIONS).close())
                .hasMessageContaining(log.getFileName().toString());

        StoreSalvage.acceptLoss(directory, OPTIONS);
        assertThatItIsWhole(directory);
    }
}
