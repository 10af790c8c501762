package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Adds up what the nodes of a cluster say of themselves. */
final class ClusterSums {
    /** The state of the whole is the first of these that any node has. */
    private static final List<Api.ScrubState> SCRUB_STATES =
            List.of(Api.ScrubState.RUNNING, Api.ScrubState.FAILED, Api.ScrubState.STOPPED);

    /**
     * @param here the answer of the node that adds up
     * @param byNode all answers, that one included
     * @param missing the nodes that gave none
     */
    record Answers<T>(T here, SortedMap<String, T> byNode, List<String> missing) {
        <U> Answers<U> map(Function<T, U> part) {
            SortedMap<String, U> parts = new TreeMap<>();
            byNode.forEach((node, answer) -> parts.put(node, part.apply(answer)));
            return new Answers<>(part.apply(here), parts, missing);
        }

        long sum(ToLongFunction<T> figure) {
            return byNode.values().stream().mapToLong(figure).sum();
        }

        <U> List<U> union(Function<T, List<U>> items) {
            return byNode.values().stream()
                    .map(items)
                    .flatMap(List::stream)
                    .distinct()
                    .toList();
        }

        Stream<String> sentences(Function<T, Stream<String>> said) {
            return byNode.entrySet().stream()
                    .flatMap(node -> said.apply(node.getValue()).map(text -> "on node " + node.getKey() + ", " + text));
        }
    }

    private ClusterSums() {}

    static Api.SpaceView space(Answers<Api.SpaceView> all) {
        return new Api.SpaceView(
                all.sum(Api.SpaceView::used),
                all.sum(Api.SpaceView::reclaiming),
                all.sum(Api.SpaceView::available),
                all.here().limit(),
                all.here().warnPercent(),
                all.byNode().values().stream().anyMatch(Api.SpaceView::warning),
                all.missing(),
                all.byNode().size() + all.missing().size());
    }

    static Api.ScrubView scrub(Answers<Api.ScrubView> all) {
        List<Api.ScrubState> states = new ArrayList<>(all.union(scrub -> List.of(scrub.state())));
        all.missing().forEach(node -> states.add(Api.ScrubState.FAILED));
        // A scrub that has finished on some nodes, and never run on others, has not checked everything.
        Api.ScrubState state = SCRUB_STATES.stream()
                .filter(states::contains)
                .findFirst()
                .orElse(states.size() == 1 ? states.get(0) : Api.ScrubState.STOPPED);
        String errors = Stream.concat(
                        all.sentences(scrub -> Stream.ofNullable(scrub.error())),
                        all.missing().stream().map(node -> "node " + node + " gave no answer"))
                .collect(Collectors.joining("; "));
        return new Api.ScrubView(
                state,
                all.sum(Api.ScrubView::checked),
                all.sum(Api.ScrubView::total),
                all.sum(Api.ScrubView::damagedBlocks),
                all.union(Api.ScrubView::damage),
                all.sum(Api.ScrubView::repairedBlocks),
                all.union(Api.ScrubView::repaired),
                all.union(Api.ScrubView::differingGroups),
                all.union(Api.ScrubView::differingVolumes),
                errors.isEmpty() ? null : errors);
    }

    /** Only a volume's leader sees its I/O, so the nodes' rates add up. */
    static Api.StatusView status(Answers<Api.StatusView> all) {
        Api.StatusView here = all.here();
        Map<String, Api.Rates> volumes = new TreeMap<>();
        all.byNode()
                .values()
                .forEach(status ->
                        status.volumes().forEach((volume, rates) -> volumes.merge(volume, rates, ClusterSums::sum)));
        String failures =
                all.sentences(status -> Stream.ofNullable(status.failure())).collect(Collectors.joining("; "));
        return new Api.StatusView(
                here.version(),
                here.pid(),
                here.started(),
                health(all.map(Api.StatusView::health)),
                failures.isEmpty() ? null : failures,
                here.portals(),
                here.notices(),
                space(all.map(Api.StatusView::space)),
                all.byNode().values().stream()
                        .map(Api.StatusView::rates)
                        .reduce(ClusterSums::sum)
                        .orElseThrow(),
                volumes,
                all.byNode().entrySet().stream()
                        .flatMap(node -> node.getValue().connections().stream().map(one -> one.on(node.getKey())))
                        .toList(),
                all.byNode().values().stream()
                        .flatMap(status -> status.refusals().stream())
                        .sorted(Comparator.comparing(Api.RefusalView::last).reversed())
                        .toList(),
                Stream.concat(
                                all.missing().stream()
                                        .map(node -> "the figures leave out node " + node + ", which did not answer"),
                                all.sentences(status -> status.warnings().stream()))
                        .toList(),
                here.dataPath());
    }

    /** A problem that not all nodes have is told with the nodes that have it. Another node's failure only degrades the cluster. */
    private static Api.HealthView health(Answers<Api.HealthView> all) {
        List<Api.Problem> problems = all.union(Api.HealthView::problems).stream()
                .map(problem -> {
                    List<String> nodes = all.byNode().entrySet().stream()
                            .filter(node -> node.getValue().problems().contains(problem))
                            .map(Map.Entry::getKey)
                            .toList();
                    return nodes.size() == all.byNode().size()
                            ? problem
                            : new Api.Problem(
                                    problem.code(), "On " + String.join(", ", nodes) + ": " + problem.message());
                })
                .toList();
        boolean sound = problems.isEmpty() && all.missing().isEmpty();
        return new Api.HealthView(
                all.here().state() == Api.HealthState.OK && !sound
                        ? Api.HealthState.DEGRADED
                        : all.here().state(),
                problems);
    }

    private static Api.Rates sum(Api.Rates one, Api.Rates other) {
        return new Api.Rates(sum(one.read(), other.read()), sum(one.write(), other.write()));
    }

    /** Percentiles cannot be added, so the sum takes the slower node's p99, which is an upper bound. */
    private static Api.Rate sum(Api.Rate one, Api.Rate other) {
        long iops = one.iops() + other.iops();
        return new Api.Rate(
                iops,
                one.bandwidth() + other.bandwidth(),
                (one.meanMicros() * one.iops() + other.meanMicros() * other.iops()) / Math.max(1, iops),
                Math.max(one.p99Micros(), other.p99Micros()));
    }
}
