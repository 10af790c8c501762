package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.AccessChanges;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Export.Grant;
import io.blocklane.internal.server.catalog.GroupMove.Phase;
import io.blocklane.internal.server.catalog.MoveRequest;
import io.blocklane.internal.server.catalog.ScratchChanges;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Moves "disk" to the group of "other", which another node leads. */
class GroupMoveTest extends SimulatedClusterFixture {
    /** Copying this much takes several turns at the cluster's rate. */
    private static final int BULK = 4 * MIB;

    private int otherGroup;

    @BeforeEach
    void addOtherGroup() throws IOException {
        otherGroup = cluster.createVolume("other", MIB, 3);
        cluster.advanceUntil("another leader", () -> !cluster.leaderOf("other").equals(cluster.leaderOf("disk")));
        cluster.awaitWhole();
        leader = cluster.leaderOf("disk");
        assertThat(otherGroup).isNotEqualTo(group);
    }

    private void writeBulk() throws IOException {
        for (int offset = MIB; offset < MIB + BULK; offset += MIB) {
            cluster.write("disk", offset, SimulatedCluster.noise(offset, MIB));
        }
    }

    private void createBeside(String partner, String name, long size) throws IOException {
        cluster.apply(new VolumeChanges.Create(
                name,
                Catalog.newWwid(),
                size,
                512,
                false,
                null,
                cluster.anyNode().catalog().placement(null, partner, null)));
    }

    private void assertBulkIsIn(String volume) throws IOException {
        for (int offset = MIB; offset < MIB + BULK; offset += MIB) {
            assertThat(cluster.read(volume, offset, MIB)).isEqualTo(SimulatedCluster.noise(offset, MIB));
        }
    }

    private void startMove(String volume, String partner) throws IOException {
        cluster.anyNode().moves().start(volume, new MoveRequest.GroupWith(partner), null, false);
    }

    private void awaitEnd() {
        cluster.advanceUntil(
                "the end of the move",
                () -> cluster.reachableNodes().stream()
                        .map(node -> cluster.node(node).catalog().state().header())
                        .allMatch(header ->
                                header.moves().isEmpty() && header.unfinished().isEmpty()));
    }

    private void move(String volume, String partner) throws IOException {
        startMove(volume, partner);
        awaitEnd();
        assertThat(groupOf(volume)).isEqualTo(groupOf(partner));
    }

    private void awaitPartOfTheBulk() {
        cluster.advanceUntil(
                "a part of the copy",
                () -> view().map(Api.MoveView::progress)
                        .filter(progress -> progress.bytes() > 0)
                        .isPresent());
    }

    private Optional<Api.MoveView> view() {
        return cluster.anyNode()
                .moves()
                .view(cluster.catalog(), cluster.catalog().volume("disk"));
    }

    private int groupOf(String volume) {
        return cluster.catalog().volume(volume).group();
    }

    private void onceIn(Phase phase, Runnable action) {
        cluster.once(
                state -> state.header().moves().stream()
                        .anyMatch(move -> move.phase() == phase && !move.heads().isEmpty()),
                action);
    }

    /** On one node, once its replicas have reclaimed what was deleted. */
    private void assertDataTakesLessThan(long bytes) {
        await().untilAsserted(() -> {
            cluster.clock.sleep(Duration.ofSeconds(1));
            assertThat(cluster.anyNode().volumes().space().used()).isLessThan(bytes);
        });
    }

    @Test
    void aVolumeKeepsItsSnapshotsClonesSharingAndReservationsWhileAHostWrites() throws IOException {
        writeBulk();
        cluster.snapshot("disk@first");
        cluster.clone("clone", "disk@first");
        cluster.write("clone", 0, NEW);
        cluster.snapshot("clone@own");
        cluster.discard("disk", 0, BLOCK);
        cluster.apply(new VolumeChanges.Resize("disk", 16 * MIB, false));
        cluster.write("disk", 15 * MIB, NEW);
        cluster.snapshot("disk@second");
        assertThat(cluster.volumeOn(leader, "disk").replication().replaceReservationRecord("", "held"))
                .isTrue();
        String wwid = cluster.catalog().volume("disk").wwid();
        SimulatedHost host = new SimulatedHost(cluster, "disk");

        move("disk", "other");

        host.stopAndVerify();
        assertThat(host.longestPause()).isLessThan(Duration.ofSeconds(1));
        for (String name : List.of("disk", "disk@first", "disk@second", "clone", "clone@own")) {
            assertThat(groupOf(name)).isEqualTo(otherGroup);
            assertBulkIsIn(name);
        }
        assertThat(cluster.read("disk@first", 0, BLOCK)).isEqualTo(OLD);
        assertThat(cluster.read("disk@second", 0, BLOCK)).containsOnly(0);
        assertThat(cluster.read("clone", 0, BLOCK)).isEqualTo(NEW);
        assertThat(cluster.read("disk", 15 * MIB, BLOCK)).isEqualTo(NEW);
        assertThat(cluster.catalog().volume("disk").wwid()).isEqualTo(wwid);
        assertThat(cluster.volumeOn(cluster.leaderOf("disk"), "disk")
                        .replication()
                        .reservationRecord())
                .isEqualTo("held");
        assertDataTakesLessThan(BULK + MIB);
        cluster.assertReplicasAreEqual();
    }

    @Test
    void aMoveEndsAlthoughTheStartOfEachRoundTakesLongerThanATurn() throws IOException {
        Catalog catalog = cluster.node(cluster.leaderOf("other")).catalog();
        Set<Map<Long, Long>> delayed = new HashSet<>();
        catalog.onChange(() -> {
            if (catalog.state().header().moves().stream()
                    .anyMatch(move ->
                            move.phase() == Phase.COPYING && !move.heads().isEmpty() && delayed.add(move.heads()))) {
                cluster.clock.sleep(Duration.ofMillis(2100));
            }
        });

        move("disk", "other");

        assertThat(delayed).hasSizeBetween(2, 4);
        assertThat(firstBlock()).isEqualTo(OLD);
    }

    @Test
    void aHostWhoseWriteComesInTheLastRoundIsMadeToWait() throws IOException {
        SimulatedHost host = new SimulatedHost(cluster, "disk");
        // The host has half a second between the last heads and the switch.
        cluster.once(
                state -> state.header().unfinished().isEmpty()
                        && state.header().moves().stream().anyMatch(move -> move.phase() == Phase.FROZEN),
                () -> cluster.clock.newThreads().serial().execute(() -> cluster.clock.sleep(Duration.ofMillis(500))));

        move("disk", "other");

        host.stopAndVerify();
        assertThat(host.longestPause()).isGreaterThanOrEqualTo(Duration.ofMillis(500));
    }

    @Test
    void aCloneLeavesWithoutItsOriginAndReturns() throws IOException {
        cluster.snapshot("disk@base");
        cluster.clone("clone", "disk@base");
        cluster.write("clone", BLOCK, NEW);

        for (String partner : List.of("other", "disk", "other")) {
            move("clone", partner);

            assertThat(groupOf("disk")).isEqualTo(group);
            assertThat(cluster.read("clone", 0, 2 * BLOCK)).startsWith(OLD).endsWith(NEW);
        }
        cluster.assertReplicasAreEqual();
    }

    @Test
    void theVolumesOfOneTargetMoveTogether() throws IOException {
        createBeside("disk", "mate", MIB);
        for (String volume : List.of("disk", "mate")) {
            cluster.apply(new AccessChanges.AddGrant(volume, new Grant(null, false), "shared", null));
        }
        SimulatedHost host = new SimulatedHost(cluster, "disk", "mate");

        move("mate", "other");

        assertThat(groupOf("disk")).isEqualTo(otherGroup);
        host.stopAndVerify();
    }

    @ParameterizedTest
    @CsvSource({"COPYING, disk", "COPYING, other", "FROZEN, disk", "FROZEN, other", "SWITCHED, disk", "SWITCHED, other"
    })
    void aMoveOutlivesTheLeaderOfEitherGroup(Phase phase, String led) throws IOException {
        String victim = cluster.leaderOf(led);
        cluster.snapshot("disk@before");
        SimulatedHost host = new SimulatedHost(cluster, "disk");
        onceIn(phase, () -> cluster.isolate(victim));

        startMove("disk", "other");
        cluster.advanceUntil("the fault", () -> !cluster.reachableNodes().contains(victim));
        host.awaitWrites();
        cluster.healNetwork();
        awaitEnd();

        host.stopAndVerify();
        assertThat(groupOf("disk")).isEqualTo(otherGroup);
        assertThat(cluster.read("disk@before", 0, BLOCK)).isEqualTo(OLD);
        cluster.assertReplicasAreEqual();
    }

    @Test
    void aMoveResumesWhereItWasAfterARestartOfAllNodes() throws IOException {
        writeBulk();
        startMove("disk", "other");
        awaitPartOfTheBulk();

        cluster.stopAbruptly(SimulatedCluster.FOUNDERS);
        for (String node : SimulatedCluster.FOUNDERS) {
            cluster.start(node);
        }
        cluster.leaderOf("disk");
        LongSummaryStatistics totals = new LongSummaryStatistics();
        cluster.clock.onTick(
                () -> view().map(Api.MoveView::progress).ifPresent(progress -> totals.accept(progress.total())));
        awaitEnd();

        assertThat(totals.getMax()).isBetween(1L, (long) BULK - MIB);
        assertThat(groupOf("disk")).isEqualTo(otherGroup);
        assertBulkIsIn("disk");
    }

    @Test
    void aRollbackAResizeAndSnapshotsInTheMiddleOfAMoveArrive() throws IOException {
        writeBulk();
        cluster.snapshot("disk@kept");
        cluster.write("disk", 0, NEW);
        cluster.snapshot("disk@doomed");
        startMove("disk", "other");
        awaitPartOfTheBulk();

        cluster.snapshot("disk@late");
        cluster.apply(new VolumeChanges.Delete("disk@doomed", true));
        cluster.apply(new VolumeChanges.RollBack("disk@kept", null));
        cluster.apply(new VolumeChanges.Resize("disk", 16 * MIB, false));
        cluster.write("disk", 15 * MIB, NEW);
        assertThat(groupOf("disk")).isEqualTo(group);
        awaitEnd();

        assertThat(groupOf("disk@late")).isEqualTo(otherGroup);
        assertThat(firstBlock()).isEqualTo(OLD);
        assertThat(cluster.read("disk@late", 0, BLOCK)).isEqualTo(NEW);
        assertThat(cluster.read("disk", 15 * MIB, BLOCK)).isEqualTo(NEW);
        assertBulkIsIn("disk");
        cluster.assertReplicasAreEqual();
    }

    @Test
    void aCancelledMoveAndADeletedVolumeLeaveNoCopy() throws IOException {
        writeBulk();
        startMove("disk", "other");
        awaitPartOfTheBulk();

        cluster.anyNode().moves().cancel("disk");
        awaitEnd();

        assertThat(groupOf("disk")).isEqualTo(group);
        assertBulkIsIn("disk");
        assertDataTakesLessThan(BULK + MIB / 2);

        startMove("disk", "other");
        awaitPartOfTheBulk();
        cluster.apply(new VolumeChanges.Delete("disk", true));
        awaitEnd();

        assertDataTakesLessThan(MIB / 2);
    }

    @Test
    void twoMovesThatDoNotFitTogetherTakeTurns() throws IOException {
        List<String> volumes = List.of("first", "second");
        for (String volume : volumes) {
            createBeside("disk", volume, 8 * MIB);
            for (int offset = 0; offset < 8 * MIB; offset += MIB) {
                cluster.write(volume, offset, SimulatedCluster.noise(offset, MIB));
            }
        }
        cluster.apply(new VolumeChanges.LimitSpace(29L * MIB, null));
        cluster.awaitWhole();

        LongSummaryStatistics used = new LongSummaryStatistics();
        cluster.clock.onTick(
                () -> used.accept(cluster.anyNode().volumes().space().used()));

        for (String volume : volumes) {
            startMove(volume, "other");
        }
        awaitEnd();

        assertThat(volumes).allMatch(volume -> groupOf(volume) == otherGroup);
        assertThat(used.getMax()).isLessThan(29L * MIB);
    }

    @Test
    void replicasAreNotTakenFromAVolumeThatIsBeingRestored() throws IOException {
        cluster.apply(new ScratchChanges.Stage(
                cluster.anyNode().catalog().newScratchToken(),
                "restored",
                MIB,
                512,
                null,
                cluster.anyNode().catalog().placement(3, "disk", null)));

        setReplicas(1);

        assertThat(cluster.catalog().cluster().group(group).orElseThrow().replicas())
                .isEqualTo(3);
    }

    @Test
    void theWholeGroupOfAMovingVolumeCannotBeChanged() throws IOException {
        VolumeMoves moves = cluster.anyNode().moves();
        startMove("disk", "other");

        assertThatThrownBy(() -> moves.start("disk", moves.replicas("disk", 3, true), null, false))
                .hasMessageContaining("moving");
    }

    @Test
    void aMoveWaitsForAReplicaOfTheNewGroupThatIsDown() throws IOException {
        String absent = SimulatedCluster.othersThan(cluster.leaderOf("other")).get(0);
        cluster.stop(absent);
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT);
        startMove("disk", "other");

        cluster.advanceUntil(
                "the problem", () -> view().map(Api.MoveView::problem).isPresent());
        assertThat(view().orElseThrow().problem()).contains("waits for its replica on node " + absent);

        cluster.start(absent);
        awaitEnd();
        assertThat(groupOf("disk")).isEqualTo(otherGroup);
    }

    @Test
    void aMoveWaitsForAHostThatHasNoPathToTheNewLeader() throws IOException {
        cluster.simulated(leader).machines.add("iqn.2026-01.example:db");
        startMove("disk", "other");

        cluster.advanceUntil(
                "the problem", () -> view().map(Api.MoveView::problem).isPresent());
        assertThat(view().orElseThrow().problem()).contains("example:db", "has no path");
        assertThat(groupOf("disk")).isEqualTo(group);

        SimulatedCluster.FOUNDERS.forEach(
                node -> cluster.simulated(node).machines.add("iqn.2026-01.example:db"));
        awaitEnd();
        assertThat(groupOf("disk")).isEqualTo(otherGroup);
    }

    @Test
    void theNewGroupServesOnlyOnceTheHostsEarlierCommandsHaveEnded() throws IOException {
        CompletableFuture<Boolean> fence = new CompletableFuture<>();
        List<Replication.Role> roles = new ArrayList<>();
        cluster.simulated(cluster.leaderOf("other")).oldCommandsEnded = fence;
        // The mover waits without letting time pass, so the roles are noted by a task that it runs meanwhile.
        onceIn(
                Phase.SWITCHED,
                () -> cluster.clock.newThreads().background().execute(() -> {
                    SimulatedCluster.FOUNDERS.forEach(node -> roles.add(cluster.roleOf(node, "disk")));
                    fence.complete(true);
                }));

        move("disk", "other");

        assertThat(roles).hasSize(3).doesNotContain(Replication.Role.LEADER);
    }

    @Test
    void hostsGoOnInTheOldGroupWhenTheNewOneIsLostInTheLastRound() throws IOException {
        cluster.createVolume("lonely", MIB, 1);
        String holder = cluster.leaderOf("lonely");
        SimulatedHost host = new SimulatedHost(cluster, "disk");
        onceIn(Phase.FROZEN, () -> cluster.isolate(holder));

        assertThatThrownBy(() -> startMove("disk", "lonely")).hasMessageContaining("from 3 replicas to 1");
        cluster.anyNode().moves().start("disk", new MoveRequest.GroupWith("lonely"), null, true);
        cluster.advanceUntil("the last round", () -> !cluster.reachableNodes().contains(holder));

        host.stopAndVerify();
        assertThat(groupOf("disk")).isEqualTo(group);
    }

    @Test
    void replicasChangeInPlaceForAVolumeThatIsAloneAndByAMoveForOneThatIsNot() throws IOException {
        SimulatedHost host = new SimulatedHost(cluster, "disk");
        for (int replicas : List.of(1, 3)) {
            setReplicas(replicas);
            assertThat(groupOf("disk")).isEqualTo(group);
        }
        move("other", "disk");

        setReplicas(1);

        assertThat(groupOf("disk")).isNotEqualTo(group);
        assertThat(cluster.catalog().replicasOf(cluster.catalog().volume("other")))
                .isEqualTo(3);
        host.stopAndVerify();
    }

    private void setReplicas(int count) throws IOException {
        VolumeMoves moves = cluster.anyNode().moves();
        moves.start("disk", moves.replicas("disk", count, false), null, false);
        cluster.advanceUntil("the replicas", () -> view().isEmpty());
        cluster.awaitWhole();
        assertThat(cluster.view(leader, groupOf("disk")).members()).hasSize(count);
    }
}
