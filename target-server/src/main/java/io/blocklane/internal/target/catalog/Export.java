package io.blocklane.internal.target.catalog;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where a volume appears, and to whom.
 *
 * @param target the target's IQN
 */
public record Export(String volume, String target, int lun, List<Grant> grants) {
    public static final int MAX_LUN = 255;

    /** @param host null for any host */
    public record Grant(@Nullable String host, boolean readOnly) {}

    List<Grant> grantsOtherThan(@Nullable String host) {
        return grants.stream()
                .filter(grant -> !Objects.equals(grant.host(), host))
                .toList();
    }
}
