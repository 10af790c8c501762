package io.blocklane.internal.server.pool.records;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A volume with the snapshots and clones that it shares blocks with. They always lie on the same drives.
 *
 * @param id a number that no other set has
 * @param wanted the drives that should have a copy
 * @param current the drives that have every acknowledged write. There is always one, and no other copy is ever served
 * @param outdated the wanted drives that have an older copy, or part of one
 * @param deferred the changes that were accepted just as the last current copy went offline. The set is not served until
 *     they have been applied
 * @param lastId the highest id that a change has created on all current copies
 * @param round the copying that is under way, so that it can resume after a crash
 * @param rate the limit of that copying, in bytes a second
 * @param differs whether the last scrub found that the current copies differ. Only the first of them serves reads
 */
public record VolumeSet(
        @JsonProperty("id") long id,
        @JsonProperty("members") Map<Long, Member> members,
        @JsonProperty("wanted") List<String> wanted,
        @JsonProperty("current") List<String> current,
        @JsonProperty("outdated") Map<String, Baseline> outdated,
        @JsonProperty("deferred") List<StoreChange> deferred,
        @JsonProperty("lastId") long lastId,
        @JsonProperty("round") @Nullable Round round,
        @JsonProperty("rate") long rate,
        @JsonProperty("differs") boolean differs) {
    public static final long DEFAULT_RATE = 200 << 20;

    /** A volume or a snapshot. Its sizes are recorded so that hosts can be told of it while its drive is offline. */
    public record Member(
            @JsonProperty("spec") VolumeSpec spec,
            @JsonProperty("snapshot") boolean snapshot) {}

    /**
     * What an outdated copy is still good for.
     *
     * @param sequences for its own drive and for current ones, the store's next sequence number at a moment when the
     *     volumes were equal there
     * @param volumes the volumes for which that holds. A rollback ends it
     * @param lastId a snapshot with a higher id may be left from an interrupted change, and have another content
     */
    public record Baseline(
            @JsonProperty("sequences") Map<String, Long> sequences,
            @JsonProperty("volumes") Set<Long> volumes,
            @JsonProperty("lastId") long lastId) {
        public static final long ALL_SNAPSHOTS = Long.MAX_VALUE;

        /** For a drive that has never had the set, or whose copy is not to be trusted. */
        public static final Baseline NONE = new Baseline(Map.of(), Set.of(), 0);

        public Baseline withoutVolume(long volume) {
            return new Baseline(
                    sequences, volumes.stream().filter(id -> id != volume).collect(Collectors.toSet()), lastId);
        }

        Baseline withoutDrive(String drive) {
            Map<String, Long> rest = new HashMap<>(sequences);
            rest.remove(drive);
            return new Baseline(rest, volumes, lastId);
        }

        /** The volumes that can be brought up to date from that drive by what has changed since. */
        public Set<Long> volumesFrom(String source) {
            return sequences.containsKey(source) ? volumes : Set.of();
        }

        public long sequenceOf(String drive) {
            return sequences.getOrDefault(drive, 0L);
        }
    }

    /**
     * One pass of a copy, which brings the target up to the moment at which the source's volumes were frozen.
     *
     * @param sequence the source's next sequence number at that moment
     * @param snapshots all that the round copies, temporary ones included. None is deleted from either drive meanwhile
     * @param frozen the volume of each temporary snapshot that stands for one
     */
    public record Round(
            @JsonProperty("source") String source,
            @JsonProperty("target") String target,
            @JsonProperty("sequence") long sequence,
            @JsonProperty("snapshots") Set<Long> snapshots,
            @JsonProperty("frozen") Map<Long, Long> frozen,
            @JsonProperty("partial") @Nullable Partial partial) {
        public Round with(@Nullable Partial next) {
            return new Round(source, target, sequence, snapshots, frozen, next);
        }

        Round withoutVolume(long volume) {
            Map<Long, Long> rest = new HashMap<>(frozen);
            rest.values().remove(volume);
            return new Round(source, target, sequence, snapshots, rest, partial);
        }

        boolean involves(String drive) {
            return source.equals(drive) || target.equals(drive);
        }
    }

    /**
     * A snapshot that has been copied up to an offset.
     *
     * @param base the id of what its scratch volume was cloned from, or 0
     */
    public record Partial(
            @JsonProperty("snapshot") long snapshot,
            @JsonProperty("base") long base,
            @JsonProperty("scratch") long scratch,
            @JsonProperty("offset") long offset) {}

    public static VolumeSet on(long id, List<String> drives) {
        return new VolumeSet(id, Map.of(), drives, drives, Map.of(), List.of(), 0, null, DEFAULT_RATE, false);
    }

    /** The ids of the members that are not snapshots. */
    public List<Long> volumes() {
        return members.keySet().stream()
                .filter(member -> !member(member).snapshot())
                .toList();
    }

    public List<Long> snapshots() {
        return members.keySet().stream()
                .filter(member -> member(member).snapshot())
                .toList();
    }

    public Member member(long member) {
        return requireNonNull(members.get(member));
    }

    public Baseline baselineOf(String drive) {
        return outdated.getOrDefault(drive, Baseline.NONE);
    }

    /** Whether the set is on the drive, or should be. */
    public boolean involves(String drive) {
        return wanted.contains(drive) || current.contains(drive);
    }

    /** The ids that the drive's store has to keep for this set. */
    public Stream<Long> idsKeptOn(String drive) {
        Stream<Long> ofCopy =
                current.contains(drive) || outdated.containsKey(drive) ? members.keySet().stream() : Stream.empty();
        if (round == null || !round.involves(drive)) {
            return ofCopy;
        }
        return Stream.concat(
                ofCopy,
                Stream.concat(
                        round.snapshots().stream(),
                        Stream.ofNullable(round.partial()).map(Partial::scratch)));
    }

    public VolumeSet edit(Consumer<VolumeSetEditor> change) {
        VolumeSetEditor editor = new VolumeSetEditor(this);
        change.accept(editor);
        return editor.result();
    }
}
