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

/** Adds the traffic of the other nodes to this one's status, since only a volume's leader sees its I/O. */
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

    /** On one of the threads that serve other nodes. */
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

    /** By name, the status of each other node, over the same second as this one's. It is empty for one that gives none. */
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
                warnings);
    }

    private static Api.StatusView parse(String json) {
        try {
            // A node of the next version may say more.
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

    /** Percentiles do not add up, so the 99th is that of the slower node, which is an upper bound. */
    private static Api.Rate sum(Api.Rate one, Api.Rate other) {
        long iops = one.iops() + other.iops();
        return new Api.Rate(
                iops,
                one.bandwidth() + other.bandwidth(),
                (one.meanMicros() * one.iops() + other.meanMicros() * other.iops()) / Math.max(1, iops),
                Math.max(one.p99Micros(), other.p99Micros()));
    }
}
