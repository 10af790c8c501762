package io.blocklane.internal.server.cluster.replica;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import java.util.stream.Stream;

/**
 * Where a volume's or a snapshot's content comes from, expressed in log indexes. Each replica's store has a snapshot
 * tree of its own, so ancestries are what two replicas can compare.
 *
 * @param stretches the latest few stretches, oldest first. A creation, a clone or a rollback starts a stretch
 */
public record VolumeAncestry(@JsonProperty("stretches") List<Stretch> stretches) {
    private static final long OPEN = Long.MAX_VALUE;
    private static final int MAX_STRETCHES = 32;

    /**
     * A range of log entries whose writes to one volume are part of the content.
     *
     * @param born the index of the entry that started the stretch
     * @param until the index of the last entry whose writes are included
     */
    public record Stretch(
            @JsonProperty("born") long born,
            @JsonProperty("until") long until) {}

    static VolumeAncestry startingAt(long index) {
        return new VolumeAncestry(List.of()).branchAt(index);
    }

    VolumeAncestry branchAt(long index) {
        return new VolumeAncestry(Stream.concat(
                        stretches.stream().skip(Math.max(0, stretches.size() + 1 - MAX_STRETCHES)),
                        Stream.of(new Stretch(index, OPEN)))
                .toList());
    }

    VolumeAncestry frozenAt(long index) {
        return new VolumeAncestry(stretches.stream()
                .map(stretch -> stretch.until() == OPEN ? new Stretch(stretch.born(), index) : stretch)
                .toList());
    }

    public Stretch last() {
        return stretches.get(stretches.size() - 1);
    }

    public boolean takesWrites() {
        return last().until() == OPEN;
    }

    /** The index of the last entry that both ancestries share, or -1 if they are not known to be related. */
    public long forkFrom(VolumeAncestry other) {
        for (int i = stretches.size() - 1; i >= 0; i--) {
            for (Stretch theirs : other.stretches) {
                if (theirs.born() == stretches.get(i).born()) {
                    return Math.min(theirs.until(), stretches.get(i).until());
                }
            }
        }
        return -1;
    }

    /** Whether this content is an ancestor of {@code later}, or the same content. */
    public boolean leadsTo(VolumeAncestry later) {
        return later.stretches.stream()
                .anyMatch(stretch -> stretch.born() == last().born() && stretch.until() >= last().until());
    }
}
