package io.blocklane.internal.server.admin;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.cluster.Cluster;
import io.blocklane.internal.server.cluster.node.NodeQuestion;
import io.blocklane.internal.server.cluster.node.NodeQuestion.Topic;
import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Extends the status, the space and the scrub to all nodes, and answers when they ask. A single server has no others. */
final class WholeCluster {
    private static final Duration TIMEOUT = StatusReport.PERIOD.multipliedBy(3);

    private final StatusReport status;
    private final Volumes store;
    private final Scrubber scrubber;
    private final @Nullable Cluster cluster;

    WholeCluster(StatusReport status, Volumes store, Scrubber scrubber, @Nullable Cluster cluster) {
        this.status = status;
        this.store = store;
        this.scrubber = scrubber;
        this.cluster = cluster;
        if (cluster != null) {
            cluster.answerQuestionsWith(this::answer);
        }
    }

    /** Runs on a thread that serves other nodes. */
    private String answer(NodeQuestion question) throws IOException {
        return Api.JSON.writeValueAsString(
                switch (question.topic()) {
                    case STATUS -> {
                        StatusReport.Reading start = status.begin();
                        SystemClock.INSTANCE.sleep(StatusReport.PERIOD);
                        yield status.since(start);
                    }
                    case SPACE -> ApiValues.view(store.space());
                    case SCRUB -> scrubber.status();
                    case START_SCRUB -> scrubber.start(new Api.NewScrub(question.rate()));
                    case STOP_SCRUB -> {
                        scrubber.close();
                        yield scrubber.status();
                    }
                });
    }

    /** The result is keyed by node name, and is empty for a node that does not answer. */
    CompletableFuture<Map<String, Optional<String>>> askOthers(NodeQuestion question) {
        return cluster == null
                ? CompletableFuture.completedFuture(Map.of())
                : cluster.queries().askOthers(question, TIMEOUT);
    }

    /** @param others what they have answered for the same second */
    Api.StatusView status(Api.StatusView here, Map<String, Optional<String>> others) {
        return merge(here, others, Api.StatusView.class, ClusterSums::status);
    }

    Api.SpaceView space(Api.SpaceView here) {
        return merge(here, askOthers(new NodeQuestion(Topic.SPACE)).join(), Api.SpaceView.class, ClusterSums::space);
    }

    /** @param here the result of doing on this node what the question asks */
    Api.ScrubView scrub(Api.ScrubView here, NodeQuestion question) {
        return merge(here, askOthers(question).join(), Api.ScrubView.class, ClusterSums::scrub);
    }

    void stopOtherScrubs() throws IOException {
        List<String> silent = askOthers(new NodeQuestion(Topic.STOP_SCRUB)).join().entrySet().stream()
                .filter(answer -> answer.getValue().isEmpty())
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
        if (!silent.isEmpty()) {
            throw new IOException(
                    "the scrub has stopped, except perhaps on " + String.join(", ", silent) + ", which gave no answer");
        }
    }

    private <T> T merge(
            T here, Map<String, Optional<String>> others, Class<T> type, Function<ClusterSums.Answers<T>, T> sum) {
        if (cluster == null) {
            return here;
        }
        SortedMap<String, T> byNode = new TreeMap<>(Map.of(cluster.name(), here));
        others.forEach((node, answer) -> answer.ifPresent(json -> byNode.put(node, parse(json, type))));
        return sum.apply(new ClusterSums.Answers<>(
                here,
                byNode,
                others.keySet().stream()
                        .filter(node -> !byNode.containsKey(node))
                        .sorted()
                        .toList()));
    }

    private static <T> T parse(String json, Class<T> type) {
        try {
            // A node of a newer version may send fields and values that this one does not know.
            return Api.JSON
                    .readerFor(type)
                    .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                    .with(DeserializationFeature.READ_UNKNOWN_ENUM_VALUES_AS_NULL)
                    .readValue(json);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }
}
