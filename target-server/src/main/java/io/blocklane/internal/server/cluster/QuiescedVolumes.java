package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.volume.Records;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A group's record of the volumes that hosts must not read or write, because a catalog change such as a rollback is
 * about to replace their content. The record is in the group's log, so every later leader honours it.
 *
 * <p>The change can commit only on the catalog version that it was computed from, so the volumes stay quiesced until
 * the leader enforces a later version. By then the change has either made the volume unready, or can never commit. A
 * node that cancels its change resumes the volumes by raising the version. If that node dies first, the group's leader
 * raises the version.
 */
record QuiescedVolumes(long catalogVersion, List<Long> volumes) {
    static final String KEY = "fence";
    private static final String SEPARATOR = " ";

    /** @param stored the catalog version followed by the volume ids, or empty if no volume is quiesced */
    static QuiescedVolumes parse(String stored) {
        if (stored.isEmpty()) {
            return new QuiescedVolumes(-1, List.of());
        }
        List<Long> numbers =
                Stream.of(stored.split(SEPARATOR, -1)).map(Long::valueOf).toList();
        return new QuiescedVolumes(numbers.get(0), numbers.subList(1, numbers.size()));
    }

    Records.Edit record() {
        return new Records.Put(
                KEY,
                Stream.concat(Stream.of(catalogVersion), volumes.stream())
                        .map(String::valueOf)
                        .collect(Collectors.joining(SEPARATOR)));
    }

    /**
     * Returns the record with one more volume. Several nodes may prepare changes from one catalog version, so their
     * volumes add up. A record of an earlier version is dropped, because its change can no longer commit.
     */
    QuiescedVolumes with(long version, long volume) {
        if (version != catalogVersion) {
            return version > catalogVersion ? new QuiescedVolumes(version, List.of(volume)) : this;
        }
        return new QuiescedVolumes(
                version,
                Stream.concat(volumes.stream(), Stream.of(volume)).distinct().toList());
    }

    boolean standsAt(long enforcedVersion) {
        return enforcedVersion <= catalogVersion;
    }
}
