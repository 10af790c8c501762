package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
        @JsonProperty("cluster") ClusterMap cluster,

        @JsonProperty("moves") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<GroupMove> moves,

        @JsonProperty("cuts") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<SnapshotCut> cuts) {
    static final Header EMPTY =
            new Header("", 1, SpaceLimit.DEFAULT, 1, List.of(), Map.of(), ClusterMap.NONE, List.of(), List.of());

    /**
     * A change that the catalog has committed, and that the store has yet to carry out.
     *
     * @param serial lets a group make the change only once, however many nodes ask for it
     */
    public record Intent(
            @JsonProperty("serial") long serial,
            @JsonProperty("change") StoreChange change) {}

    /** Moves and cuts are stored only while there are any, because a node of the first level does not know them. */
    public Header {
        moves = Objects.requireNonNullElse(moves, List.of());
        cuts = Objects.requireNonNullElse(cuts, List.of());
    }

    long nextIdIn(int group) {
        return VolumeSpec.idOf(group, nextVolume);
    }

    Header withId(String next) {
        return new Header(next, nextVolume, space, nextSerial, unfinished, scratch, cluster, moves, cuts);
    }

    Header with(SpaceLimit next) {
        return new Header(id, nextVolume, next, nextSerial, unfinished, scratch, cluster, moves, cuts);
    }

    Header with(ClusterMap next) {
        return new Header(id, nextVolume, space, nextSerial, unfinished, scratch, next, moves, cuts);
    }

    Header afterTakingId() {
        return new Header(id, nextVolume + 1, space, nextSerial, unfinished, scratch, cluster, moves, cuts);
    }

    /** Returns the header with the next volume id and the next serial raised to at least these values. */
    Header countingFrom(long volume, long serial) {
        return new Header(
                id,
                Math.max(nextVolume, volume),
                space,
                Math.max(nextSerial, serial),
                unfinished,
                scratch,
                cluster,
                moves,
                cuts);
    }

    Header withIntent(StoreChange change) {
        List<Intent> next = Stream.concat(unfinished.stream(), Stream.of(new Intent(nextSerial, change)))
                .toList();
        List<GroupMove> nextMoves =
                moves.stream().map(move -> move.after(change)).toList();
        return new Header(id, nextVolume, space, nextSerial + 1, next, scratch, cluster, nextMoves, cuts);
    }

    Header withoutIntents(Predicate<Intent> settled) {
        List<Intent> next = unfinished.stream().filter(settled.negate()).toList();
        List<SnapshotCut> open = cuts.stream()
                .filter(cut -> cut.sources().keySet().stream().anyMatch(snapshot -> givesContent(next, snapshot)))
                .toList();
        return new Header(id, nextVolume, space, nextSerial, next, scratch, cluster, moves, open);
    }

    Header withScratch(String token, @Nullable VolumeSpec spec) {
        Map<String, VolumeSpec> next = new TreeMap<>(scratch);
        next.compute(token, (key, old) -> spec);
        return new Header(id, nextVolume, space, nextSerial, unfinished, next, cluster, moves, cuts);
    }

    public Optional<GroupMove> move(long serial) {
        return moves.stream().filter(move -> move.serial() == serial).findAny();
    }

    Header with(GroupMove move) {
        return withPending(
                Stream.concat(without(move).moves.stream(), Stream.of(move))
                        .sorted(Comparator.comparingLong(GroupMove::serial))
                        .toList(),
                cuts);
    }

    Header without(GroupMove move) {
        return withPending(
                moves.stream().filter(other -> other.serial() != move.serial()).toList(), cuts);
    }

    Header with(SnapshotCut cut) {
        return withPending(moves, Stream.concat(cuts.stream(), Stream.of(cut)).toList());
    }

    Header without(SnapshotCut cut) {
        return withPending(
                moves, cuts.stream().filter(other -> !other.equals(cut)).toList());
    }

    private Header withPending(List<GroupMove> nextMoves, List<SnapshotCut> nextCuts) {
        return new Header(id, nextVolume, space, nextSerial, unfinished, scratch, cluster, nextMoves, nextCuts);
    }

    /** Whether the volume's writes have to wait for a {@link SnapshotCut}. */
    public boolean isInCut(long volume) {
        return cuts.stream().anyMatch(cut -> cut.sources().containsValue(volume));
    }

    /** The id that a volume or a snapshot has now, for a caller that read its id just before a move switched it. */
    public long currentIdOf(long earlier) {
        return moves.stream()
                .filter(move -> move.phase() == GroupMove.Phase.SWITCHED
                        && move.obsolete().contains(earlier))
                .findAny()
                .map(move -> move.copyOf(earlier))
                .orElse(earlier);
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
    public boolean awaitsContent(long volume) {
        return givesContent(unfinished, volume)
                || cuts.stream().anyMatch(cut -> cut.sources().containsKey(volume));
    }

    private static boolean givesContent(List<Intent> intents, long volume) {
        return intents.stream()
                .map(Intent::change)
                .anyMatch(change -> (change instanceof StoreChange.Create create
                                && create.spec().id() == volume)
                        || (change instanceof StoreChange.Branch branch
                                && branch.spec().id() == volume)
                        || (change instanceof StoreChange.Snapshot snapshot
                                && snapshot.sources().containsKey(volume)));
    }
}
