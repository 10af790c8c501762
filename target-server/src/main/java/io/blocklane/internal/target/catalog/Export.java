package io.blocklane.internal.target.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a volume appears, and to whom.
 *
 * @param target the target's IQN
 */
public record Export(
        @JsonProperty("volume") String volume,
        @JsonProperty("target") String target,
        @JsonProperty("lun") int lun,
        @JsonProperty("grants") List<Grant> grants) {
    public static final int MAX_LUN = 255;

    /** @param host null for any host */
    public record Grant(
            @JsonProperty("host") @Nullable String host,
            @JsonProperty("readOnly") boolean readOnly) {}

    /** A grant to the host itself goes before one to any host. */
    public Optional<Grant> grantTo(@Nullable String host) {
        return grants.stream()
                .filter(grant -> grant.host() == null || grant.host().equals(host))
                .min(Comparator.comparing(grant -> grant.host() == null));
    }

    List<Grant> grantsOtherThan(@Nullable String host) {
        return grants.stream()
                .filter(grant -> !Objects.equals(grant.host(), host))
                .toList();
    }
}
