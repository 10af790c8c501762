package io.blocklane.internal.server.pool.records;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.JsonRecords;
import io.blocklane.internal.server.volume.Records;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The record, written with every commit, by which a start tells whether it has the pool's latest records.
 *
 * @param version rises with each commit. Its high half is the number of the server's run
 * @param voters the drives that have every commit
 * @param previous while the voters are changing, those before the change. Otherwise the same as the voters
 * @param witness the id of the {@link Witness} that may break a tie, or empty for none
 * @param acknowledged the version that each drive was last known to have on disk. A drive with less is an old copy
 */
public record Quorum(
        @JsonProperty("version") long version,
        @JsonProperty("voters") Set<String> voters,
        @JsonProperty("previous") Set<String> previous,
        @JsonProperty("witness") String witness,
        @JsonProperty("acknowledged") Map<String, Long> acknowledged) {
    static final JsonRecords<Quorum> STORED = new JsonRecords<>("local/quorum", Quorum.class);
    static final Quorum NONE = new Quorum(0, Set.of(), Set.of(), "", Map.of());

    /**
     * The highest run that a start with this drive has begun. It is written before anything of that run, so a later
     * start picks a higher run even if this one got no further than one drive.
     */
    static final String PROMISED_RUN = "local/promised-run";

    static long runOf(long version) {
        return version >>> Integer.SIZE;
    }

    static long firstVersionOf(long run) {
        return run << Integer.SIZE;
    }

    List<Records.Edit> edits() {
        return STORED.edits(Map.of(), Map.of("", this));
    }

    /** Compares the drives' share of the voters with one half, as {@link Integer#compare} does. */
    static int compareWithHalf(Set<String> drives, Set<String> voters) {
        return Long.compare(2 * voters.stream().filter(drives::contains).count(), voters.size());
    }

    /** Whether no commit can have taken place without one of these drives, or without the witness knowing of it. */
    public boolean isMetBy(Set<String> drives, boolean witnessAgrees) {
        return Stream.of(voters, previous).allMatch(side -> compareWithHalf(drives, side) >= (witnessAgrees ? 0 : 1));
    }
}
