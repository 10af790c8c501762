package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.IoBuffer;
import io.blocklane.client.IoQueue;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Mounts;
import io.blocklane.client.ScsiException;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.srp.SrpLogin;
import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.system.nvme.TestKeys;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Java client against Blocklane, with RDMA on the in-memory fabric. */
class MountTest {
    private static TestServer server;
    private static Api.ExportView export;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        server = new TestServer(directory);
        export = server.cli.serve("disk", "--size 64M");
    }

    @AfterAll
    static void stop() throws IOException {
        server.close();
    }

    abstract static class OverTransport extends MountContract {
        @Override
        protected String uri() {
            return export.uris()
                    .get(getClass().getSimpleName().toLowerCase(Locale.ROOT).replace("nvme", "nvme-"));
        }

        @Override
        protected Mount open(String uri) throws IOException {
            return server.mount(uri, options());
        }
    }

    @Nested
    class Srp extends OverTransport {}

    @Nested
    class Iser extends OverTransport {}

    @Nested
    class Iscsi extends OverTransport {}

    @Nested
    class NvmeTcp extends OverTransport {}

    @Nested
    class NvmeRdma extends OverTransport {}

    @Nested
    class NvmeTcpWithDigestsAndMutualKeys extends MountContract {
        @BeforeAll
        void createHost() {
            server.cli.run("host create keyed --nqn nqn.2026-12.test:keyed "
                    + TestKeys.option(server.cli, TestKeys.HOST, TestKeys.CONTROLLER));
        }

        @Override
        protected String uri() {
            return export.uris().get("nvme-tcp");
        }

        @Override
        protected MountOptions options() {
            return MountOptions.defaults()
                    .withInitiatorName("nqn.2026-12.test:keyed")
                    .withMutualDhchap(TestKeys.HOST, TestKeys.CONTROLLER)
                    .withDigests(true);
        }
    }

    @Nested
    class IscsiWithDigestsAndMutualChap extends MountContract {
        @BeforeAll
        void createHost() {
            server.cli.run("host create strict --iqn iqn.2026-12.test:strict "
                    + server.cli.chapFile(
                            "user=a\nsecret=initiator-secret\nmutual-user=b\nmutual-secret=target-secret"));
        }

        @Override
        protected String uri() {
            return export.uris().get("iscsi");
        }

        @Override
        protected MountOptions options() {
            return MountOptions.defaults()
                    .withInitiatorName("iqn.2026-12.test:strict")
                    .withMutualChap("a", "initiator-secret", "b", "target-secret")
                    .withDigests(true);
        }
    }

    private static Mount open(String uri) throws IOException {
        return server.mount(uri, MountOptions.defaults());
    }

    @ParameterizedTest
    @ValueSource(strings = {"iscsi", "iser"})
    void discoveryListsEveryLunThatTheHostMayUse(String scheme) throws IOException {
        server.cli.run("volume create second --size 1M");
        server.cli.run("export create second --any-host --target disk --lun 7");
        String first = export.uris().get(scheme);
        assertThat(Mounts.discover(scheme + "://" + URI.create(first).getAuthority(), server.fabric))
                .contains(first, first.replaceAll("0$", "7"));
    }

    @Test
    void aQueueBelongsToItsThreadAndABufferToOneRequest() throws IOException {
        try (Mount mount = open(export.uris().get("iscsi"));
                IoQueue<String> queue = mount.openQueue();
                IoBuffer buffer = mount.allocate(512)) {
            queue.read(0, buffer, "first");
            assertThatThrownBy(() -> queue.read(512, buffer, "second"))
                    .hasMessageContaining("in use by another request");
            assertThatThrownBy(() -> CompletableFuture.runAsync(queue::submit).join())
                    .hasMessageContaining("belongs to the thread");
            assertThat(queue.reap(1)).containsExactly(new IoQueue.Completion<>("first", null));
        }
    }

    @Test
    void aChannelsPartialWriteUndoesNoOthersWholeOne() throws IOException {
        try (Mount mount = open(export.uris().get("iscsi"))) {
            for (int round = 0; round < 100; round++) {
                byte[] whole = Noise.bytes(round, 512);
                Background.joinAll(Stream.of(
                        Background.start(() -> mount.channel().position(511).write(ByteBuffer.allocate(1))),
                        Background.start(() -> mount.channel().write(ByteBuffer.wrap(whole)))));
                assertThat(Noise.read(mount, 0, 512)).startsWith(Arrays.copyOf(whole, 511));
            }
        }
    }

    @Test
    void aRefusalCarriesItsSenseInWords() throws IOException {
        server.cli.serve("frozen", "--size 1M");
        server.cli.run("export create frozen --any-host --read-only");
        try (Mount mount = open(server.cli.export("frozen").uris().get("iscsi"))) {
            assertThat(mount.isReadOnly()).isTrue();
            assertThatThrownBy(() -> mount.write(0, ByteBuffer.allocate(512)))
                    .isInstanceOf(ScsiException.class)
                    .hasMessageContaining("data protect: write protected (07/27/00)");
        }
    }

    @Test
    void aDeletedExportFailsTheMountAndFurtherLogins() throws IOException {
        String gone = server.cli.serve("gone", "--size 1M").uris().get("srp");
        try (Mount mount = open(gone)) {
            server.cli.run("export delete gone");

            assertThatThrownBy(() -> Noise.read(mount.withDeadline(Duration.ofSeconds(1)), 0, 512))
                    .hasCauseInstanceOf(IOException.class);
            assertThatThrownBy(() -> open(gone)).hasMessageContaining("no such target");
        }
    }

    @Test
    void aSilentTargetTimesOutAndItsBufferIsHeldUntilThen() throws IOException {
        Queue<Endpoint> accepted = new ConcurrentLinkedQueue<>();
        Fabric.Acceptor withoutCredits = (endpoint, request) -> {
            try {
                accepted.add(endpoint);
                endpoint.createQueuePair(1, 1);
                endpoint.accept(new SrpLogin.Response(0, 0, 512, 512, 0, false).encode());
            } catch (RdmaException e) {
                throw new UncheckedIOException(e);
            }
        };
        try (Fabric.Listener silent =
                server.fabric.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), withoutCredits)) {
            MountOptions impatient = MountOptions.defaults().withRailTimeout(Duration.ofMillis(200));

            assertThatThrownBy(() -> Mounts.open(
                            "srp://" + Addresses.format(silent.address()) + "/iqn.x/0", impatient, server.fabric))
                    .hasMessageContaining("did not answer within 200 ms");
            assertThat(accepted.remove().ended()).isDone();
        }
    }
}
