package io.blocklane.internal.target.scsi;

import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Sense;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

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
        return withPath(nexus, lun, TaskManagement::reset);
    }

    private static CompletableFuture<?> reset(LunPath requester) {
        LogicalUnit unit = requester.unit();
        unit.paths().forEach(path -> path.raise(Sense.BUS_DEVICE_RESET_OCCURRED));
        return abort(unit.paths().stream(), requester.nexus());
    }

    private static CompletableFuture<Result> withPath(
            Nexus nexus, long lun, Function<LunPath, CompletableFuture<?>> function) {
        LunPath path = nexus.path(Lun.decode(lun));
        return path == null
                ? CompletableFuture.completedFuture(Result.NO_SUCH_LUN)
                : function.apply(path).thenApply(done -> Result.COMPLETE);
    }

    private static CompletableFuture<?> abort(Stream<LunPath> paths, Nexus requester) {
        return CompletableFuture.allOf(paths.flatMap(path -> path.nexus().connections().stream()
                        .map(connection -> connection.abort(task -> task.lun == path.lun(), path.nexus() == requester)))
                .toArray(CompletableFuture<?>[]::new));
    }
}
