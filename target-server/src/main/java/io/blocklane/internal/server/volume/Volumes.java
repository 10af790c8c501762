package io.blocklane.internal.server.volume;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A set of volumes and their snapshots, which are volumes that take no writes. Calls but {@link #find} may block. */
public interface Volumes {

    /** After a {@link VolumeChange.Branch}, the one found earlier is no longer ready. */
    Optional<Volume> find(long id);

    /** For a backup or a restore, which any node of a cluster may run. Its requests may block their caller. */
    default Optional<Volume> findForTransfer(long id) {
        return find(id);
    }

    VolumeSpace space(long id, List<Long> snapshots);

    /** As {@link #space(long, List)} for each, in order, but with work that is linear in their number. */
    default List<VolumeSpace> spaceOfSnapshots(List<Long> ids) {
        return ids.stream().map(id -> space(id, List.of())).toList();
    }

    /** As {@link #space(long, List)}, without waiting for another node: perhaps an earlier figure, or none yet. */
    default Optional<VolumeSpace> recentSpace(long id, List<Long> snapshots) {
        return Optional.of(space(id, snapshots));
    }

    /** True unless it is known to be empty. */
    default boolean holdsData(long id) {
        return space(id, List.of()).live() > 0;
    }

    PoolSpace space();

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

        /** The block was damaged, and has been repaired from another copy. */
        default void repaired(long id, long offset) {}

        /** The digests of that group's replicas are not all the same. */
        default void replicasDiffer(int group) {}
    }
}
