package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.volume.Records;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A group's record of the volumes that hosts must not read or write, because a catalog change is about to replace their
 * content. It is in the group's log, so every later leader honours it.
 *
 * <p>That change can commit only on the catalog version that it was worked out from, so the fence holds until the leader
 * enforces a later version: by then the change has either made the volume unready, or can never commit. Whoever calls a
 * change off lifts the fence by raising the version. If that node dies first, the group's leader does.
 */
record Fence(long catalogVersion, List<Long> volumes) {
    static final String KEY = "fence";
    private static final String SEPARATOR = " ";

    /** @param stored the version and then the volumes, or empty */
    static Fence parse(String stored) {
        if (stored.isEmpty()) {
            return new Fence(-1, List.of());
        }
        List<Long> numbers =
                Stream.of(stored.split(SEPARATOR, -1)).map(Long::valueOf).toList();
        return new Fence(numbers.get(0), numbers.subList(1, numbers.size()));
    }

    Records.Edit record() {
        return new Records.Put(
                KEY,
                Stream.concat(Stream.of(catalogVersion), volumes.stream())
                        .map(String::valueOf)
                        .collect(Collectors.joining(SEPARATOR)));
    }

    /** Several nodes may work from one version. A fence of an earlier version guards a change that cannot commit. */
    Fence with(long version, long volume) {
        if (version != catalogVersion) {
            return version > catalogVersion ? new Fence(version, List.of(volume)) : this;
        }
        return new Fence(
                version,
                Stream.concat(volumes.stream(), Stream.of(volume)).distinct().toList());
    }

    boolean standsAt(long enforcedVersion) {
        return enforcedVersion <= catalogVersion;
    }
}
