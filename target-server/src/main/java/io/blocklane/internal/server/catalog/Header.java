package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the catalog holds besides its volumes, hosts, exports and tokens.
 *
 * @param id a random id that is part of every default IQN, so that two servers' targets never share a name
 * @param unfinished the intents that the store has yet to carry out, in order. The catalog and the store may have
 *     separate logs, so the catalog records its intent first
 * @param scratch the unnamed volumes of the transfers under way, by their tokens
 */
public record Header(
        @JsonProperty("id") String id,
        @JsonProperty("nextVolume") long nextVolume,
        @JsonProperty("space") SpaceLimit space,
        @JsonProperty("nextSerial") long nextSerial,
        @JsonProperty("unfinished") List<Intent> unfinished,
        @JsonProperty("scratch") Map<String, VolumeSpec> scratch,
        @JsonProperty("cluster") ClusterMap cluster) {
    static final Header EMPTY = new Header("", 1, SpaceLimit.DEFAULT, 1, List.of(), Map.of(), ClusterMap.NONE);

    /**
     * A change that the catalog has committed, and that the store has yet to carry out.
     *
     * @param serial lets a group make the change only once, however many nodes ask for it
     */
    public record Intent(
            @JsonProperty("serial") long serial,
            @JsonProperty("change") StoreChange change) {}

    long nextIdIn(int group) {
        return VolumeSpec.idOf(group, nextVolume);
    }

    Header withId(String next) {
        return new Header(next, nextVolume, space, nextSerial, unfinished, scratch, cluster);
    }

    Header with(SpaceLimit next) {
        return new Header(id, nextVolume, next, nextSerial, unfinished, scratch, cluster);
    }

    Header with(ClusterMap next) {
        return new Header(id, nextVolume, space, nextSerial, unfinished, scratch, next);
    }

    Header afterTakingId() {
        return new Header(id, nextVolume + 1, space, nextSerial, unfinished, scratch, cluster);
    }

    /** Returns the header with the next volume id and the next serial raised to at least these values. */
    Header countingFrom(long volume, long serial) {
        return new Header(
                id, Math.max(nextVolume, volume), space, Math.max(nextSerial, serial), unfinished, scratch, cluster);
    }

    Header withIntent(StoreChange change) {
        List<Intent> next = Stream.concat(unfinished.stream(), Stream.of(new Intent(nextSerial, change)))
                .toList();
        return new Header(id, nextVolume, space, nextSerial + 1, next, scratch, cluster);
    }

    Header withoutIntents(Predicate<Intent> settled) {
        List<Intent> next = unfinished.stream().filter(settled.negate()).toList();
        return new Header(id, nextVolume, space, nextSerial, next, scratch, cluster);
    }

    Header withScratch(String token, @Nullable VolumeSpec spec) {
        Map<String, VolumeSpec> next = new TreeMap<>(scratch);
        next.compute(token, (key, old) -> spec);
        return new Header(id, nextVolume, space, nextSerial, unfinished, next, cluster);
    }

    public Optional<Intent> firstIntent(int group) {
        return unfinished.stream()
                .filter(intent -> intent.change().group() == group)
                .findFirst();
    }

    List<StoreChange> intentsSince(Header earlier) {
        return unfinished.stream()
                .filter(intent -> intent.serial() >= earlier.nextSerial)
                .map(Intent::change)
                .toList();
    }

    public boolean isResizing(long volume) {
        return unfinished.stream()
                .anyMatch(intent -> intent.change() instanceof StoreChange.Resize resize && resize.id() == volume);
    }

    /**
     * Whether the store has yet to give the volume its content, after its creation or a rollback. Until then nobody may
     * use it.
     */
    boolean awaitsContent(long volume) {
        return unfinished.stream()
                .map(Intent::change)
                .anyMatch(change -> (change instanceof StoreChange.Create create
                                && create.spec().id() == volume)
                        || (change instanceof StoreChange.Branch branch
                                && branch.spec().id() == volume)
                        || (change instanceof StoreChange.Snapshot snapshot
                                && snapshot.sources().containsKey(volume)));
    }
}
