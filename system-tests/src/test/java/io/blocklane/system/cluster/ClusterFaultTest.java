package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.GROUP;
import static io.blocklane.system.cluster.ProcessCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.api.ClusterView.GroupState;
import io.blocklane.internal.api.ClusterView.MemberState;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.system.Background;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import io.blocklane.system.disk.FaultyDisk;
import io.blocklane.system.disk.FaultyDisk.Fault;
import io.blocklane.system.disk.FaultyDisk.Part;
import java.io.IOException;
import java.io.Reader;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Exact sequences of faults beneath the Raft logs of real processes. A failure leaves the nodes' folders and logs. */
class ClusterFaultTest extends ThreeProcesses {

    /** Ratis's record of the node's term and vote. */
    private Properties vote(String node) throws IOException {
        try (Stream<Path> files = Files.walk(cluster.dataOf(node).resolve("groups/" + GROUP + "/log"));
                Reader text = Files.newBufferedReader(files.filter(file -> file.endsWith("raft-meta"))
                        .findAny()
                        .orElseThrow())) {
            Properties vote = new Properties();
            vote.load(text);
            return vote;
        }
    }

    private long term(String node) throws IOException {
        return Long.parseLong(vote(node).getProperty("term"));
    }

    @Test
    void aSlowFollowerDoesNotApplyAnEntryThatWasNeverCommitted() throws IOException {
        cluster.kill(third);
        try (Fault slowSync = cluster.disk(follower).hangSyncs(LOG)) {
            try (Fault neverStored = cluster.disk(leader).hangWrites(LOG);
                    Mount mount = mount(Duration.ofSeconds(3))) {
                CompletableFuture<Void> write = Background.start(() -> mount.write(0, ByteBuffer.wrap(NEW)));
                neverStored.awaitHit();
                slowSync.awaitHit();
                cluster.kill(leader);
                // A host that sent the write again would hide the difference.
                assertThatThrownBy(write::join).isInstanceOf(CompletionException.class);
            }
            // Its log is the longest, so it would win the election.
            cluster.freeze(follower);
            cluster.start(List.of(leader, third));
            try (Mount others = mountWithout(follower)) {
                assertThat(Noise.read(others, 0, LENGTH)).isEqualTo(OLD);
            }
            cluster.thaw(follower);
            write(LENGTH, OLD);
        }
        write(2L * LENGTH, OLD);

        cluster.assertReplicasAreIdentical();
        assertThat(cluster.log(follower)).doesNotContain(ProcessCluster.DIVERGED);
    }

    @Test
    void aNodeWhoseLogHangsDoesNotBlockTheGroupAndIsReported() throws IOException {
        try (Fault first = cluster.disk(follower).hangSyncs(LOG);
                Fault second = cluster.disk(third).hangSyncs(LOG)) {
            // Whichever of the two wins has a log that hangs. The other two nodes are sound from then on.
            cluster.freeze(leader);
            patiently("an election").until(() -> first.hits() + second.hits() > 0);
            String winner = vote(follower).getProperty("votedFor");
            String loser = winner.equals(follower) ? third : follower;
            (winner.equals(follower) ? second : first).close();
            cluster.thaw(leader);

            write(0, NEW);
            patiently("a report of the hung log").untilAsserted(() -> {
                assertThat(cluster.member(winner, loser).works()).isFalse();
                assertThat(cluster.view(loser).groups().get(GROUP).state()).isEqualTo(GroupState.DEGRADED);
            });
        }
        cluster.awaitWhole();
        assertThat(read()).isEqualTo(NEW);
    }

    @Test
    void aFailedLogSyncIsLoggedAndNotForgotten() throws IOException {
        try (Fault failure = cluster.disk(follower).failNextSync(LOG)) {
            write(0, NEW);
            failure.awaitHit();
        }
        patiently("a report of the fault")
                .until(() -> cluster.member(follower, leader).state() == MemberState.FAULTED);
        // This is twice the time after which a replica is opened again for other faults.
        await("a fault that lasts")
                .during(Duration.ofSeconds(6))
                .atMost(Duration.ofSeconds(15))
                .until(() -> cluster.member(follower, follower).state() == MemberState.FAULTED);
        assertThat(cluster.log(follower)).contains("Input/output error");
    }

    /** The restarted node finds the entry in the page cache, and must not take that for having it on disk. */
    @Test
    void anEntryWhoseSyncFailedIsNotAcknowledgedFromThePageCache() throws IOException {
        cluster.kill(third);
        CompletableFuture<Void> write;
        try (Fault failure = cluster.disk(follower).failNextSync(LOG)) {
            write = Background.start(() -> write(0, NEW));
            failure.awaitHit();
        }
        cluster.kill(follower);
        cluster.start(follower);
        write.join();

        cluster.kill(List.of(leader, follower));
        cluster.disk(follower).dropUnsynced();
        cluster.start(List.of(follower, third));
        assertThat(read()).isEqualTo(NEW);
    }

    @Test
    void aVoteSurvivesLossOfPower() throws IOException {
        long before = term(follower);
        // A sync of the new term's log would take the vote to the disk by chance.
        try (Fault first = cluster.disk(follower).hangSyncs(LOG);
                Fault second = cluster.disk(third).hangSyncs(LOG)) {
            cluster.kill(leader);
            patiently("an election, which takes both votes").until(() -> first.hits() + second.hits() > 0);
            cluster.kill(List.of(follower, third));
        }
        for (String voter : List.of(follower, third)) {
            cluster.disk(voter).dropUnsynced();
            // Alone, it cannot reach a later term: it can only remember one.
            cluster.start(voter);
            await().atMost(Duration.ofSeconds(10))
                    .untilAsserted(() ->
                            assertThat(term(voter)).as("the term of %s", voter).isGreaterThan(before));
            cluster.kill(voter);
        }
    }

    @Test
    void ratisReportsItsErrorsInTheLog() throws IOException {
        try (Fault failure = cluster.disk(follower).failWrites(LOG)) {
            write(0, NEW);
            failure.awaitHit();
            await().atMost(DEADLINE)
                    .untilAsserted(() -> assertThat(cluster.log(follower)).containsPattern("ERROR.*SegmentedRaftLog"));
        }
    }

    @Test
    void metricsDoNotWaitForAFrozenNode() throws IOException {
        // A node that waited for the frozen ones would wait longer than this, in which Prometheus gives up.
        Duration scrapeTimeout = Duration.ofSeconds(5);
        for (String frozen : List.of(leader, third)) {
            cluster.freeze(frozen);
            HttpResponse<String> metrics = cluster.send(follower, "GET", "/metrics", "", scrapeTimeout);
            assertThat(metrics.statusCode()).isEqualTo(200);
            assertThat(metrics.body()).contains("blocklane_cluster_node_up");
        }
    }

    @Test
    void aLeaderThatWasFrozenDoesNotServeOldData() throws IOException {
        String uri = uris.stream()
                .filter(path -> path.startsWith("iscsi://" + cluster.address(leader) + ":"))
                .findAny()
                .orElseThrow();
        try (RawIscsiInitiator host = new RawIscsiInitiator(null, uri, "reader").login()) {
            patiently("a read from the leader").until(() -> host.read(0, LENGTH).status() == ScsiStatus.GOOD);
            cluster.freeze(leader);
            try (Mount others = mountWithout(leader)) {
                Noise.write(others, 0, NEW);
            }
            // The read waits in the leader's socket, and so is the first thing that it meets.
            host.start(Cdb.of(Opcode.READ_16).withLba(0).withCount(LENGTH / 512), Direction.IN, new byte[LENGTH]);
            cluster.thaw(leader);
            assertThat(host.finish().status()).isNotEqualTo(ScsiStatus.GOOD);
        }
    }

    @Test
    void aReplicaThatFailsWhileItIsLeavingItsGroupComesBack() throws IOException {
        String journal = Part.JOURNAL.ofGroup(GROUP);
        try (Fault stuck = cluster.disk(follower).hangWrites(journal)) {
            write(0, NEW);
            stuck.awaitHit();
            write(LENGTH, Noise.bytes(3, 4 * LENGTH));
            // The disk's watchdog and the stall detector wait equally long, so either may take the replica out.
            patiently("the replica's leaving")
                    .untilAsserted(() -> assertThat(cluster.log(follower))
                            .containsAnyOf("its disk has not finished a write", "it has stood still at entry"));
            try (Fault full = cluster.disk(follower).fill(FaultyDisk.EVERYTHING)) {
                stuck.close();
                full.awaitHit();
            }
        }
        cluster.assertReplicasAreIdentical();
    }
}
