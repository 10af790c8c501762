package io.blocklane.internal.server.cluster.node;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * What the REST API of one node asks of another's. The answer is in the API's own format.
 *
 * @param rate for {@link Topic#START_SCRUB}, in bytes a second, or null for the default
 */
public record NodeQuestion(
        @JsonProperty("topic") Topic topic,
        @JsonProperty("rate") @Nullable Long rate) {
    public enum Topic {
        @JsonProperty("STATUS")
        STATUS,
        @JsonProperty("SPACE")
        SPACE,
        @JsonProperty("SCRUB")
        SCRUB,
        @JsonProperty("START_SCRUB")
        START_SCRUB,
        @JsonProperty("STOP_SCRUB")
        STOP_SCRUB
    }

    /** Answers questions. A call may block while it measures. */
    public interface Answerer {
        String answer(NodeQuestion question) throws IOException;
    }

    public NodeQuestion(Topic topic) {
        this(topic, null);
    }
}
