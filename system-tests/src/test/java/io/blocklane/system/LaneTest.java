package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.TaskFunction;
import io.blocklane.internal.server.config.Config;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Lanes and caps. How fast they are is for scripts/bench to show. */
class LaneTest extends TargetContract {
    @Override
    protected String scheme() {
        return "iscsi";
    }

    @Override
    protected Config settings(Config config) {
        return config.with(Config.TCP_POLLERS, "1")
                .with(Config.RDMA_POLLERS, "1")
                .with(Config.laneWeight("urgent"), "100")
                .with(Config.laneWeight("bulk"), "1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"iscsi", "iser", "srp"})
    void theLightestLaneIsServedBesideABusyHeavyOne(String scheme) throws IOException {
        byte[] data = Noise.bytes(1, 8 << 20);
        AtomicBoolean busy = new AtomicBoolean(true);
        List<String> lines = log.lines();
        String rail = server.cli.export("disk").uris().get(scheme);
        try (Mount urgent = server.mount(rail, MountOptions.defaults().withLane("Urgent"));
                Mount bulk = server.mount(rail, MountOptions.defaults().withLane("bulk"))) {
            CompletableFuture<Void> load = Background.start(() -> {
                while (busy.get()) {
                    Noise.read(urgent, 32 << 20, 16 << 20);
                }
            });
            Noise.write(bulk, 0, data);
            assertThat(Noise.read(bulk, 0, data.length)).isEqualTo(data);
            busy.set(false);
            load.join();
        }
        assertThat(lines)
                .anyMatch(line -> line.contains("in lane urgent"))
                .anyMatch(line -> line.contains("in lane bulk"));
    }

    @Test
    void aStockInitiatorPicksALaneByItsAlias() throws IOException {
        Api.ExportView export = server.cli.export("disk");
        String alias = export.iqn() + ":lane.bulk";
        assertThat(server.cli.run("export show disk")).contains(alias);
        try (RawIscsiInitiator plain = new RawIscsiInitiator(server.fabric, uri, "a").login();
                RawIscsiInitiator bulk =
                        new RawIscsiInitiator(server.fabric, uri.replace(export.iqn(), alias), "a").login();
                RawIscsiInitiator lost =
                        new RawIscsiInitiator(server.fabric, uri.replace(export.iqn(), alias + "y"), "a")) {
            bulk.write(0, Noise.bytes(2, 512)).good();

            assertThat(plain.read(0, 512).good()).isEqualTo(Noise.bytes(2, 512));
            assertThat(lost.attemptLogin().loginStatus()).isEqualTo(LoginStatus.NO_SUCH_TARGET.code());
        }
    }

    @Test
    void anAliasGivesNoAccessThatItsTargetDoesNot() {
        server.cli.run("host create owner --iqn iqn.2026-12.test:owner");
        server.cli.run("volume create private --size 1M");
        Api.ExportView export = server.cli.json("export create private --host owner", Api.ExportView.class);

        assertThat(export.uris().values())
                .allSatisfy(rail -> assertThatThrownBy(() ->
                                server.mount(rail.replace(":private/", ":private:lane.bulk/"), MountOptions.defaults()))
                        .hasMessageMatching(".*(denied|no access).*"));
    }

    @Test
    void anUnknownLaneIsAnsweredWithTheKnownOnes() {
        assertThatThrownBy(() -> Mount.open(uri, MountOptions.defaults().withLane("fast")))
                .hasMessageContaining("it has bulk, default, urgent");
    }

    /** At 1 MiB a second, either backlog would outlast the test. */
    @Test
    void neitherAnAbortNorLiftingACapWaitsForIt() throws IOException {
        String capped = server.cli.serve("capped", "--size 1G").uris().get("iscsi");
        server.cli.run("volume limit capped --bandwidth 1M");
        try (RawIscsiInitiator host = new RawIscsiInitiator(server.fabric, capped, "a").login();
                Mount mount = Mount.open(capped)) {
            CompletableFuture<Void> backlog = mount.readAsync(0, ByteBuffer.allocate(400 << 20));
            await().until(() -> mount.rails().get(0).bytes() > 0);
            int tag = host.start(RawIscsiInitiator.writeCdb(0, 512), Direction.OUT, Noise.bytes(1, 512));
            assertThat(host.manage(TaskFunction.ABORT_TASK, tag)).isEqualTo(TaskFunction.COMPLETE);
            assertThat(backlog).isNotDone();

            assertThat(server.cli.run("volume limit capped --bandwidth 0 --iops 100000"))
                    .containsPattern("IOPS cap +100000");
            backlog.join();
        }
        assertThat(server.cli.volume("capped").live()).as("the aborted write").isZero();
    }
}
