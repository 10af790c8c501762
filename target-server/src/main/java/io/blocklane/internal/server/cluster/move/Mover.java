package io.blocklane.internal.server.cluster.move;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.PeriodicTask;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Runs the moves into the groups that this node leads, with one background task for each group. */
public final class Mover {
    private static final Duration INTERVAL = Duration.ofMillis(50);

    private final MoveContext context;
    private final Map<Integer, PeriodicTask> tasks = new ConcurrentHashMap<>();
    private final Map<Long, MoveRun> runs = new ConcurrentHashMap<>();

    public Mover(MoveContext context) {
        this.context = context;
    }

    /** The node's ticker calls this. */
    public void tick() {
        Header header = context.catalog().state().header();
        runs.keySet().removeIf(serial -> header.move(serial).isEmpty());
        for (GroupMove move : header.moves()) {
            if (context.groups().apply(move.to()).servingLeadership() == null) {
                runs.remove(move.serial());
            } else {
                tasks.computeIfAbsent(move.to(), group -> context.node().every(INTERVAL, () -> takeTurns(group)))
                        .tick();
            }
        }
    }

    private void takeTurns(int group) {
        // The hosts of a move that is past its copying are paused, so such a move goes first.
        List<GroupMove> moves = context.catalog().state().header().moves().stream()
                .filter(move -> move.to() == group)
                .sorted(Comparator.comparing(GroupMove::phase).reversed())
                .toList();
        for (GroupMove move : moves) {
            Leadership lead = context.groups().apply(group).servingLeadership();
            if (lead == null || context.node().isStopping()) {
                return;
            }
            requireNonNull(runs.compute(
                            move.serial(),
                            (serial, run) ->
                                    run != null && run.belongsTo(lead) ? run : new MoveRun(context, lead, move)))
                    .takeTurn();
        }
    }

    public Map<Long, NodeReport.MoveReport> reports() {
        return runs.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, run -> run.getValue().report()));
    }

    /** Waits for the turns that are under way. Call this after the last {@link #tick}. */
    public void finish() {
        tasks.values().forEach(PeriodicTask::finish);
    }
}
