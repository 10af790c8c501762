package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.proto.iscsi.TaskFunction;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.proto.scsi.Verify;
import io.blocklane.internal.server.scsi.CopyList;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * SCSI behaviour that needs a real store, several threads or several transports. The server module tests the rest
 * without them.
 */
class ScsiCommandsTest {
    private static final int WRITE_EXCLUSIVE = 1;

    private TestServer server;
    private Cli cli;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        server = new TestServer(directory);
        cli = server.cli;
        cli.serve("disk", "--size 64M --write-back");
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    private RawIscsiInitiator login(String host, String volume) throws IOException {
        return new RawIscsiInitiator(server.fabric, cli.export(volume).uris().get("iscsi"), host).login();
    }

    @Test
    void compareAndWriteLosesNoUpdateBetweenHosts() throws IOException {
        Cdb swap = Cdb.of(Opcode.COMPARE_AND_WRITE).withLba(1).with(Verify.COMPARED_BLOCKS, 1);
        IntStream.range(0, 4)
                .mapToObj(i -> CompletableFuture.runAsync(
                        () -> {
                            try (RawIscsiInitiator host = login("h" + i, "disk")) {
                                for (int wins = 0; wins < 100; ) {
                                    ByteBuffer data = ByteBuffer.allocate(1024)
                                            .put(host.read(1, 512).good());
                                    SenseData sense = host.out(
                                                    swap,
                                                    data.putInt(data.getInt(0) + 1)
                                                            .array())
                                            .sense();
                                    assertThat(sense == null || sense.is(Sense.MISCOMPARE_DURING_VERIFY))
                                            .isTrue();
                                    wins += sense == null ? 1 : 0;
                                }
                            } catch (IOException e) {
                                throw new UncheckedIOException(e);
                            }
                        },
                        task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);

        try (RawIscsiInitiator host = login("a", "disk")) {
            assertThat(ByteBuffer.wrap(host.read(1, 512).good()).getInt()).isEqualTo(400);
        }
    }

    @Test
    void aReservationOutlastsARestartAndBindsEveryTransport() throws IOException {
        try (RawIscsiInitiator holder = login("a", "disk")) {
            reserveOut(holder, Reserve.Out.REGISTER, 0, 0xA).good();
            reserveOut(holder, Reserve.Out.RESERVE, 0xA, 0).good();
        }
        server.restart();

        for (String uri : cli.export("disk").uris().values()) {
            try (Mount outsider = server.mount(uri, MountOptions.defaults())) {
                assertThatThrownBy(() -> Noise.write(outsider, 0, new byte[512]))
                        .hasMessageContaining("reservation conflict");
                Noise.read(outsider, 0, 512);
            }
        }
        try (RawIscsiInitiator holder = login("a", "disk")) {
            holder.write(0, new byte[512]).good();
        }
    }

    private static RawIscsiInitiator.Outcome reserveOut(RawIscsiInitiator host, int action, long key, long actionKey)
            throws IOException {
        ByteBuffer list = ByteBuffer.allocate(Reserve.Out.LIST_SIZE);
        Reserve.Out.KEY.put(list, key);
        Reserve.Out.ACTION_KEY.put(list, actionKey);
        return host.out(
                Cdb.of(Opcode.PERSISTENT_RESERVE_OUT)
                        .with(Cdb.SERVICE_ACTION, action)
                        .with(Reserve.Out.TYPE, WRITE_EXCLUSIVE)
                        .with(Reserve.Out.LIST_LENGTH, list.limit()),
                list.array());
    }

    @Test
    void aResetIsAnsweredThoughItMeetsADyingConnection() throws IOException {
        cli.serve("durable", "--size 64M");
        try (RawIscsiInitiator resetter = login("b", "durable")) {
            for (int round = 0; round < 30; round++) {
                try (RawIscsiInitiator dying = login("a", "durable")) {
                    for (int i = 0; i < 100; i++) {
                        dying.start(RawIscsiInitiator.writeCdb(i * 16L, 8192), Direction.OUT, Noise.bytes(i, 8192));
                    }
                }
                for (int i = 0; i < 20; i++) {
                    assertThat(resetter.manage(TaskFunction.LOGICAL_UNIT_RESET, 0))
                            .isZero();
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aLongCommandStopsWritingOnceItsHostIsRevoked(boolean copy) throws IOException {
        cli.run("volume create second --size 64M");
        cli.run("export create second --any-host --target disk");
        try (RawIscsiInitiator host = login("a", copy ? "disk" : "second");
                Mount source = Mount.open(cli.export("disk").uris().get("iscsi"))) {
            Noise.write(source, 0, Noise.bytes(1, 16 << 20));
            cli.run("volume limit second --bandwidth 1M");
            byte[] list =
                    CopyList.of(cli.volume("disk").wwid(), cli.volume("second").wwid(), 0, 32768);
            host.start(
                    copy
                            ? Cdb.of(Opcode.EXTENDED_COPY).withCount(list.length)
                            : Cdb.of(Opcode.WRITE_SAME_16).withCount(32768),
                    Direction.OUT,
                    copy ? list : Noise.bytes(1, 512));
            await().until(() -> cli.volume("second").live() > 0);

            cli.run("export delete second");
            long written = cli.volume("second").live();
            cli.run("volume limit second --bandwidth 0");
            assertThat(host.finish().status()).isEqualTo(ScsiStatus.TASK_ABORTED);
            assertThat(cli.volume("second").live()).isEqualTo(written).isLessThan(16 << 20);
        }
    }
}
