package io.blocklane.internal.server.cluster.replica;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import java.util.stream.Stream;

/**
 * Where a volume's or a snapshot's content comes from, in log indexes. Each replica's store has a tree of its own, and
 * this is what two of them can compare.
 *
 * @param stretches the latest few, oldest first. A creation, a clone or a rollback starts one
 */
public record VolumeAncestry(@JsonProperty("stretches") List<Stretch> stretches) {
    private static final long OPEN = Long.MAX_VALUE;
    private static final int MAX_STRETCHES = 32;

    /** @param until the last entry whose writes it has */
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

    /** The last entry that both have seen, or -1 if they are not known to be related. */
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

    public boolean leadsTo(VolumeAncestry later) {
        return later.stretches.stream()
                .anyMatch(stretch -> stretch.born() == last().born() && stretch.until() >= last().until());
    }
}
