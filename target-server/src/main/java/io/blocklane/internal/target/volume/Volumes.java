package io.blocklane.internal.target.volume;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A set of volumes and their snapshots, which are volumes that take no writes. Calls may block. */
public interface Volumes {
    /** Durable on return. Every acknowledged write is flushed before a snapshot, a branch or a resize. */
    void apply(VolumeChange change) throws IOException;

    /** After a {@link VolumeChange.Branch}, the one found earlier is no longer ready. */
    Optional<Volume> find(long id);

    VolumeSpace space(long id, List<Long> snapshots);

    PoolSpace space();

    void limit(SpaceLimit limit);

    /** Whether the volume has had no change since it had the snapshot's content. */
    boolean isUnchangedSince(long id, long snapshot);

    /** Visits, in order, the ranges in which a snapshot differs from another or, without one, from zeros. */
    void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException;

    /** Reads every stored block from the disk, once however many volumes share it. */
    void scrub(ScrubVisitor visitor) throws IOException;

    interface DiffVisitor {
        /** At most {@link Volume#MAX_TRANSFER} bytes. An empty hole only shows how far a long search has come. */
        void differs(long offset, int length, boolean hole) throws IOException;
    }

    interface ScrubVisitor {
        /** May sleep to slow the scrub down, or throw to end it. */
        void checked(int bytes) throws IOException;

        /** For each volume and snapshot that has the block. */
        void damaged(long id, long offset);
    }
}
