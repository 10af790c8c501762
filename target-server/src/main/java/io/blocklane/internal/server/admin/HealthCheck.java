package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.export.SessionTakeovers;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.Volumes;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reports the server's health.  */
record HealthCheck(
        Catalog catalog,
        Volumes store,
        StoreMonitor monitor,
        Supplier<ClusterView> cluster,
        Supplier<PortalState> portals,
        SessionTakeovers takeovers,
        Supplier<DriveProblems> drives,
        BooleanSupplier scheduledScrubFailed) {
    /** Hosts start to time out a command after this long. */
    private static final Duration STALL = Duration.ofSeconds(30);

    private static final Set<Api.ProblemCode> OF_LOCAL_VOLUME = EnumSet.of(
            Api.ProblemCode.FAILED,
            Api.ProblemCode.STALLED,
            Api.ProblemCode.FULL,
            Api.ProblemCode.DAMAGED,
            Api.ProblemCode.VOLUME_DEGRADED,
            Api.ProblemCode.VOLUME_OFFLINE);
    private static final Set<Api.ProblemCode> OF_REPLICATED_VOLUME = EnumSet.of(
            Api.ProblemCode.NO_QUORUM,
            Api.ProblemCode.REPLICA_MISSING,
            Api.ProblemCode.NO_LEADER,
            Api.ProblemCode.REPLICAS_DIFFER,
            Api.ProblemCode.GROUP_FULL);

    /** @param withNames false for a caller without a token, who is told no names and no paths */
    Api.HealthView check(boolean withNames) {
        return check(withNames, drives.get(), cluster.get(), EnumSet.allOf(Api.ProblemCode.class));
    }

    /** Only the problems that bear on one volume. In a cluster those are its group's, and not this node's. */
    Api.HealthView check(VolumeEntry volume) {
        ClusterView all = cluster.get();
        ClusterView own = new ClusterView(
                all.id(),
                all.node(),
                all.level(),
                all.nodes(),
                all.groups().stream()
                        .filter(group -> group.number() == volume.group())
                        .toList(),
                List.of());
        return check(
                true,
                drives.get().limitedTo(volume.volumeName()),
                own,
                volume.group() == 0 ? OF_LOCAL_VOLUME : OF_REPLICATED_VOLUME);
    }

    private Api.HealthView check(
            boolean withNames, DriveProblems ofDrives, ClusterView view, Set<Api.ProblemCode> codes) {
        StoreMonitor.Condition condition = monitor.condition();
        PoolSpace space = store.space();
        boolean full = condition.outOfSpace() || space.available() < Volume.MAX_TRANSFER;
        List<String> failedSchedules = Stream.concat(
                        catalog.state().schedules().values().stream()
                                .filter(schedule ->
                                        !schedule.status().failures().isEmpty())
                                .map(Schedule::name),
                        scheduledScrubFailed.getAsBoolean() ? Stream.of("the scrub") : Stream.empty())
                .toList();
        List<ClusterView.GroupView> groups = view.groups();
        List<Api.Problem> problems = codes.stream()
                .filter(code -> switch (code) {
                    case FAILED -> condition.failure() != null;
                    case STALLED -> condition.busy().compareTo(STALL) > 0;
                    case FULL -> full;
                    case NEARLY_FULL -> space.warning() && !full;
                    case DAMAGED -> condition.damaged();
                    case NO_QUORUM ->
                        groups.stream().anyMatch(group -> group.state() == ClusterView.GroupState.NO_QUORUM);
                    case REPLICA_MISSING -> groups.stream().anyMatch(group -> group.missingReplicas() > 0);
                    case NO_LEADER ->
                        groups.stream().anyMatch(group -> group.state() == ClusterView.GroupState.ELECTING);
                    case REPLICAS_DIFFER -> groups.stream().anyMatch(ClusterView.GroupView::replicasDiffer);
                    case GROUP_FULL -> groups.stream().anyMatch(ClusterView.GroupView::full);
                    case UNFINISHED_CHANGE -> catalog.hasStuckChange();
                    case PORTAL_DOWN -> !portals.get().lost().isEmpty();
                    case CONNECTION_LIMIT -> portals.get().full();
                    case SHARED_INITIATOR_NAME -> takeovers.anyAreMutual();
                    case SCHEDULE_FAILED -> !failedSchedules.isEmpty();
                    case DRIVE_DOWN, DRIVE_FULL, VOLUME_DEGRADED, VOLUME_OFFLINE ->
                        !ofDrives.subjectsOf(code).isEmpty();
                })
                .map(code -> new Api.Problem(
                        code,
                        advice(
                                code,
                                !withNames
                                        ? List.of()
                                        : code == Api.ProblemCode.SCHEDULE_FAILED
                                                ? failedSchedules
                                                : ofDrives.subjectsOf(code))))
                .toList();
        boolean refusesWrites = problems.stream().anyMatch(problem -> switch (problem.code()) {
            case FAILED, STALLED, FULL, VOLUME_OFFLINE -> true;
            case NO_QUORUM -> lacksOwnQuorum(view);
            case NEARLY_FULL,
                    DAMAGED,
                    REPLICA_MISSING,
                    NO_LEADER,
                    REPLICAS_DIFFER,
                    GROUP_FULL,
                    UNFINISHED_CHANGE,
                    PORTAL_DOWN,
                    CONNECTION_LIMIT,
                    SHARED_INITIATOR_NAME,
                    DRIVE_DOWN,
                    DRIVE_FULL,
                    VOLUME_DEGRADED,
                    SCHEDULE_FAILED -> false;
        });
        return new Api.HealthView(
                refusesWrites
                        ? Api.HealthState.FAILING
                        : problems.isEmpty() ? Api.HealthState.OK : Api.HealthState.DEGRADED,
                problems);
    }

    /** A node is failing only if the catalog's group, or a group with a replica on that node, has no quorum. */
    private static boolean lacksOwnQuorum(ClusterView view) {
        return view.groups().stream()
                .filter(group -> group.state() == ClusterView.GroupState.NO_QUORUM)
                .anyMatch(group -> group.holdsCatalog() || group.hasMember(view.node()));
    }

    private static String advice(Api.ProblemCode code, List<String> subjects) {
        String who = subjects.isEmpty() ? "" : ": " + Names.list(subjects);
        return switch (code) {
            case FAILED ->
                "The store has failed, and takes no writes. Fix the cause that the log names, and restart the server.";
            case STALLED ->
                "The disk has not finished a write or a sync for over " + STALL.toSeconds()
                        + " s. Check it, and the kernel's log.";
            case FULL ->
                "There is no room for new data. Delete snapshots, discard, or raise the limit: see `blocklane space`.";
            case NEARLY_FULL -> "The room for data is running out: see `blocklane space`.";
            case DAMAGED ->
                "A block or the metadata has failed its checksum, or a loss was accepted. Run `blocklane scrub start`; one that finds nothing clears this.";
            case NO_QUORUM ->
                "A group has no leader that this node can reach, so its volumes are not ready: see `blocklane cluster status`.";
            case REPLICA_MISSING ->
                "A group has fewer replicas that are current and verified than it should: see `blocklane cluster status`.";
            case NO_LEADER ->
                "A group is electing a leader, and its volumes pause meanwhile: see `blocklane cluster status`.";
            case REPLICAS_DIFFER ->
                "The replicas of a group differ in content. One that the others outvote is repaired from them. If this lasts, run `blocklane cluster verify`.";
            case GROUP_FULL ->
                "A group refuses writes, because its leader or most of its nodes have no room: see `blocklane cluster status`.";
            case UNFINISHED_CHANGE ->
                "A creation, snapshot, rollback or resize is recorded but not finished. The server tries it again every 10 s.";
            case PORTAL_DOWN ->
                "An RDMA portal has lost its device or its address, and comes back when that does: see `blocklane status`.";
            case CONNECTION_LIMIT ->
                "The server takes no more connections. See who has them in `blocklane status`, or raise limits.max-connections.";
            case SHARED_INITIATOR_NAME ->
                "Two machines log in under one name, and keep ending each other's session: see `blocklane status`.";
            case SCHEDULE_FAILED ->
                "A schedule has failed" + who
                        + ". See `blocklane schedule list`, or `blocklane scrub status` for the scrub.";
            case DRIVE_DOWN -> "A drive is not online" + who + ". See `blocklane drive list`.";
            case DRIVE_FULL ->
                "A drive is full, or nearly so" + who + ". Move a volume off it with `blocklane volume move`.";
            case VOLUME_DEGRADED ->
                "A volume is at risk, with fewer current copies than it should have" + who
                        + ". See `blocklane volume show`.";
            case VOLUME_OFFLINE ->
                "A volume is offline, because no drive with a current copy is online" + who
                        + ". See `blocklane drive list`.";
        };
    }
}
