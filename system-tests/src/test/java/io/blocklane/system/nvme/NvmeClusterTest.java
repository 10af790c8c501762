package io.blocklane.system.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.export.ClusterListener;
import io.blocklane.system.Noise;
import io.blocklane.system.cluster.TestCluster;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** NVMe on a cluster of three nodes in this process. */
class NvmeClusterTest {
    private static final int BLOCK = RawNvmeHost.BLOCK;
    private static TestCluster cluster;

    @BeforeAll
    static void start(@TempDir Path folder) throws IOException {
        cluster = new TestCluster(folder);
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    /** Creates a volume, and returns its URI on each node once its lead has settled. */
    private static Map<String, String> serve(String volume) {
        cluster.cli().serve(volume, "--size 4M --replicas 3");
        cluster.awaitWhole();
        List<String> paths = await().atMost(TestCluster.PATIENCE)
                .until(() -> cluster.cli().export(volume).nvmePaths(), all -> all.size() == 3);
        return cluster.nodes().stream()
                .collect(Collectors.toMap(
                        node -> node,
                        node -> paths.stream()
                                .filter(uri -> uri.contains("/" + cluster.address(node) + ":"))
                                .findAny()
                                .orElseThrow()));
    }

    @Test
    void everyNodeShowsTheSameNamespaceUnderItsOwnControllerId() throws IOException {
        Map<String, String> uris = serve("same");
        Set<ByteBuffer> namespaces = new HashSet<>();
        Set<Integer> idRanges = new HashSet<>();
        for (String uri : uris.values()) {
            try (RawNvmeHost host = RawNvmeHost.enabled(uri);
                    RawNvmeHost discovery =
                            RawNvmeHost.discovering(uri, RawNvmeHost.NQN).enable(0)) {
                namespaces.add(host.identify(Identify.NAMESPACE, 1));
                idRanges.add((host.controllerId() - 1) / 1024);
                assertThat(LogPage.Discovery.RECORDS.get(discovery.log(LogPage.DISCOVERY, 0, 16)))
                        .isGreaterThanOrEqualTo(3);
            }
        }
        assertThat(namespaces).hasSize(1);
        assertThat(idRanges).hasSize(3);
    }

    @Test
    void aNewNamespaceComesWithAnAnaNotice() throws IOException {
        Map<String, String> uris = serve("first");
        cluster.cli().run("volume create second --size 1M --group-with first");
        cluster.awaitWhole();
        try (RawNvmeHost host = RawNvmeHost.enabled(uris.get(cluster.followerOf("first")))) {
            host.setFeature(Admin.Feature.EVENT_CONFIGURATION, -1);
            long changes = LogPage.Ana.CHANGE_COUNT.get(host.log(LogPage.ANA, 0, LogPage.Ana.HEADER_SIZE));
            cluster.cli().run("export create second --any-host --target first");
            int firstEvent = host.nextEvent();
            // A new queue waits until the controller has taken in the whole change. Merely waiting for the second event
            // would let a later change of leader pass for it.
            host.ioQueue(1);
            assertThat(LogPage.Ana.CHANGE_COUNT.get(host.log(LogPage.ANA, 0, LogPage.Ana.HEADER_SIZE)))
                    .isGreaterThan(changes);
            assertThat(List.of(firstEvent, host.nextEvent()))
                    .containsExactlyInAnyOrder(LogPage.CHANGED_NAMESPACES, LogPage.ANA);
            assertThat(LogPage.Ana.GROUP_NAMESPACES.get(
                            host.log(LogPage.ANA, LogPage.Ana.HEADER_SIZE, LogPage.Ana.GROUP_SIZE)))
                    .isEqualTo(2);
        }
    }

    @Test
    void aStandbyPathTakesOverAtOnceAndKeepsTheReservation() throws IOException {
        Map<String, String> uris = serve("moving");
        String leader = cluster.leaderOf("moving");
        List<String> followers =
                cluster.nodes().stream().filter(node -> !node.equals(leader)).toList();
        try (Mount stranger = Mount.open(uris.get(leader));
                RawNvmeHost one = RawNvmeHost.enabled(uris.get(followers.get(0)));
                RawNvmeHost other = RawNvmeHost.enabled(uris.get(followers.get(1)))) {
            assertThat(List.of(one.anaState(), other.anaState())).containsOnly(LogPage.Ana.INACCESSIBLE);
            List<RawNvmeQueue> queues = List.of(one.ioQueue(1), other.ioQueue(1));
            queues.get(0).run(RawNvmeHost.range(Io.READ, 0, 1), BLOCK).expect(Status.ANA_INACCESSIBLE);
            RawNvmeHost.reserve(queues.get(0), Io.RESERVATION_REGISTER, Io.Reservation.REGISTER, 0, 0xA)
                    .expect(Status.SUCCESS);
            RawNvmeHost.reserve(queues.get(0), Io.RESERVATION_ACQUIRE, Io.Reservation.ACQUIRE, 0xA, 0)
                    .expect(Status.SUCCESS);
            cluster.stop(leader);
            try {
                int heir = await().atMost(TestCluster.PATIENCE)
                        .until(
                                () -> List.of(one.anaState(), other.anaState()).indexOf(LogPage.Ana.OPTIMIZED),
                                index -> index >= 0);
                queues.get(heir)
                        .run(RawNvmeHost.range(Io.WRITE, 0, 1), Noise.bytes(1, BLOCK))
                        .expect(Status.SUCCESS);
                assertThat(Noise.read(stranger, 0, BLOCK)).isEqualTo(Noise.bytes(1, BLOCK));
                assertThatThrownBy(() -> stranger.write(0, ByteBuffer.allocate(BLOCK)))
                        .hasMessageContaining("reservation conflict");
            } finally {
                cluster.start(leader);
                cluster.awaitWhole();
            }
        }
    }

    @Test
    void aWriteThatWasDelayedOnItsWayToALeaderDoesNotLandWhenThatNodeLeadsAgain() throws IOException {
        Map<String, String> uris = serve("delayed");
        String leader = cluster.leaderOf("delayed");
        try (RawNvmeHost host = RawNvmeHost.enabled(uris.get(leader))) {
            assertThat(host.anaState()).isEqualTo(LogPage.Ana.OPTIMIZED);
            RawNvmeQueue io = host.ioQueue(1);
            byte[] delayed = io.capsule(RawNvmeHost.range(Io.WRITE, 0, 1), Noise.bytes(2, BLOCK));
            // This is what the node does when it is about to lead again, even if it never saw another node lead.
            new ClusterListener(cluster.storageOf(leader).exports())
                    .takeOver(cluster.cli().volume("delayed").group())
                    .join();
            assertThatThrownBy(() -> {
                        io.write(delayed);
                        io.answer();
                    })
                    .isInstanceOf(IOException.class);
        }
        try (Mount mount = Mount.open(uris.get(leader))) {
            assertThat(Noise.read(mount, 0, BLOCK)).containsOnly(0);
        }
    }
}
