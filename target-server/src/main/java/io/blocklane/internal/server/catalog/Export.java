package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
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

    /** The id of the NVMe namespace that a LUN appears as. Namespace ids start at 1. */
    public static int nsidOf(int lun) {
        return lun + 1;
    }

    /** @param host the name of a host, {@link #GROUP_MARK} and the name of a group of hosts, or null for any host */
    public record Grant(
            @JsonProperty("host") @Nullable String host,
            @JsonProperty("readOnly") boolean readOnly) {
        public static final String GROUP_MARK = "@";

        @JsonIgnore
        public boolean isToGroup() {
            return host != null && host.startsWith(GROUP_MARK);
        }

        private boolean appliesTo(@Nullable Host asker) {
            return host == null || (asker != null && asker.grantees().anyMatch(host::equals));
        }
    }

    /**
     * Returns the grant that applies to the host. Its own grant comes first, then those of its groups, of which a writable one
     * wins, and last the grant to any host.
     */
    public Optional<Grant> grantTo(@Nullable Host host) {
        return grants.stream()
                .filter(grant -> grant.appliesTo(host))
                .min(Comparator.comparing((Grant grant) -> grant.host() == null)
                        .thenComparing(Grant::isToGroup)
                        .thenComparing(Grant::readOnly));
    }

    /**
     * Returns the export with these grants appended, replacing earlier grants to the same hosts. A snapshot's grants
     * are always read-only.
     */
    Export granting(List<Grant> added, CatalogState state) {
        Map<Optional<String>, Grant> byHost = new LinkedHashMap<>();
        grants.forEach(grant -> byHost.put(Optional.ofNullable(grant.host()), grant));
        for (Grant grant : added) {
            Optional<String> host = Optional.ofNullable(grant.host())
                    .map(name -> grant.isToGroup()
                            ? Grant.GROUP_MARK + Names.check("host group", name.substring(Grant.GROUP_MARK.length()))
                            : state.host(name).name());
            byHost.remove(host);
            byHost.put(host, new Grant(host.orElse(null), grant.readOnly() || volume.contains("@")));
        }
        return new Export(volume, target, lun, List.copyOf(byHost.values()));
    }

    Export withoutGrantsTo(Set<String> hosts) {
        return new Export(
                volume,
                target,
                lun,
                grants.stream()
                        .filter(grant -> grant.host() == null || !hosts.contains(grant.host()))
                        .toList());
    }

    List<Grant> grantsOtherThan(@Nullable String host) {
        return grants.stream()
                .filter(grant -> !Objects.equals(grant.host(), host))
                .toList();
    }
}
