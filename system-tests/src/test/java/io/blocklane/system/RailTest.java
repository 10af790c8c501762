package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.DeadlineException;
import io.blocklane.client.IoBuffer;
import io.blocklane.client.IoQueue;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Reservations;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.internal.verbs.MemoryFabric;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Several rails, and none, with RDMA on the in-memory fabric. */
class RailTest extends RailContract {
    private static final Reservations.Type SHARED = Reservations.Type.WRITE_EXCLUSIVE_REGISTRANTS_ONLY;

    @Override
    protected void cut(String rdmaUri) {
        ((MemoryFabric) server.fabric).cut(URI.create(rdmaUri).getPort());
    }

    @Override
    protected void mend(String rdmaUri) {
        ((MemoryFabric) server.fabric).mend(URI.create(rdmaUri).getPort());
    }

    @Override
    protected Duration railTimeout() {
        return Duration.ofSeconds(3);
    }

    private Mount mount(String... rails) throws IOException {
        return server.mount(List.of(rails), MountOptions.defaults());
    }

    @Test
    void urisOfDifferentVolumesAreRefused() {
        String twin = server.cli.serve("twin", "--size 64M").uris().get("srp");

        assertThatThrownBy(() -> mount(uri, twin)).hasMessageContaining("different volumes");
    }

    @Test
    void aRailThatIsDownAtFirstJoinsLater() throws IOException {
        try (TcpProxy proxy = new TcpProxy(uri)) {
            proxy.cut();
            try (Mount mount = mount(proxy.uri, uri)) {
                assertThat(mount.rails().get(0).isUp()).isFalse();
                proxy.mend();
                await().until(() -> mount.rails().get(0).isUp());
            }
        }
    }

    @Test
    void withEveryRailDownARequestWaitsUntilItsDeadline() throws IOException {
        byte[] data = Noise.bytes(1, 4096);
        try (TcpProxy proxy = new TcpProxy(uri);
                Mount mount = mount(proxy.uri)) {
            proxy.cut();
            CompletableFuture<Void> patient = mount.writeAsync(0, ByteBuffer.wrap(data));

            assertThatThrownBy(() -> mount.withDeadline(Duration.ofMillis(300)).read(0, ByteBuffer.allocate(512)))
                    .isInstanceOf(DeadlineException.class)
                    .hasMessageContaining(proxy.uri + " is down");
            assertThat(patient).isNotDone();

            proxy.mend();
            patient.join();
            assertThat(Noise.read(mount, 0, data.length)).isEqualTo(data);
        }
    }

    @Test
    void aWriteThatAClosedMountCouldNotStopDoesNotLandOverTheNextMounts() throws IOException {
        byte[] fresh = Noise.bytes(1, 4096);
        try (TcpProxy proxy = new TcpProxy(uri)) {
            Mount first = server.mount(proxy.uri, MountOptions.defaults().withRailTimeout(Duration.ofSeconds(2)));
            proxy.hold();
            assertThatThrownBy(() -> first.withDeadline(Duration.ofMillis(300)).write(0, ByteBuffer.allocate(4096)))
                    .isInstanceOf(DeadlineException.class);
            assertThatThrownBy(first::close).hasMessageContaining("may still land");
            try (Mount second = mount(uri)) {
                Noise.write(second, 0, fresh);
                proxy.release();
                await().until(() -> server.connections() == 1);
                assertThat(Noise.read(second, 0, 4096)).isEqualTo(fresh);
            }
        }
    }

    @Test
    void aRailThatRefusedOneQueueIsUpWhileItServesAnother() throws IOException {
        try (TcpProxy proxy = new TcpProxy(uri);
                Mount mount = mount(proxy.uri, uri)) {
            proxy.refuse();
            mount.openQueue().close();
            await().until(() -> {
                Noise.read(mount, 0, 4 << 20);
                return mount.rails().get(0).isUp();
            });
        }
    }

    @Test
    void aQueueThatIsPolledSeldomStillMeetsItsDeadline() throws IOException {
        try (TcpProxy proxy = new TcpProxy(uri);
                Mount mount = mount(proxy.uri);
                IoQueue<String> queue =
                        mount.withDeadline(Duration.ofMillis(300)).openQueue()) {
            proxy.hold();
            await().pollInSameThread().pollInterval(Duration.ofMillis(50)).until(() -> {
                queue.read(0, mount.allocate(512), "a read");
                return !queue.reap(0).isEmpty();
            });
            queue.reap(queue.pending());
        }
    }

    @Test
    void closedQueuesLeaveNoKeysBehind() throws IOException {
        String disk = server.cli.serve("keys", "--size 1M").uris().get("iscsi");
        try (Mount mount = mount(disk, disk);
                IoBuffer buffer = mount.allocate(512)) {
            mount.reservations().register(7);
            for (int i = 0; i < 10; i++) {
                try (IoQueue<String> queue = mount.openQueue()) {
                    queue.read(0, buffer, "a read");
                }
            }
            await().untilAsserted(() ->
                    assertThat(mount.reservations().state().keys()).hasSize(2));
        }
    }

    @Test
    void compareAndWriteIsNeverSentAgain() throws IOException {
        try (TcpProxy proxy = new TcpProxy(uri);
                Mount mount = mount(proxy.uri)) {
            mount.write(0, ByteBuffer.allocate(512));
            proxy.hold();
            CompletableFuture<Boolean> swap =
                    mount.compareAndWriteAsync(0, ByteBuffer.allocate(512), ByteBuffer.wrap(Noise.bytes(1, 512)));
            await().until(() -> proxy.heldBytes() > 1024);

            proxy.cut();
            proxy.mend();

            assertThatThrownBy(swap::join).hasCauseInstanceOf(UnknownOutcomeException.class);
            assertThat(Noise.read(mount, 0, 512)).containsOnly(0);
        }
    }

    @Test
    void aKeyIsOnEveryPathAndAPreemptedHostStaysFencedOff() throws IOException {
        Map<String, String> shared = server.cli.serve("shared", "--size 64M").uris();
        try (Mount host = mount(shared.get("srp"), shared.get("iscsi"));
                Mount rival = mount(shared.get("iser"));
                IoBuffer data = host.allocate(4 << 20)) {
            host.reservations().register(0xA);
            host.reservations().reserve(SHARED);
            assertThat(rival.reservations().state().keys()).containsExactly(0xAL, 0xAL);
            try (IoQueue<String> queue = host.openQueue()) {
                queue.write(0, data, "through paths that came later");
                queue.reap(1).get(0).orThrow();
            }

            rival.reservations().register(0xB);
            rival.reservations().preempt(0xA, SHARED);

            assertThatThrownBy(() -> host.write(0, data)).hasMessageContaining("reservation conflict");
            try (IoQueue<String> queue = host.openQueue()) {
                queue.write(0, data, "through new paths");
                assertThat(queue.reap(1).get(0).failure()).hasMessageContaining("reservation conflict");
            }
            assertThat(rival.reservations().state().keys()).containsExactly(0xBL);
        }
    }

    @Test
    void aMountOutlastsARestartOfTheServer(@TempDir Path directory) throws IOException {
        byte[] data = Noise.bytes(1, 1 << 20);
        try (TestServer other = new TestServer(directory)) {
            Map<String, String> rails = other.cli.serve("disk", "--size 8M").uris();
            try (Mount mount = other.mount(List.of(rails.get("srp"), rails.get("iscsi")), MountOptions.defaults())) {
                CompletableFuture<Void> write = mount.writeAsync(0, ByteBuffer.wrap(data));
                other.restart();
                write.join();

                assertThat(Noise.read(mount, 0, data.length)).isEqualTo(data);
            }
        }
    }
}
