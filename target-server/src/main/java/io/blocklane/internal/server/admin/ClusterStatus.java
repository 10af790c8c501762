package io.blocklane.internal.server.admin;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.cluster.Cluster;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Merges the other nodes' traffic into this node's status, since only a volume's leader sees its I/O. */
final class ClusterStatus {
    private final StatusReport own;
    private final @Nullable Cluster cluster;

    ClusterStatus(StatusReport own, @Nullable Cluster cluster) {
        this.own = own;
        this.cluster = cluster;
        if (cluster != null) {
            cluster.answerStatusWith(this::measure);
        }
    }

    /** Measures this node's status for another node. It runs on a thread that serves peer requests. */
    private String measure() throws IOException {
        StatusReport.Reading start = own.begin();
        try {
            Thread.sleep(StatusReport.PERIOD.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the server is stopping");
        }
        return Api.JSON.writeValueAsString(own.since(start));
    }

    /**
     * Asks the other nodes for their status, measured over the same second as this node's. The result is keyed by node
     * name, and is empty for a node that does not answer.
     */
    CompletableFuture<Map<String, Optional<String>>> askOthers() {
        return cluster == null
                ? CompletableFuture.completedFuture(Map.of())
                : cluster.queries().statusOfOthers(StatusReport.PERIOD);
    }

    Api.StatusView merge(Api.StatusView here, Map<String, Optional<String>> others) {
        if (cluster == null) {
            return here;
        }
        Map<String, Api.StatusView> all = new TreeMap<>(Map.of(cluster.name(), here));
        List<String> warnings = new ArrayList<>();
        others.forEach((node, status) -> status.ifPresentOrElse(
                json -> all.put(node, parse(json)),
                () -> warnings.add("the figures leave out node " + node + ", which gave none")));
        Map<String, Api.Rates> volumes = new TreeMap<>();
        all.forEach((node, status) -> {
            status.volumes().forEach((volume, rates) -> volumes.merge(volume, rates, ClusterStatus::sum));
            status.warnings().forEach(warning -> warnings.add("on node " + node + ", " + warning));
        });
        return new Api.StatusView(
                here.version(),
                here.pid(),
                here.started(),
                here.health(),
                here.failure(),
                here.portals(),
                here.notices(),
                here.space(),
                all.values().stream()
                        .map(Api.StatusView::rates)
                        .reduce(ClusterStatus::sum)
                        .orElseThrow(),
                volumes,
                all.entrySet().stream()
                        .flatMap(node -> node.getValue().connections().stream().map(one -> one.on(node.getKey())))
                        .toList(),
                all.values().stream()
                        .flatMap(status -> status.refusals().stream())
                        .sorted(Comparator.comparing(Api.RefusalView::last).reversed())
                        .toList(),
                warnings,
                here.dataPath());
    }

    private static Api.StatusView parse(String json) {
        try {
            // A node of a newer version may send fields and values that this one does not know.
            return Api.JSON
                    .readerFor(Api.StatusView.class)
                    .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                    .with(DeserializationFeature.READ_UNKNOWN_ENUM_VALUES_AS_NULL)
                    .readValue(json);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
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
