package io.blocklane.internal.server.cluster.move;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * How far a volume's copy has come. The new group stores this in its log, in order with the copied blocks, so any of its
 * leaders can resume the copy. The ids are those of snapshots in the old group.
 *
 * @param move the serial of the move
 * @param base the snapshot whose content the copy has, or {@link #NONE} if it is empty
 * @param target the snapshot that is being written over that content, or {@link #NONE}
 * @param offset how far the target has been written
 */
record Arrival(
        @JsonProperty("move") long move,
        @JsonProperty("base") long base,
        @JsonProperty("target") long target,
        @JsonProperty("offset") long offset) {
    static final long NONE = 0;

    static Arrival at(long move, long snapshot) {
        return new Arrival(move, snapshot, NONE, 0);
    }

    boolean isBetweenSteps() {
        return target == NONE;
    }
}
