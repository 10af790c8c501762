package io.blocklane.internal.server.volume;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A server's drives, as an administrator manages them. A refused request throws an unchecked exception that says why. */
public interface Drives {
    /** The name of the data directory as a drive. */
    String FIRST = "first";

    int MAX_DRIVES = 64;

    enum State {
        ONLINE,
        /** It is slow to answer. Mirrors go on without it, and its other volumes wait. */
        STALLED,
        /** Its directory is gone, or holds nothing. */
        MISSING,
        /** Its directory holds something else. */
        FOREIGN,
        /** Its directory holds an earlier state of the drive. */
        OLD_COPY,
        FAILED
    }

    /**
     * @param device the disk that it lies on, if that is known
     * @param problem why the drive is not online
     * @param warnings what an administrator should know of a drive that works
     * @param errors the reads that found damage, and the times that the drive has failed, since the server started
     * @param requests the latencies of the volumes' requests, which only a single server with several drives measures
     * @param groups on a cluster's node, the groups whose replicas are on the drive
     */
    record Status(
            String name,
            Path path,
            @Nullable String device,
            State state,
            boolean draining,
            @Nullable String problem,
            List<String> warnings,
            PoolSpace space,
            long errors,
            Latencies.Sample requests,
            Latencies.Sample syncs,
            List<Integer> groups) {}

    enum Redundancy {
        /** Every copy is current, and where it should be. */
        OK,
        /** There are enough current copies, and one of them is being moved. */
        MOVING,
        /** There are too few current copies, or they have yet to be compared after a crash. */
        DEGRADED,
        OFFLINE
    }

    /**
     * Where a volume is, by the names of the drives.
     *
     * @param wanted where it should be
     * @param current the drives that have all of its acknowledged writes, whether or not they are online
     * @param problem why the copy that it needs is not making progress
     * @param volumes the ids of all volumes that share its blocks, and so its drives
     */
    record Copies(
            List<String> wanted,
            List<String> current,
            Redundancy redundancy,
            @Nullable CopyProgress progress,
            @Nullable String problem,
            List<Long> volumes) {}

    /** Never waits for a drive. */
    List<Status> list();

    /** Where a volume and its snapshots are, by the one of them that is worst off. Empty on a cluster's node. Never waits for a drive. */
    Optional<Copies> copiesOf(List<Long> ids);

    void add(String name, Path directory) throws IOException;

    /**
     * Starts to move everything off a drive, which also gets nothing new.
     *
     * @param rate the limit of the copies in bytes a second, or null for the default
     */
    void drain(String name, @Nullable Long rate) throws IOException;

    /** Ends a drain, and has a drive that is down opened again at once. */
    void enable(String name) throws IOException;

    /** Adds a drive, and starts to give it the old one's content. The old one is removed once it is empty. */
    void replace(String old, String name, Path directory, @Nullable Long rate) throws IOException;

    /** Removes a drive that holds nothing. */
    void remove(String name) throws IOException;

    /**
     * Starts to move volumes and snapshots, with all that shares blocks with them.
     *
     * @param drives the names of drives that they have to be on afterwards
     * @param copies null to keep the number of copies
     */
    void place(List<Long> ids, List<String> drives, @Nullable Integer copies, @Nullable Long rate) throws IOException;
}
