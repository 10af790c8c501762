package io.blocklane.internal.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The REST API's bodies for drives, and for where a volume's copies are. */
public final class DriveApi {
    private DriveApi() {}

    /** @param path a directory on the server */
    public record NewDrive(@Nullable String name, @Nullable String path) {}

    /** @param rate the limit of the copying, in bytes a second */
    public record Replacement(
            @Nullable String name,
            @Nullable String path,
            @Nullable Long rate) {}

    public record Drain(@Nullable Long rate) {}

    /**
     * @param drives drives that the volume has to be on. Any other copy stays where it is, or goes where there is room
     * @param copies omitted to keep the number of copies
     * @param force to take a copy away although other volumes lose theirs with it
     */
    public record NewCopies(
            @Nullable List<String> drives,
            @Nullable Integer copies,
            @Nullable Long rate,
            boolean force) {}

    public enum DriveState {
        ONLINE,
        STALLED,
        MISSING,
        FOREIGN,
        OLD_COPY,
        FAILED
    }

    /**
     * @param device the disk that it lies on, if it is online
     * @param problem why the drive is not online
     * @param errors the reads that found damage, and the times that the drive stalled or failed, since the server started
     * @param requests null unless the server is a single one with several drives
     * @param volumes the volumes that have or should have a copy on it
     */
    public record DriveView(
            String name,
            String path,
            @Nullable String device,
            DriveState state,
            boolean draining,
            @Nullable String problem,
            List<String> warnings,
            long used,
            long available,
            long errors,
            @Nullable Latency requests,
            @Nullable Latency syncs,
            List<String> volumes,
            List<Integer> groups) {}

    /** Since the drive came online. */
    public record Latency(long meanMicros, long p99Micros) {}

    public enum Redundancy {
        OK,
        MOVING,
        DEGRADED,
        OFFLINE
    }

    /**
     * @param drives where the volume should be
     * @param current the drives that have all of its acknowledged writes
     * @param problem what keeps the two apart
     */
    public record CopiesView(
            Redundancy state,
            List<String> drives,
            List<String> current,
            @Nullable Progress progress,
            @Nullable String problem) {}

    public record Progress(long bytes, long total, @Nullable Long secondsLeft) {}
}
