package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.GROUP;
import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static io.blocklane.system.cluster.ProcessCluster.othersThan;
import static io.blocklane.system.cluster.ProcessCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Shell;
import io.blocklane.system.disk.FaultyDisk;
import io.blocklane.system.disk.FaultyDisk.Fault;
import io.blocklane.system.disk.FaultyDisk.Part;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Nodes whose files are damaged, and clusters that lose nodes for good. */
class ClusterRecoveryTest extends ThreeProcesses {
    private Cli cli(String node) {
        return new Cli(cluster.dataOf(node));
    }

    private Path replicaOf(String node) {
        return cluster.dataOf(node).resolve("groups/" + GROUP);
    }

    private static void rot(Path directory, String files, int offset) {
        Shell.run(
                "for file in \"$1\"/$2; do printf rot | dd of=\"$file\" bs=1 seek=$3 conv=notrunc,fsync; done",
                directory,
                files,
                offset);
    }

    private HttpResponse<String> health(String node) throws IOException {
        return cluster.send(node, "GET", "/health", "", DEADLINE);
    }

    @Test
    void twoNodesThatDiedInsideALogEntryComeBack() throws IOException {
        CompletableFuture<Void> write;
        try (Fault first = cluster.disk(follower).tearNextWrite(LOG, 1);
                Fault second = cluster.disk(third).tearNextWrite(LOG, 2)) {
            // The write also waits for two servers to start, which alone can take a whole deadline on a busy machine.
            write = Background.start(() -> write(0, NEW, DEADLINE.multipliedBy(3)));
            first.awaitHit();
            second.awaitHit();
        }
        cluster.kill(List.of(follower, third));
        cluster.start(List.of(follower, third));

        write.join();
        assertThat(read()).isEqualTo(NEW);
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void rotInTheMiddleOfALogIsRepaired() throws IOException {
        write(0, NEW);
        cluster.kill(follower);
        rot(replicaOf(follower), "log/*/current/log_inprogress*", LENGTH / 2);
        cluster.start(follower);

        write(LENGTH, NEW);
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void aFollowerThatLostItsJournalIsCopied() throws IOException {
        write(0, NEW);
        // This saves the replica's position, and leaves its blocks in the journal.
        cli(leader).run("volume create other --size 1M --group-with disk");
        cluster.awaitWhole();
        cluster.kill(follower);
        Shell.run("rm -r \"$1\"/journal", replicaOf(follower));
        cluster.start(follower);

        assertThat(read()).isEqualTo(NEW);
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void aReplicaWithOtherContentIsFoundOutAndRepaired() throws IOException {
        cluster.stop(List.of(follower));
        try (Store store = Store.open(
                replicaOf(follower),
                new StoreOptions(1 << 20, new BlockCache(1 << 20), false, 8 << 20, 1, Duration.ZERO))) {
            Volume volume =
                    store.find(Collections.min(store.replicaAccess().ids())).orElseThrow();
            new BlockingIo(volume, LENGTH).write(0, ByteBuffer.wrap(NEW));
        }
        cluster.start(follower);
        cluster.awaitWhole();
        cluster.call(leader, "POST", "/scrub", "{}", Object.class);

        patiently("a repair")
                .untilAsserted(
                        () -> assertThat(cluster.log(follower)).containsPattern(ProcessCluster.DIVERGED + ".*disk"));
        assertThat(read()).isEqualTo(OLD);
        cluster.assertReplicasAreIdentical();
    }

    /** Leaves the follower alone, and without the entries of one group that a snapshot made. */
    private void loseQuorumDuringASnapshot(int groupLeftBehind) throws IOException {
        try (Fault behind = cluster.disk(follower).hangWrites(Part.RAFT_LOG.ofGroup(groupLeftBehind))) {
            patiently("a snapshot").untilAsserted(() -> {
                // An attempt that has timed out during an election may have taken the name.
                cli(third).attempt("snapshot delete disk@late");
                cli(third).run("snapshot create disk@late");
            });
            behind.awaitHit();
            // The other group's entries reach the follower meanwhile.
            await().pollDelay(Duration.ofSeconds(2)).until(() -> true);
            cluster.kill(NODES);
        }
        cluster.start(follower);
        patiently("a forced removal")
                .untilAsserted(() -> cli(follower).run("cluster remove " + leader + " " + third + " --force"));
    }

    @Test
    void aRollbackToASnapshotThatWentWithTheRemovedNodesHarmsNothing() throws IOException {
        loseQuorumDuringASnapshot(GROUP);

        assertThat(cli(follower).attempt("snapshot rollback disk@late").status())
                .isNotZero();

        assertThat(read()).isEqualTo(OLD);
        write(0, NEW);
        patiently("a catalog without the snapshot")
                .until(() -> !cli(follower).run("snapshot list").contains("disk@late"));
    }

    @Test
    void aSnapshotThatTheSurvivingCatalogLacksIsListedAgain() throws IOException {
        loseQuorumDuringASnapshot(0);

        patiently("a catalog with the snapshot")
                .untilAsserted(
                        () -> assertThat(cli(follower).run("snapshot list")).contains("disk@recovered-"));
        cli(follower).run("snapshot create disk@next");
    }

    @Test
    void aFollowerThatLostEntriesWhichItHadAcknowledgedDoesNotStandStill() throws IOException {
        try (Fault lie = cluster.disk(follower).loseSyncs(FaultyDisk.EVERYTHING)) {
            write(0, NEW);
            lie.awaitHit();
            cluster.awaitWhole();
            cluster.kill(follower);
        }
        cluster.disk(follower).dropUnsynced();
        cluster.start(follower);

        cluster.assertReplicasAreIdentical();
    }

    @Test
    void aFollowerThatStandsStillIsNotOk() throws IOException {
        try (Fault stuck = cluster.disk(follower).hangWrites(LOG)) {
            write(0, NEW);
            stuck.awaitHit();
            await().atMost(DEADLINE)
                    .untilAsserted(() -> assertThat(health(leader).body()).contains("replica_missing"));
        }
        cluster.assertReplicasAreIdentical();
    }

    @Test
    void healthIsNeverOkWhileNodesDie() throws IOException {
        cluster.kill(follower);
        patiently("a degraded cluster").until(() -> health(third).body().contains("degraded"));
        cluster.kill(leader);

        for (long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(8); System.nanoTime() < end; ) {
            assertThat(health(third).body()).doesNotContain("\"ok\"");
        }
        patiently("a report of the lost quorum").until(() -> health(third).statusCode() == 503);
    }

    @Test
    void aDeadNodesOnlyCopyIsNamedAndStopsNothingElse() throws IOException {
        cli(leader).run("volume create solo --size 1M --replicas 1");
        String holder = cluster.awaitWhole().groups().stream()
                .filter(group -> group.volumes().contains("solo"))
                .findAny()
                .orElseThrow()
                .members()
                .get(0)
                .node();
        String healthy = othersThan(holder).get(0);
        String replace = "cluster replace " + holder + " n4=" + cluster.address("n4") + " --out="
                + cluster.dataOf(healthy).resolve("../..").normalize();
        cluster.kill(holder);

        await().atMost(DEADLINE).untilAsserted(() -> {
            assertThat(health(healthy).body()).contains("degraded", "no_quorum");
            assertThat(health(healthy).statusCode()).isEqualTo(200);
        });
        assertThat(cli(healthy).attempt(replace).output()).contains("solo");

        cli(healthy).run("volume delete solo --force");
        cli(healthy).run(replace);
    }

    @Test
    void aScrubReportsWhatItRepairedByName() throws IOException {
        cluster.stop(List.of(follower));
        rot(replicaOf(follower), "slots/0000", 100);
        cluster.start(follower);
        cluster.awaitWhole();

        JsonNode scrub = scrub(follower);

        assertThat(scrub.path("damaged_blocks").asLong()).isOne();
        assertThat(scrub.at("/repaired/0/volume").asText()).isEqualTo("disk");
        assertThat(cluster.log(follower)).contains("'disk'").doesNotContainPattern("volume \\d{6}");
    }

    @Test
    void aScrubRewritesABlockThatOnlyThePageCacheStillHasRight() throws IOException {
        cluster.awaitEqualDigests();
        try (FaultyDisk.Fault rot =
                cluster.disk(follower).rotBeneathThePageCache(FaultyDisk.Part.SLOTS.ofGroup(GROUP))) {
            assertThat(scrub(follower).path("repaired_blocks").asLong()).isPositive();
            assertThat(scrub(follower).path("damaged_blocks").asLong())
                    .as("after %s", rot)
                    .isZero();
        }
    }

    private JsonNode scrub(String node) throws IOException {
        cluster.call(node, "POST", "/scrub", "{}", Object.class);
        return patiently("the end of the scrub")
                .until(
                        () -> cluster.call(node, "GET", "/scrub", "", JsonNode.class),
                        view -> !view.path("state").asText().equals("running"));
    }
}
