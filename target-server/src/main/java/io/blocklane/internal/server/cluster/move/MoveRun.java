package io.blocklane.internal.server.cluster.move;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.catalog.GroupMove.Phase;
import io.blocklane.internal.server.catalog.MoveChanges;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.copy.CopyMeter;
import io.blocklane.internal.server.copy.DifferenceWriter;
import io.blocklane.internal.server.volume.CopyProgress;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries out one {@link GroupMove} for as long as this node leads the new group. It works in turns of a few seconds, so
 * that the moves into a group share one thread. All that a successor needs is in the catalog and in the group's log.
 *
 * <ol>
 *   <li>It copies the snapshots and a first round of heads, and compares the digests of both sides.
 *   <li>It copies further rounds until {@link Convergence} is reached.
 *   <li>It pauses the hosts, copies the last round with the reservations, and switches the catalog to the copies.
 *   <li>It fences the hosts' earlier writes, as any new leader does, and ends the move.
 * </ol>
 */
final class MoveRun {
    private static final Logger LOG = LoggerFactory.getLogger(MoveRun.class);
    private static final Duration TURN = Duration.ofSeconds(2);
    private static final Duration RETRY = Duration.ofSeconds(1);
    private static final Duration LONGEST_RETRY = Duration.ofMinutes(1);

    /** A round that this run has measured. */
    private record Measured(Map<Long, Long> heads, long bytes, long at) {}

    private final MoveContext context;
    private final NodeContext node;
    private final Catalog catalog;
    private final Leadership lead;
    private final long serial;
    private final int to;
    private final MoveSource source;
    private final MoveTarget target;
    private final CopyMeter meter;
    private final Debounce failing;
    private Convergence convergence = new Convergence();
    private @Nullable Measured measured;
    private boolean verified;
    private @Nullable Long mismatch;

    /** Set from the start of a last round until a switch succeeds. Hosts are paused less often with each that fails. */
    private @Nullable Duration retryAfterLastRound;

    private long retryAt;
    private volatile @Nullable String problem;

    MoveRun(MoveContext context, Leadership lead, GroupMove move) {
        this.context = context;
        this.lead = lead;
        node = context.node();
        catalog = context.catalog();
        serial = move.serial();
        to = move.to();
        source = new MoveSource(context.groups().apply(move.from()));
        target = new MoveTarget(node, context.catalogCopy(), lead, move);
        meter = new CopyMeter(node.clock(), this::rate);
        failing = new Debounce(node.clock());
        retryAt = node.clock().nanoTime();
    }

    boolean belongsTo(Leadership current) {
        return lead == current;
    }

    NodeReport.MoveReport report() {
        CopyProgress now = meter.progress();
        return new NodeReport.MoveReport(now.bytes(), now.total(), now.secondsLeft(), problem);
    }

    private long rate() {
        return catalog.state()
                .header()
                .move(serial)
                .filter(move -> move.phase() == Phase.COPYING && !convergence.isUnthrottled())
                .map(move -> move.rate() == 0 ? node.options().fillRate() : move.rate())
                .orElse(Long.MAX_VALUE);
    }

    private GroupMove current() throws IOException {
        return moveIn(catalog.state());
    }

    private GroupMove moveIn(CatalogState state) throws IOException {
        return state.header().move(serial).orElseThrow(() -> new IOException("the move has ended"));
    }

    void takeTurn() {
        if (!node.clock().hasReached(retryAt)) {
            return;
        }
        try {
            advance();
            if (retryAfterLastRound == null) {
                failing.reset();
                problem = null;
            }
        } catch (IOException | CatalogException e) {
            retryAt = node.clock().after(Objects.requireNonNullElse(retryAfterLastRound, RETRY));
            releaseHosts();
            if (failing.isTrueFor(true, node.options().patience())) {
                if (problem == null) {
                    LOG.warn("A move to group {} cannot go on for now: {}", to, e.getMessage());
                }
                problem = e.getMessage();
            } else {
                LOG.debug("A move to group {} tries again: {}", to, e.getMessage());
            }
        }
    }

    private void releaseHosts() {
        convergence = new Convergence();
        try {
            GroupMove move = current();
            if (move.phase() == Phase.FROZEN || move.hostCap() != 0) {
                catalog.record(new MoveChanges.Release(move));
            }
        } catch (IOException e) {
            LOG.debug("The hosts of a move to group {} are not released yet: {}", to, e.getMessage());
        }
    }

    private void advance() throws IOException {
        catalog.refresh();
        if (current().phase() == Phase.SWITCHED) {
            complete();
            return;
        }
        // This also deletes the copies of any earlier move of the same volumes.
        catalog.finishIntentsOf(to);
        if (current().phase() == Phase.FROZEN) {
            // A predecessor's switch may still be on its way. Only one of the two changes can take effect.
            catalog.record(new MoveChanges.Release(current()));
        }
        long deadline = node.clock().after(TURN);
        if (current().phase() == Phase.SWITCHED
                || copyRounds(() -> node.isStopping() || node.clock().hasReached(deadline))) {
            complete();
        }
    }

    /** Returns true once the catalog has switched to the copies, and false at the end of the turn. */
    private boolean copyRounds(BooleanSupplier turnIsOver) throws IOException {
        DifferenceWriter writer = new DifferenceWriter(meter);
        if (current().heads().isEmpty()) {
            startRound(false);
        }
        // A round from an earlier turn says nothing of what hosts have written since.
        boolean roundIsFresh = false;
        // Two rounds may not fit into a turn on slow disks, so a turn is extended by one round that could end the move.
        boolean overtime = false;
        do {
            MoveRound round = planRound(Phase.COPYING);
            Measured size = measure(round);
            requireRoom();
            if (!round.copy(writer, overtime && Convergence.isSmall(size.bytes()) ? node::isStopping : turnIsOver)) {
                return false;
            }
            boolean calm = convergence.isReachedBy(
                    size.bytes(), Duration.ofNanos(node.clock().nanoTime() - size.at()));
            // Hosts write on during a verification, so another round follows it.
            boolean mayFinish = calm && verified && roundIsFresh;
            verify(round);
            requireReadyGroup();
            if (mayFinish) {
                switchOver(writer);
                return true;
            }
            startRound(false);
            roundIsFresh = true;
            overtime = calm && !overtime;
        } while (overtime || !turnIsOver.getAsBoolean());
        return false;
    }

    private void startRound(boolean last) throws IOException {
        // A node that no longer leads the group must not slow its hosts down.
        lead.confirmLeadership();
        catalog.record(new MoveChanges.NextRound(current(), last, convergence.hostCap()));
    }

    private MoveRound planRound(Phase expected) throws IOException {
        catalog.finishIntentsOf(source.group().number());
        CatalogState state = catalog.state();
        GroupMove move = moveIn(state);
        if (move.phase() != expected || move.heads().values().stream().anyMatch(state.header()::awaitsContent)) {
            throw new IOException("the volumes have changed meanwhile");
        }
        return new MoveRound(state, move, source, target);
    }

    private Measured measure(MoveRound round) throws IOException {
        Measured known = measured;
        if (known == null || !known.heads().equals(round.move().heads())) {
            long start = node.clock().nanoTime();
            known = new Measured(round.move().heads(), round.measure(), start);

            meter.expect(known.bytes());
            measured = known;
        }
        return known;
    }

    /** A copy that filled the group's disks would stop the writes of the volumes that are there already. */
    private void requireRoom() throws IOException {
        CopyProgress own = meter.progress();
        for (String holder : context.groups().apply(to).holders()) {
            long bytes = own.total() - own.bytes() + claimedOn(holder);
            NodeReport report = context.gossip().reports().get(holder);
            if (report != null && report.available() < bytes) {
                throw new IOException("it takes " + Sizes.format(bytes) + " more, counting earlier moves, and node "
                        + holder + " has room for " + Sizes.format(report.available()));
            }
        }
    }

    /** What the earlier moves that are making progress have yet to copy to a node. */
    private long claimedOn(String holder) {
        return catalog.state().header().moves().stream()
                .filter(move -> move.serial() < serial
                        && context.groups().apply(move.to()).holders().contains(holder))
                .flatMap(move -> context.gossip().reports().values().stream()
                        .flatMap(report -> Stream.ofNullable(report.moves().get(move.serial()))))
                .filter(report -> report.problem() == null)
                .mapToLong(report -> report.total() - report.bytes())
                .sum();
    }

    private void verify(MoveRound round) throws IOException {
        if (!verified && mismatch == null) {
            mismatch = round.findMismatch().orElse(null);
            verified = mismatch == null;
        }
        if (mismatch != null) {
            throw new IOException("the copy of " + context.catalogCopy().nameOf(mismatch)
                    + " differs from the original: cancel the move, and run `blocklane scrub start`");
        }
    }

    /** The volumes must lose neither redundancy nor hosts by the switch. */
    private void requireReadyGroup() throws IOException {
        Group group = context.groups().apply(to);
        for (String name : group.wanted()) {
            if (!group.holders().contains(name) || !context.gossip().isVerified(name, to)) {
                throw new IOException("group " + to + " waits for its replica on node " + name);
            }
        }
        CatalogState state = catalog.state();
        Set<Long> ids = idsIn(state, moveIn(state));
        Set<String> stranded = new TreeSet<>(source.hostsOf(ids));
        stranded.removeAll(context.hosts().hostsOf(ids));
        if (!stranded.isEmpty()) {
            throw new IOException("the host " + Names.quote(stranded.iterator().next()) + " has no path to node "
                    + node.name() + ", which leads group " + to + ": see `blocklane export show`");
        }
    }

    private static Set<Long> idsIn(CatalogState state, GroupMove move) {
        return move.entriesIn(state).stream().map(VolumeEntry::id).collect(Collectors.toSet());
    }

    private void switchOver(DifferenceWriter writer) throws IOException {
        retryAfterLastRound = retryAfterLastRound == null
                ? RETRY
                : Collections.min(List.of(retryAfterLastRound.multipliedBy(2), LONGEST_RETRY));
        startRound(true);
        MoveRound round = planRound(Phase.FROZEN);
        round.copy(writer, node::isStopping);
        catalog.record(new MoveChanges.Switch(round.move(), round.copied()));
        retryAfterLastRound = null;
    }

    private void complete() throws IOException {
        CatalogState state = catalog.state();
        GroupMove move = moveIn(state);
        node.clock().await(context.hosts().takeOverArrivals(idsIn(state, move)));
        target.settle(move.volumes());
        catalog.record(new MoveChanges.Complete(move));
        LOG.info(
                "Moved {} from group {} to group {}",
                Names.list(move.entriesIn(state).stream()
                        .filter(entry -> !entry.isSnapshot())
                        .map(VolumeEntry::name)
                        .toList()),
                move.from(),
                to);
        catalog.finishIntentsOf(move.from());
    }
}
