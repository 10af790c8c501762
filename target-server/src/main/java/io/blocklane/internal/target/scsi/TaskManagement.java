package io.blocklane.internal.target.scsi;

import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The task management functions. Each answers only once the writes that it affects are applied or dead. */
public final class TaskManagement {
    public enum Result {
        COMPLETE,
        NO_SUCH_TASK,
        NO_SUCH_LUN,
        NOT_SUPPORTED
    }

    private TaskManagement() {}

    /** Tags are unique within a connection only. */
    public static CompletableFuture<Result> abortTask(TaskSet connection, long tag) {
        return connection
                .abort(task -> task.tag == tag, true)
                .thenApply(found -> found ? Result.COMPLETE : Result.NO_SUCH_TASK);
    }

    public static CompletableFuture<Result> abortTaskSet(Nexus nexus, long lun) {
        return withPath(nexus, lun, path -> abort(Stream.of(path), nexus));
    }

    public static CompletableFuture<Result> clearTaskSet(Nexus nexus, long lun) {
        return withPath(nexus, lun, path -> abort(path.unit().paths().stream(), nexus));
    }

    public static CompletableFuture<Result> resetLogicalUnit(Nexus nexus, long lun) {
        return withPath(nexus, lun, path -> reset(List.of(path.unit()), nexus, Sense.BUS_DEVICE_RESET_OCCURRED));
    }

    /** Resets the logical units that the nexus can see. */
    public static CompletableFuture<Result> resetTarget(Nexus nexus) {
        return reset(nexus.paths().stream().map(LunPath::unit).toList(), nexus, Sense.BUS_RESET_OCCURRED)
                .thenApply(done -> Result.COMPLETE);
    }

    private static CompletableFuture<?> reset(List<LogicalUnit> units, Nexus requester, Sense announcement) {
        units.forEach(unit -> unit.reset(announcement));
        units.stream()
                .flatMap(unit -> unit.paths().stream())
                .forEach(path -> path.nexus().connections().forEach(connection -> connection.noteReset(path.lun())));
        return abort(units.stream().flatMap(unit -> unit.paths().stream()), requester);
    }

    /** Reservation commands are spared, or two that preempt each other would wait for each other. */
    static CompletableFuture<?> abortPreempted(LogicalUnit unit, Set<NexusId> preempted) {
        return abort(
                unit.paths().stream()
                        .filter(path -> preempted.contains(path.nexus().id())),
                null,
                task -> task.cdb.opcode() != Opcode.PERSISTENT_RESERVE_OUT);
    }

    private static CompletableFuture<Result> withPath(
            Nexus nexus, long lun, Function<LunPath, CompletableFuture<?>> function) {
        LunPath path = nexus.path(Lun.decode(lun));
        return path == null
                ? CompletableFuture.completedFuture(Result.NO_SUCH_LUN)
                : function.apply(path).thenApply(done -> Result.COMPLETE);
    }

    private static CompletableFuture<?> abort(Stream<LunPath> paths, Nexus requester) {
        return abort(paths, requester, task -> true);
    }

    private static CompletableFuture<?> abort(
            Stream<LunPath> paths, @Nullable Nexus requester, Predicate<ScsiTask> filter) {
        return CompletableFuture.allOf(paths.flatMap(path -> path.nexus().connections().stream()
                        .map(connection -> connection.abort(
                                task -> task.lun == path.lun() && filter.test(task), path.nexus() == requester)))
                .toArray(CompletableFuture<?>[]::new));
    }
}
