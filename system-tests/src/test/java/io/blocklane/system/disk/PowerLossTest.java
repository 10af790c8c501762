package io.blocklane.system.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.system.Background;
import io.blocklane.system.Http;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.TestServer;
import io.blocklane.system.disk.FaultyDisk.Part;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A real server process on a {@link FaultyDisk}. The power is cut right after an acknowledgement, before the store's
 * periodic sync could make up for one that is missing. Each test has volumes of its own, and leaves the server running.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@InjectsFaults
class PowerLossTest {
    private static final int BLOCK = 4096;

    /** The journal carries the payload of a write of this size. */
    private static final int SMALL = 2 * BLOCK;

    /** This one's payload is in the slots alone. */
    private static final int LARGE = 16 * BLOCK;

    private static final byte[] OLD = Noise.bytes(1, LARGE);
    private static final byte[] NEW = Noise.bytes(2, LARGE);
    private static final Duration LONG_ENOUGH_TO_ANSWER = Duration.ofMillis(500);

    private FaultyDisk disk;
    private ServerProcess server;
    private int volumes;
    private String volume;

    @BeforeAll
    void start(@TempDir Path folder) throws IOException {
        disk = new FaultyDisk(folder.resolve("disk"));
        server = serve(disk);
    }

    private static ServerProcess serve(FaultyDisk on) throws IOException {
        return ServerProcess.overTcp(
                on.root().resolve("data"),
                Stream.concat(
                                Stream.of(on.launcher()),
                                Stream.of("BLOCKLANE_JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"))
                        .toArray(String[]::new));
    }

    @AfterAll
    void stop() throws IOException {
        server.close();
    }

    @BeforeEach
    void nameVolume() {
        volume = "v" + ++volumes;
    }

    private RawIscsiInitiator login(String name) throws IOException {
        return new RawIscsiInitiator(null, server.cli.export(name).uris().get("iscsi"), "host").login();
    }

    /** The volume holds {@link #OLD}, on disk, and the host is logged in to it. */
    private RawIscsiInitiator create(String options) throws IOException {
        RawIscsiInitiator host =
                new RawIscsiInitiator(null, server.serve(volume, "--size 1M" + options), "host").login();
        host.write(0, OLD).good();
        flush(host);
        return host;
    }

    private static void flush(RawIscsiInitiator host) throws IOException {
        host.run(Cdb.of(Opcode.SYNCHRONIZE_CACHE_10)).good();
    }

    private byte[] read(String name, int length) throws IOException {
        try (RawIscsiInitiator host = login(name)) {
            return host.read(0, length).good();
        }
    }

    private void cutPower() throws IOException {
        server.kill();
        disk.dropUnsynced();
        server.start();
    }

    @Test
    void aSmallWriteSurvives() throws IOException {
        try (RawIscsiInitiator host = create("")) {
            host.write(0, Arrays.copyOf(NEW, SMALL)).good();
            cutPower();
        }
        assertThat(read(volume, SMALL)).isEqualTo(Arrays.copyOf(NEW, SMALL));
    }

    @Test
    void aLargeWriteSurvives() throws IOException {
        try (RawIscsiInitiator host = create("")) {
            host.write(0, NEW).good();
            cutPower();
        }
        assertThat(read(volume, LARGE)).isEqualTo(NEW);
    }

    @Test
    void aWriteWithFuaSurvivesOnAWriteBackVolume() throws IOException {
        try (RawIscsiInitiator host = create(" --write-back")) {
            host.out(RawIscsiInitiator.writeCdb(0, LARGE).with(Cdb.FUA, 1), NEW).good();
            cutPower();
        }
        assertThat(read(volume, LARGE)).isEqualTo(NEW);
    }

    @Test
    void aFlushedWriteSurvivesOnAWriteBackVolume() throws IOException {
        try (RawIscsiInitiator host = create(" --write-back")) {
            host.write(0, NEW).good();
            flush(host);
            cutPower();
        }
        assertThat(read(volume, LARGE)).isEqualTo(NEW);
    }

    @Test
    void aSnapshotSurvivesWithTheUnflushedWritesBeforeIt() throws IOException {
        try (RawIscsiInitiator host = create(" --write-back")) {
            host.write(0, NEW).good();
            server.cli.run("snapshot create " + volume + "@now");
            cutPower();
        }
        server.cli.run("export create " + volume + "@now --any-host");
        assertThat(read(volume + "@now", LARGE)).isEqualTo(NEW);
    }

    @Test
    void aReservationSurvives() throws IOException {
        long key = 0x1234;
        MountOptions host = MountOptions.defaults().withInitiatorName(RawIscsiInitiator.iqn("host"));
        try (Mount mount = Mount.open(server.serve(volume, "--size 1M"), host)) {
            mount.reservations().register(key);
        }
        cutPower();

        try (Mount mount = Mount.open(server.cli.export(volume).uris().get("iscsi"), host)) {
            assertThat(mount.reservations().state().keys()).containsExactly(key);
        }
    }

    /** Recovery finds the write in the page cache. Once a host has read it, it must not go away again. */
    @Test
    void whatRecoveryKeptSurvives() throws IOException {
        try (RawIscsiInitiator host = create(" --write-back");
                FaultyDisk.Fault hung = disk.hangSyncs(FaultyDisk.EVERYTHING)) {
            host.write(0, NEW).good();
            server.kill();
        }
        server.start();
        assertThat(read(volume, LARGE)).isEqualTo(NEW);
        cutPower();

        assertThat(read(volume, LARGE)).isEqualTo(NEW);
    }

    /** Here the names of the files have to be durable too. */
    @Test
    void theFirstWriteToANewDirectorySurvives(@TempDir Path folder) throws IOException {
        FaultyDisk fresh = new FaultyDisk(folder.resolve("disk"));
        try (ServerProcess first = serve(fresh);
                RawIscsiInitiator host =
                        new RawIscsiInitiator(null, first.serve(volume, "--size 1M"), "host").login()) {
            host.write(0, NEW).good();
            first.kill();
        }
        fresh.dropUnsynced();

        try (TestServer second = new TestServer(fresh.root().resolve("data"));
                Mount mount = Mount.open(second.cli.export(volume).uris().get("iscsi"))) {
            assertThat(Noise.read(mount, 0, LARGE)).isEqualTo(NEW);
        }
    }

    /** The store has two seconds to put on disk, outside the journal, how far the journal had come. */
    @Test
    void aJournalThatIsLostWithThePowerIsMissed(@TempDir Path folder) throws IOException, InterruptedException {
        FaultyDisk fresh = new FaultyDisk(folder.resolve("disk"));
        Path data = fresh.root().resolve("data");
        try (ServerProcess first = serve(fresh);
                RawIscsiInitiator host =
                        new RawIscsiInitiator(null, first.serve(volume, "--size 1M"), "host").login()) {
            host.write(0, Arrays.copyOf(NEW, SMALL)).good();
            Thread.sleep(Duration.ofSeconds(2).toMillis());
            first.kill();
        }
        fresh.dropUnsynced();
        try (Stream<Path> files = Files.list(data.resolve("journal"))) {
            for (Path file : files.toList()) {
                Files.write(file, new byte[Math.toIntExact(Files.size(file))]);
            }
        }

        assertThatThrownBy(() -> new TestServer(data).close()).hasMessageContaining("accept-loss");
    }

    /** A change whose acknowledgement depends on a sync of that part. */
    private CompletableFuture<Void> startChange(Part part, RawIscsiInitiator host) {
        return Background.start(() -> {
            switch (part) {
                case JOURNAL -> host.write(0, Arrays.copyOf(NEW, SMALL)).good();
                case SLOTS -> host.write(0, NEW).good();
                default -> server.cli.run("host create " + volume + " --iqn " + RawIscsiInitiator.iqn(volume));
            }
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"ROCKSDB", "JOURNAL", "SLOTS"})
    void aSlowSyncHoldsUpTheAnswerButNoRead(Part part) throws IOException {
        try (RawIscsiInitiator host = create("");
                RawIscsiInitiator reader = new RawIscsiInitiator(
                                null, server.cli.export(volume).uris().get("iscsi"), "reader")
                        .login()) {
            CompletableFuture<Void> change;
            try (FaultyDisk.Fault hung = disk.hangSyncs(part.pattern)) {
                change = startChange(part, host);
                await().pollInterval(Duration.ofMillis(10))
                        .atMost(Duration.ofMinutes(1))
                        .until(() -> hung.hits() > 0 || change.isDone());

                assertEachBlockIsOldOrNew(reader.read(0, LARGE).good());
                await().pollDelay(LONG_ENOUGH_TO_ANSWER).until(() -> true);
                assertThat(change).isNotDone();
            }
            change.join();
        }
    }

    /** The page cache still shows what the sync lost, and the next sync succeeds without writing it. */
    @ParameterizedTest
    @EnumSource(names = {"ROCKSDB", "JOURNAL", "SLOTS"})
    void aFailedSyncIsFinalAndWhatARestartShowsIsDurable(Part part) throws IOException {
        try (RawIscsiInitiator host = create("");
                FaultyDisk.Fault failure = disk.failNextSync(part.pattern)) {
            assertThat(startChange(part, host)).failsWithin(Duration.ofMinutes(1));

            assertThat(failure.hits()).isOne();
            assertThat(host.write(0, OLD).status()).isNotZero();
            assertThat(Http.of(server.cli.dataDirectory()).send("GET /health").body())
                    .contains("failing");
            server.kill();
        }
        server.start();
        byte[] shown = read(volume, LARGE);
        String hosts = server.cli.run("host list");
        assertEachBlockIsOldOrNew(shown);
        cutPower();

        assertThat(read(volume, LARGE)).isEqualTo(shown);
        assertThat(server.cli.run("host list")).isEqualTo(hosts);
    }

    @ParameterizedTest
    @EnumSource(names = {"ROCKSDB", "JOURNAL", "SLOTS"})
    void aTornWriteCostsNothingThatWasAcknowledged(Part part) throws IOException {
        try (RawIscsiInitiator host = create("");
                FaultyDisk.Fault tear =
                        disk.tearNextWrite(part.pattern, part.name().hashCode())) {
            assertThat(startChange(part, host)).failsWithin(Duration.ofMinutes(1));
            assertThat(tear.hits()).isOne();
            server.kill();
        }
        disk.cutPower(part.name().hashCode());
        server.start();

        assertEachBlockIsOldOrNew(read(volume, LARGE));
        assertThat(Http.of(server.cli.dataDirectory()).send("GET /health").body())
                .contains("\"ok\"");
    }

    private static void assertEachBlockIsOldOrNew(byte[] found) {
        for (int at = 0; at < LARGE; at += BLOCK) {
            int end = at + BLOCK;
            assertThat(Arrays.equals(found, at, end, OLD, at, end) || Arrays.equals(found, at, end, NEW, at, end))
                    .as("the block at %d is old or new", at)
                    .isTrue();
        }
    }
}
