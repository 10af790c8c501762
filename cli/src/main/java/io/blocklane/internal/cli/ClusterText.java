package io.blocklane.internal.cli;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.ClusterView.GroupState;
import io.blocklane.internal.api.Verification;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.config.Sizes;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Formats a cluster's state as human-readable text. */
final class ClusterText {
    private static final int MAX_NAMES = 4;
    private static final int SECONDS_PER_MINUTE = 60;

    private ClusterText() {}

    static boolean isWhole(ClusterView cluster) {
        return cluster.groups().stream()
                .allMatch(group -> group.state() == GroupState.OK || group.state() == GroupState.MOVING);
    }

    static boolean isSettled(ClusterView cluster) {
        return cluster.groups().stream().allMatch(group -> group.state() == GroupState.OK)
                && !hasRisk(cluster, ClusterView.RiskKind.CUT_LINK)
                && cluster.nodes().stream()
                        .noneMatch(node -> node.state() == ClusterView.NodeState.JOINING
                                || node.state() == ClusterView.NodeState.LEAVING);
    }

    static boolean hasRisk(ClusterView cluster, ClusterView.RiskKind kind) {
        return cluster.stopRisks().stream().anyMatch(risk -> risk.kind() == kind);
    }

    static void show(ClusterView cluster, Progress progress) {
        List<ClusterView.CopyView> copies = cluster.groups().stream()
                .flatMap(group -> group.members().stream())
                .flatMap(member -> Stream.ofNullable(member.copy()))
                .toList();
        ClusterView.CopyView all = new ClusterView.CopyView(
                copies.stream().mapToLong(ClusterView.CopyView::bytes).sum(),
                copies.stream().mapToLong(ClusterView.CopyView::total).sum(),
                copies.stream()
                        .map(ClusterView.CopyView::secondsLeft)
                        .filter(Objects::nonNull)
                        .max(Long::compare)
                        .orElse(null));
        progress.show(
                (double) all.bytes() / Math.max(1, all.total()),
                copies.isEmpty()
                        ? cluster.groups().stream()
                                .filter(group -> group.state() != GroupState.OK)
                                .map(group -> "group " + group.number() + " is " + word(group.state()))
                                .findFirst()
                                .or(() -> cluster.stopRisks().stream()
                                        .filter(risk -> risk.kind() != ClusterView.RiskKind.ONLY_REPLICA)
                                        .map(ClusterView.StopRisk::message)
                                        .findFirst())
                                .orElse("a node has yet to join or leave")
                        : describe(all));
    }

    static String describe(ClusterView cluster) {
        Stream<String> problems = Stream.concat(
                cluster.nodes().stream()
                        .filter(node -> node.problem() != null)
                        .map(node -> "Node " + node.name() + ": " + node.problem()),
                cluster.groups().stream()
                        .flatMap(group -> group.members().stream()
                                .filter(member -> member.fault() != null)
                                .map(member ->
                                        "Group " + group.number() + " on " + member.node() + ": " + member.fault())));
        return Stream.of(
                        "Cluster " + cluster.id() + " at feature level " + level(cluster.level()) + ", as node "
                                + cluster.node() + " sees it",
                        Output.table(
                                cluster.nodes(),
                                List.of(
                                        "NODE",
                                        "ADDRESS",
                                        "STATE",
                                        "VERSION",
                                        "LEVEL",
                                        "USED",
                                        "AVAILABLE",
                                        "REPLICAS",
                                        "LEADS"),
                                node -> List.of(
                                        node.name(),
                                        node.address() + (node.rack() == null ? "" : " in rack " + node.rack()),
                                        (node.up() ? "up" : "DOWN")
                                                + (node.state() == ClusterView.NodeState.ACTIVE
                                                        ? ""
                                                        : ", " + word(node.state()))
                                                + (node.maintenance() ? ", in maintenance" : ""),
                                        Objects.requireNonNullElse(node.version(), "-"),
                                        node.up() ? level(node.level()) : "-",
                                        node.up() ? Sizes.format(node.used()) : "-",
                                        node.up() ? Sizes.format(node.available()) : "-",
                                        Integer.toString(node.replicas()),
                                        Integer.toString(node.leads()))),
                        Output.table(
                                cluster.groups(),
                                List.of("GROUP", "STATE", "VOLUMES", "REPLICAS"),
                                group -> List.of(
                                        Integer.toString(group.number()),
                                        word(group.state())
                                                + (group.replicasDiffer() ? ", replicas differ" : "")
                                                + (group.full() ? ", full" : "")
                                                + (group.crowded() ? ", in too few racks" : ""),
                                        volumes(group),
                                        group.members().stream()
                                                .map(ClusterText::describe)
                                                .collect(Collectors.joining(", ")))),
                        problems.collect(Collectors.joining("\n")),
                        cluster.stopRisks().stream()
                                .map(risk -> "Before you stop a node: " + risk.message())
                                .collect(Collectors.joining("\n")))
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining("\n\n"));
    }

    /** A server at the first feature level reports no level. */
    private static String level(@Nullable Integer reported) {
        return Integer.toString(Math.max(ClusterMap.FIRST_LEVEL, Objects.requireNonNullElse(reported, 0)));
    }

    static String describe(Verification result) {
        return Output.table(
                result.groups(),
                List.of("GROUP", "REPLICAS", "DIGESTS"),
                group -> List.of(
                        Integer.toString(group.id()),
                        group.equal()
                                ? "equal"
                                : group.differs()
                                        ? (Set.copyOf(group.digests().values()).size() > 1
                                                ? "DIFFER"
                                                : "one DIFFERED, and is repaired")
                                        : "not all compared",
                        group.digests().entrySet().stream()
                                .map(digest -> digest.getKey() + "=" + digest.getValue())
                                .collect(Collectors.joining(" "))));
    }

    private static String volumes(ClusterView.GroupView group) {
        List<String> names = group.volumes();
        return group.number() == 0
                ? "(the catalog)"
                : String.join(",", names.subList(0, Math.min(MAX_NAMES, names.size())))
                        + (names.size() > MAX_NAMES
                                ? " and " + (names.size() - MAX_NAMES) + " more"
                                : names.isEmpty() ? "-" : "");
    }

    private static String describe(ClusterView.MemberView member) {
        if (member.copy() != null) {
            return member.node() + " (" + describe(member.copy()) + ")";
        }
        String notes = Stream.concat(
                        Stream.of(member.state()).filter(state -> state != ClusterView.MemberState.FOLLOWER),
                        Stream.ofNullable(member.shortfall()))
                .map(ClusterText::word)
                .collect(Collectors.joining(", "));
        return member.node() + (notes.isEmpty() ? "" : " (" + notes + ")");
    }

    private static String describe(ClusterView.CopyView copy) {
        Long seconds = copy.secondsLeft();
        return "copying: " + Sizes.format(copy.bytes()) + " of " + Sizes.format(copy.total())
                + (seconds == null
                        ? ""
                        : ", "
                                + (seconds < 2 * SECONDS_PER_MINUTE
                                        ? seconds + " s"
                                        : seconds / SECONDS_PER_MINUTE + " min")
                                + " left");
    }

    private static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
