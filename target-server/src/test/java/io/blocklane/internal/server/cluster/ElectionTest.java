package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Replication.Role;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;
import org.junit.jupiter.api.Test;

/** Who may lead a group, and from when. */
class ElectionTest extends SimulatedClusterFixture {
    @Test
    void onlyTheLeaderServes() {
        assertThat(cluster.attempt(leader, "disk", Op.READ)).isEqualTo(Status.OK);
        assertThat(cluster.roleOf(follower, "disk")).isEqualTo(Role.STANDBY);
        assertThat(cluster.attempt(follower, "disk", Op.READ)).isEqualTo(Status.NOT_LEADER);
        assertThat(cluster.attempt(follower, "disk", Op.WRITE)).isEqualTo(Status.NOT_LEADER);
    }

    @Test
    void aSuccessorHasEveryAcknowledgedWrite() throws IOException {
        cluster.write("disk", 0, NEW);
        cluster.stopAbruptly(List.of(leader));
        assertThat(firstBlock()).isEqualTo(NEW);
    }

    @Test
    void aFrozenLeaderDoesNotServeOldData() throws IOException {
        assertThat(firstBlock()).isEqualTo(OLD);
        cluster.setFrozen(leader, true);
        cluster.write("disk", 0, NEW);
        cluster.setFrozen(leader, false);

        assertThat(cluster.roleOf(leader, "disk")).as("what it believes").isEqualTo(Role.LEADER);
        assertThat(cluster.attempt(leader, "disk", Op.READ)).isIn(Status.IN_DOUBT, Status.NOT_LEADER);
    }

    @Test
    void aSuccessorWaitsUntilTheOldLeadersLeaseHasExpired() throws IOException {
        cluster.write("disk", 0, NEW);
        // Raft can elect a successor at once. The old leader has not noticed, and its lease is fresh.
        assertThat(memberOn(leader).transferLeadership(follower, Duration.ZERO)).isCompleted();
        cluster.setFrozen(leader, true);
        cluster.advanceUntil("a successor", () -> cluster.roleOf(follower, "disk") == Role.LEADER);
        cluster.setFrozen(leader, false);

        assertThat(cluster.attempt(leader, "disk", Op.READ)).isIn(Status.IN_DOUBT, Status.NOT_LEADER);
    }

    @Test
    void aSuccessorThatCannotEndItsHostsOldCommandsDoesNotServe() throws IOException {
        for (String node : List.of(follower, third)) {
            cluster.simulated(node).oldCommandsEnded = CompletableFuture.failedFuture(new IOException("stuck"));
        }
        cluster.stopAbruptly(List.of(leader));
        cluster.clock.sleep(Duration.ofSeconds(5));
        assertThat(Stream.of(follower, third).map(node -> cluster.roleOf(node, "disk")))
                .doesNotContain(Role.LEADER);

        for (String node : List.of(follower, third)) {
            cluster.simulated(node).oldCommandsEnded = CompletableFuture.completedFuture(true);
        }
        assertThat(firstBlock()).isEqualTo(OLD);
    }

    @Test
    void aWriteOfAnIsolatedLeaderIsInDoubtAndDoesNotOutliveALaterOne() throws IOException {
        cluster.isolate(leader);
        assertThat(cluster.attempt(leader, "disk", Op.WRITE)).isEqualTo(Status.IN_DOUBT);
        cluster.write("disk", 0, NEW);
        cluster.healNetwork();

        cluster.assertReplicasAreEqual();
        assertThat(firstBlock()).isEqualTo(NEW);
    }

    @Test
    void withoutAQuorumAGroupFirstElectsAndThenSaysSo() throws IOException {
        cluster.stopAbruptly(List.of(leader, third));
        cluster.advanceUntil("an election", () -> cluster.roleOf(follower, "disk") == Role.ELECTING);
        assertThat(cluster.advanceUntil("the verdict", () -> cluster.roleOf(follower, "disk") == Role.NO_QUORUM))
                .isEqualTo(cluster.optionsOf(follower).patience());
        assertThat(cluster.volumeOn(follower, "disk").isReady()).isFalse();

        cluster.start(third);
        assertThat(firstBlock()).isEqualTo(OLD);
    }

    @Test
    void aLeaderThatStopsPassesTheLeadOnWithoutAWaitForItsLease() throws IOException {
        cluster.write("disk", 0, NEW);
        cluster.stop(leader);

        assertThat(awaitSuccessor()).isLessThanOrEqualTo(SteppedClock.TICK.multipliedBy(2));
        assertThat(firstBlock()).isEqualTo(NEW);
    }

    private Duration awaitSuccessor() {
        return cluster.advanceUntil(
                "a successor",
                () -> Stream.of(follower, third).anyMatch(node -> cluster.roleOf(node, "disk") == Role.LEADER));
    }

    @Test
    void aKilledLeaderIsReplacedBeforeTheTimeoutByTheFollowerWithTheLongestLog() throws IOException {
        memberOn(third).dropsEntries = true;
        cluster.write("disk", 0, NEW);
        cluster.kill(leader);
        memberOn(third).dropsEntries = false;

        assertThat(awaitSuccessor()).isLessThan(SimulatedCluster.ELECTION_TIMEOUT);
        assertThat(cluster.leaderOf("disk")).isEqualTo(follower);
    }

    @Test
    void aLeaderThatIsOnlySilentGetsTheWholeTimeoutAndItsLeaseAddsNothingToThat() throws IOException {
        cluster.write("disk", 0, NEW);
        cluster.setFrozen(leader, true);

        assertThat(awaitSuccessor())
                .isBetween(
                        SimulatedCluster.ELECTION_TIMEOUT,
                        SimulatedCluster.ELECTION_TIMEOUT.plus(SteppedClock.TICK.multipliedBy(3)));
    }

    @Test
    void aFollowerThatAFirewallKeepsFromTheLeaderCallsNoElection() {
        long term = memberOn(leader).term();
        cluster.cutLink(leader, third);
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT.multipliedBy(3));

        assertThat(memberOn(follower).term()).isEqualTo(term);
    }

    @Test
    void aPollDuringAStopDoesNotCancelTheHandover() throws IOException {
        Cluster stopping = cluster.node(leader);
        cluster.simulated(leader).afterClose = stopping::freshView;
        cluster.stop(leader);

        assertThat(awaitSuccessor()).isLessThanOrEqualTo(SteppedClock.TICK.multipliedBy(2));
    }

    @Test
    void anEarlierResignationDoesNotExcuseTheWaitForALaterLease() throws IOException {
        cluster.simulated(third).hosts.put(group, 1);
        cluster.advanceUntil("the move", () -> cluster.roleOf(third, "disk") == Role.LEADER);
        cluster.write("disk", 0, NEW);

        assertThat(memberOn(third).transferLeadership(follower, Duration.ZERO)).isCompleted();
        cluster.setFrozen(third, true);
        cluster.advanceUntil("a successor", () -> cluster.roleOf(follower, "disk") == Role.LEADER);
        cluster.setFrozen(third, false);

        assertThat(cluster.attempt(third, "disk", Op.READ)).isIn(Status.IN_DOUBT, Status.NOT_LEADER);
    }

    @Test
    void theLeadMovesToTheNodeThatHostsCanReachOnceThatHasLasted() {
        cluster.simulated(third).hosts.put(group, 1);
        assertThat(cluster.advanceUntil("the move", () -> cluster.roleOf(third, "disk") == Role.LEADER))
                .isGreaterThan(cluster.optionsOf(leader).patience());
    }

    @Test
    void aReplicaThatHasLostAnAcknowledgedEntryHelpsNobodyWithoutItToLead() throws IOException {
        cluster.stop(third);
        memberOn(follower).holdsBackApply = true;
        cluster.write("disk", 0, NEW);
        cluster.stopAbruptly(List.of(leader, follower));
        FileUtils.deleteFully(cluster.folderOf(follower, group).resolve("log"));
        cluster.start(follower);
        cluster.start(third);

        cluster.clock.sleep(Duration.ofMinutes(1));
        assertThat(cluster.view(third, group).state()).isEqualTo(ClusterView.GroupState.NO_QUORUM);
        assertThat(cluster.view(third, group, follower).fault()).contains("its log has lost the entries");

        cluster.start(leader);
        assertThat(firstBlock()).isEqualTo(NEW);
        cluster.assertReplicasAreEqual();
    }

    @Test
    void theWaitOfAnEarlierLeadershipDoesNotCountAsAStallOfTheNext() {
        ModelRaft.Member slow = memberOn(follower);
        Duration patience = cluster.optionsOf(follower).patience();
        long losesLeadAt = cluster.clock.after(SteppedClock.TICK.multipliedBy(10));
        AtomicBoolean hasLostLead = new AtomicBoolean();
        cluster.clock.onTick(() -> {
            if (cluster.clock.hasReached(losesLeadAt) && !hasLostLead.getAndSet(true)) {
                var unused = slow.transferLeadership(leader, patience);
            }
        });
        slow.answerDelay = patience;
        var unused = memberOn(leader).transferLeadership(follower, patience);
        cluster.clock.sleep(patience.multipliedBy(2));
        assertThat(slow.answersGivenUp).isOne();

        slow.answerDelay = SteppedClock.TICK.multipliedBy(4);
        unused = memberOn(cluster.leaderOf("disk")).transferLeadership(follower, patience);
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT.multipliedBy(2));
        assertThat(slow.answersGivenUp).isOne();
        assertThat(cluster.roleOf(follower, "disk")).isEqualTo(Replication.Role.LEADER);
    }

    @Test
    void aLeaderWhoseLogHangsStepsBack() throws IOException {
        ModelRaft.Member stuck = memberOn(leader);
        stuck.syncHangs = true;
        assertThat(cluster.attempt(leader, "disk", Op.WRITE)).isEqualTo(Status.IN_DOUBT);

        cluster.advanceUntil("the watchdog", () -> stuck.fault() != null);
        assertThat(stuck.fault()).hasMessageContaining("has not synced the log");
        cluster.write("disk", 0, NEW);
        cluster.assertReplicasAreEqual();
    }

    /** Restarts do not help this replica, as when the catalog's drive is the one that hangs. */
    private void stopTheCatalogOn(String node) {
        assertThat(cluster.raft
                        .member(cluster.view(node, ClusterMap.CATALOG_GROUP).leader(), ClusterMap.CATALOG_GROUP)
                        .orElseThrow()
                        .transferLeadership(follower, Duration.ZERO))
                .isCompleted();
        cluster.awaitWhole();

        cluster.raft.onJoin =
                () -> cluster.raft.member(node, ClusterMap.CATALOG_GROUP).orElseThrow().dropsEntries = true;
        cluster.raft.onJoin.run();
    }

    @Test
    void aLeaderWhoseCatalogStandsStillDoesNotHoldUpChanges() throws IOException {
        stopTheCatalogOn(leader);

        cluster.node(third).catalog().apply(new VolumeChanges.Resize("disk", 16 * MIB, false));

        assertThat(cluster.volumeOn(cluster.leaderOf("disk"), "disk").spec().size())
                .isEqualTo(16 * MIB);
    }

    @Test
    void aLeaderWhoseCatalogStandsStillStaysIfHostsCanReachNoOther() throws IOException {
        cluster.simulated(leader).hosts.put(group, 1);
        stopTheCatalogOn(leader);
        cluster.node(third).catalog().apply(new ClusterChanges.Maintenance(follower, true));

        cluster.clock.sleep(Duration.ofSeconds(8));

        assertThat(cluster.leaderOf("disk")).isEqualTo(leader);
    }

    @Test
    void theLeadDoesNotReturnToANodeWhoseCatalogStandsStill() throws IOException {
        stopTheCatalogOn(leader);
        // This change concerns no group, so no group's log demands the new version of its leader.
        cluster.node(third).catalog().apply(new ClusterChanges.Maintenance(follower, true));

        // The change has waited 10 s for that node, and a resync ends the standstill after 20 s.
        cluster.clock.sleep(Duration.ofSeconds(8));

        assertThat(cluster.leaderOf("disk")).isNotEqualTo(leader);
    }
}
