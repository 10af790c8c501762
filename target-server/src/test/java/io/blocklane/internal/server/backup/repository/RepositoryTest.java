package io.blocklane.internal.server.backup.repository;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.ExtentSink;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.CatalogBackup;
import io.blocklane.internal.server.catalog.CatalogState;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds a repository to a model of its backups, while requests fail, writers race, and objects are damaged. */
class RepositoryTest {
    private static final int BLOCK = 4096;
    private static final int MIB = 1 << 20;
    private static final String WWID = "6".repeat(32);
    private static final String KEY = "1f".repeat(32);
    private static final CatalogBackup CATALOG = CatalogBackup.of(CatalogState.EMPTY);

    /** Stands for the death of the writer, so no handler may make further requests. */
    private static final class Killed extends RuntimeException {}

    private final MemoryBucket bucket = new MemoryBucket();
    private final List<byte[]> snapshots = new ArrayList<>();
    private final SplittableRandom random = new SplittableRandom(1);
    private String key = KEY;

    private Repository open() throws IOException {
        return new Repository(BackupTarget.of("s3://bucket", null, key), bucket).checked(true);
    }

    private FolderWriter writer() throws IOException {
        return new FolderWriter(open().folderOf(WWID), Pace.UNLIMITED);
    }

    private static String idOf(int snapshot) {
        return "%032x".formatted(snapshot);
    }

    /** Resizes the last snapshot's content, and writes or discards some blocks of it. */
    private int takeSnapshot(int size, int changedBlocks) {
        byte[] content =
                snapshots.isEmpty() ? new byte[size] : Arrays.copyOf(snapshots.get(snapshots.size() - 1), size);
        for (int change = 0; change < changedBlocks; change++) {
            byte[] block = new byte[BLOCK];
            if (random.nextInt(8) > 0) {
                random.nextBytes(block);
            }
            System.arraycopy(block, 0, content, BLOCK * random.nextInt(size / BLOCK), BLOCK);
        }
        snapshots.add(content);
        return snapshots.size() - 1;
    }

    /** @param base -1 for a full backup */
    private void backUp(FolderWriter writer, int snapshot, int base) throws IOException {
        byte[] now = snapshots.get(snapshot);
        byte[] old = base < 0 ? new byte[now.length] : Arrays.copyOf(snapshots.get(base), now.length);
        writer.add(
                "disk",
                new BackupHeader(
                        now.length,
                        512,
                        false,
                        new BackupHeader.Snapshot("s" + snapshot, idOf(snapshot), snapshot),
                        null),
                base < 0 ? null : idOf(base),
                null,
                Set.of(),
                CATALOG,
                (sink, from) -> {
                    for (int at = 0; at < now.length; at += BLOCK) {
                        if (Arrays.equals(now, at, at + BLOCK, old, at, at + BLOCK)) {
                            continue;
                        }
                        if (Arrays.equals(now, at, at + BLOCK, new byte[BLOCK], 0, BLOCK)) {
                            sink.hole(at, BLOCK);
                        } else {
                            sink.data(at, ByteBuffer.wrap(now, at, BLOCK));
                        }
                    }
                });
    }

    private void run(int snapshot, int... expired) throws IOException {
        FolderWriter writer = writer();
        if (!writer.complete().contains(idOf(snapshot))) {
            backUp(
                    writer,
                    snapshot,
                    writer.complete().stream()
                            .mapToInt(id -> Integer.parseInt(id, 16))
                            .max()
                            .orElse(-1));
        }
        writer.expire(IntStream.of(expired).mapToObj(RepositoryTest::idOf).collect(Collectors.toSet()));
    }

    private byte[] restore(int snapshot) throws IOException {
        Repository.Found found = open().find("disk@s" + snapshot);
        byte[] content = new byte[(int) found.backup().header().size()];
        new ChainReader(found, Pace.UNLIMITED).copyTo(new ExtentSink() {
            @Override
            public void data(long offset, ByteBuffer bytes) {
                bytes.get(content, (int) offset, bytes.remaining());
            }

            @Override
            public void hole(long offset, int length) {
                Arrays.fill(content, (int) offset, (int) offset + length, (byte) 0);
            }

            @Override
            public void rewind() {}
        });
        return content;
    }

    private BackupIndex index() throws IOException {
        return open().folderOf(WWID).readIndex();
    }

    private List<Integer> listed() throws IOException {
        return index().kept().stream()
                .map(backup -> Integer.parseInt(backup.id(), 16))
                .toList();
    }

    private void assertAllListedRestore() throws IOException {
        bucket.hook = request -> {};
        for (int snapshot : listed()) {
            assertThat(Arrays.mismatch(restore(snapshot), snapshots.get(snapshot)))
                    .as("the first wrong byte of snapshot %d", snapshot)
                    .isEqualTo(-1);
        }
    }

    /** Besides the parts and the catalogs there are the label, a claim and the two copies of the index. */
    private void assertNoOrphan() throws IOException {
        assertThat(bucket.objects)
                .hasSize(4
                        + index().kept().size()
                        + index().backups().stream()
                                .mapToInt(StoredBackup::parts)
                                .sum());
    }

    private void reset(Map<String, byte[]> objects) {
        bucket.objects.clear();
        bucket.objects.putAll(objects);
        bucket.requests.clear();
    }

    @Test
    void whatIsListedRestoresThroughResizesExpiriesAndKills() throws IOException {
        List<Integer> kept = new ArrayList<>();
        for (int round = 0; round < 150; round++) {
            int snapshot = takeSnapshot(BLOCK * random.nextInt(40, 200), random.nextInt(4) == 0 ? 100 : 5);
            int[] expired = kept.stream()
                    .filter(old -> random.nextInt(kept.size() > 5 ? 3 : 9) == 0)
                    .mapToInt(old -> old)
                    .toArray();
            bucket.at(random.nextInt(50), request -> {
                throw new Killed();
            });
            Throwable kill = catchThrowable(() -> run(snapshot, expired));
            assertThat(kill).matches(thrown -> thrown == null || thrown instanceof Killed);
            assertAllListedRestore();

            run(snapshot, expired);

            IntStream.of(expired).boxed().forEach(kept::remove);
            kept.add(snapshot);
            assertThat(listed()).isEqualTo(kept);
            assertNoOrphan();
            assertThat(index().backups()).hasSizeLessThan(3 * kept.size() + 3);
        }
        assertAllListedRestore();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anUploadOrAMergeResumesAfterItsLastPart(boolean duringMerge) throws IOException {
        key = null;
        run(takeSnapshot(40 * MIB, 10_000));
        int second = takeSnapshot(40 * MIB, 10_000);
        bucket.hook = request -> {
            if (request.startsWith("PUT")
                    && request.endsWith(idOf(second) + (duringMerge ? "-full-1.2" : "-" + idOf(0) + "-0.2"))) {
                throw new Killed();
            }
        };
        assertThatThrownBy(() -> run(second, 0)).isInstanceOf(Killed.class);
        bucket.hook = request -> {};

        run(second, 0);

        assertThat(bucket.requests)
                .filteredOn(request -> request.matches("PUT .*/parts/.*"))
                .hasSizeGreaterThan(8)
                .doesNotHaveDuplicates();
        assertThat(index().backups()).hasSize(1);
        assertAllListedRestore();
        assertNoOrphan();
    }

    @Test
    void aWriterThatIsOvertakenAtAnyPointHarmsNothing() throws IOException {
        run(takeSnapshot(MIB, 20));
        run(takeSnapshot(MIB, 20));
        int slow = takeSnapshot(MIB, 20);
        int quick = takeSnapshot(MIB, 20);
        Map<String, byte[]> start = Map.copyOf(bucket.objects);
        reset(start);
        run(slow, 0);
        int requests = bucket.requests.size();
        for (int point = 0; point < requests; point++) {
            reset(start);
            bucket.at(point, request -> run(quick, 1));

            Throwable failure = catchThrowable(() -> run(slow, 0));

            assertThat(failure).matches(thrown -> thrown == null || thrown instanceof RepositoryException);
            assertAllListedRestore();
            assertThat(listed()).as("after point %d", point).contains(quick).doesNotContain(1);
            if (failure == null) {
                assertThat(listed()).contains(slow);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRestoreGoesOnWhenItsLayersAreMergedOrSentAgainBeneathIt(boolean sentAgain) throws IOException {
        for (int size : List.of(MIB, MIB / 2, MIB, MIB)) {
            run(takeSnapshot(size, 100));
        }
        Map<String, byte[]> start = Map.copyOf(bucket.objects);
        reset(start);
        restore(3);
        int requests = bucket.requests.size();
        for (int point = 0; point < requests; point++) {
            reset(start);
            bucket.at(point, request -> {
                if (sentAgain) {
                    backUp(writer(), 3, -1);
                }
                run(3, 0, 1, 2);
            });

            assertThat(Arrays.mismatch(restore(3), snapshots.get(3)))
                    .as("at point %d", point)
                    .isEqualTo(-1);
            assertThat(index().backups()).hasSizeLessThan(4);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anyDamagedMissingOrMisplacedObjectIsReportedAndNeverRestored(boolean encrypted) throws IOException {
        key = encrypted ? KEY : null;
        run(takeSnapshot(MIB, 50));
        run(takeSnapshot(MIB, 5));
        Map<String, byte[]> sound = new TreeMap<>(bucket.objects);
        List<String> names = sound.keySet().stream()
                .filter(name -> name.matches(".*/(parts|indexes|catalogs)/.*"))
                .toList();
        assertThat(names).hasSize(6);
        for (String name : names) {
            byte[] flipped = sound.get(name).clone();
            flipped[flipped.length / 2] ^= 1;
            byte[] other = sound.get(names.get(names.indexOf(name) ^ 1));
            for (byte[] replacement : Arrays.asList(null, new byte[0], flipped, other)) {
                reset(sound);
                bucket.objects.compute(name, (same, old) -> replacement);

                assertThat(FolderAudit.of(open().folderOf(WWID), Pace.UNLIMITED).problems())
                        .singleElement()
                        .asString()
                        .endsWith(name);
                if (name.contains("/parts/")) {
                    assertThatThrownBy(() -> restore(1)).hasMessageContaining(name);
                } else {
                    assertAllListedRestore();
                }
            }
        }
    }

    @Test
    void aSweeperThatIsOvertakenLeavesThePartsThatItsSuccessorHasResumed() throws IOException {
        int snapshot = takeSnapshot(40 * MIB, 10_000);
        bucket.hook = request -> {
            if (request.matches("PUT .*/catalogs/.*")) {
                throw new Killed();
            }
        };
        assertThatThrownBy(() -> run(snapshot)).isInstanceOf(Killed.class);
        AtomicInteger deletions = new AtomicInteger();
        bucket.hook = request -> {
            // The successor comes in after the first deletion, before whatever the sweeper does next.
            if (deletions.get() == 1 && !request.startsWith("DELETE")) {
                bucket.hook = next -> {};
                run(snapshot);
            }
            deletions.addAndGet(request.matches("DELETE .*/parts/.*") ? 1 : 0);
        };

        assertThatThrownBy(() -> writer().expire(Set.of())).hasMessageContaining("taken over");

        assertThat(listed()).containsExactly(snapshot);
        assertAllListedRestore();
    }

    @Test
    void aBackupDoesNotBuildOnOneThatLacksAPart() throws IOException {
        run(takeSnapshot(MIB, 50));
        bucket.objects.keySet().removeIf(name -> name.contains("/parts/"));

        run(takeSnapshot(MIB, 5));

        assertThat(open().folderOf(WWID).findComplete(index())).containsExactly(idOf(1));
        assertThat(restore(1)).isEqualTo(snapshots.get(1));
    }

    @Test
    void nothingIsSweptWhenTheIndexIsLost() throws IOException {
        run(takeSnapshot(MIB, 50));
        bucket.objects.keySet().removeIf(name -> name.contains("/indexes/"));
        Set<String> left = Set.copyOf(bucket.objects.keySet());

        assertThatThrownBy(() -> run(takeSnapshot(MIB, 5))).hasMessageContaining("lacks the index");

        assertThat(bucket.objects.keySet()).containsAll(left);
    }

    @Test
    void theKeyAndTheFormatAreCheckedFirstAndTheBucketSeesNoPlainData() throws IOException {
        run(takeSnapshot(MIB, 50));
        int written = Arrays.mismatch(snapshots.get(0), new byte[MIB]);
        String sample = HexFormat.of().formatHex(snapshots.get(0), written, written + 32);
        assertThat(bucket.objects.values())
                .noneMatch(object ->
                        HexFormat.of().formatHex(object).contains(sample) || new String(object, UTF_8).contains(KEY));

        key = "2e".repeat(32);
        assertThatThrownBy(this::open).hasMessageContaining("wrong key");
        key = null;
        assertThatThrownBy(this::open).hasMessageContaining("is encrypted");
        bucket.objects.put("blocklane-repository.json", "{\"format\": 1}".getBytes(UTF_8));
        key = KEY;
        assertThatThrownBy(this::open).hasMessageContaining("is not encrypted");
        bucket.objects.put("blocklane-repository.json", "{\"format\": 2, \"cipher\": 3}".getBytes(UTF_8));
        assertThatThrownBy(this::open).hasMessageContaining("newer release");
    }
}
