package io.blocklane.internal.server.volume;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A set of volumes and their snapshots, which are read-only volumes. Every call except {@link #find} may block. */
public interface Volumes {
    /** What {@link #diff} fails with if a restore or an import has come between the two snapshots. Only text crosses to another node. */
    String UNRELATED = "the two snapshots have no history in common";

    /** Looks up a volume or a snapshot. After a {@link StoreChange.Branch}, an instance found earlier is not ready. */
    Optional<Volume> find(long id);

    /**
     * Finds a volume for a backup or a restore, which any node may run. Requests to that volume may block the caller.
     */
    default Optional<Volume> findForTransfer(long id) {
        return find(id);
    }

    VolumeSpace space(long id, List<Long> snapshots);

    /** Returns {@link #space(long, List)} for each snapshot, in order, in time that is linear in their number. */
    default List<VolumeSpace> spaceOfSnapshots(List<Long> ids) {
        return ids.stream().map(id -> space(id, List.of())).toList();
    }

    /** Like {@link #space(long, List)}, but never waits for another node, so the result may be stale or empty. */
    default Optional<VolumeSpace> recentSpace(long id, List<Long> snapshots) {
        return Optional.of(space(id, snapshots));
    }

    /** Returns true unless the volume is known to be empty. */
    default boolean holdsData(long id) {
        return space(id, List.of()).live() > 0;
    }

    PoolSpace space();

    /** Throws if the change could not be carried out now, so that the catalog does not record it. */
    default void requireAvailable(StoreChange change) throws IOException {}

    /** Whether the volume has had no change since it had the snapshot's content. */
    boolean isUnchangedSince(long id, long snapshot);

    /** Visits, in order, the ranges in which a snapshot differs from another or, without one, from zeros. */
    void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException;

    /** Reads every stored block from the disk, once however many volumes share it. */
    void scrub(ScrubVisitor visitor) throws IOException;

    interface DiffVisitor {
        /** Reports a range of at most {@link Volume#MAX_TRANSFER} bytes. A hole of length 0 only reports progress. */
        void differs(long offset, int length, boolean hole) throws IOException;
    }

    interface ScrubVisitor {
        /** Reports progress. It may sleep to throttle the scrub, or throw to end it. */
        void checked(int bytes) throws IOException;

        /** Reports a damaged block, once for each volume and snapshot that contains it. */
        void damaged(long id, long offset);

        /** The block was damaged, and has been repaired from another copy. */
        default void repaired(long id, long offset) {}

        /** The digests of that group's replicas are not all the same. */
        default void replicasDiffer(int group) {}

        /** The volume or snapshot has different digests on its two drives. */
        default void copiesDiffer(long id) {}
    }
}
