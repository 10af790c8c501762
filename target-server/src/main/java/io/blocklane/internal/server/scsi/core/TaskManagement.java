package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.reservation.Registrant;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The task management functions of SAM-5. Each function completes only once every write that it affects has either been
 * applied or can no longer be applied.
 */
public final class TaskManagement {
    public enum Result {
        COMPLETE,
        NO_SUCH_TASK,
        NO_SUCH_LUN,
        NOT_SUPPORTED
    }

    private TaskManagement() {}

    /** Aborts a task of one connection, because tags are unique only within a connection. */
    public static CompletableFuture<Result> abortTask(TaskSet connection, long tag) {
        return connection
                .abort(task -> task.tag == tag, true)
                .thenApply(found -> found ? Result.COMPLETE : Result.NO_SUCH_TASK);
    }

    public static CompletableFuture<Result> abortTaskSet(Nexus nexus, long lun) {
        return withPath(nexus, lun, path -> abort(Stream.of(path), nexus));
    }

    public static CompletableFuture<Result> clearTaskSet(Nexus nexus, long lun) {
        return withPath(
                nexus, lun, path -> path.isReadOnly() ? abort(Stream.of(path), nexus) : abortAll(path.unit(), nexus));
    }

    public static CompletableFuture<Result> resetLogicalUnit(Nexus nexus, long lun) {
        return withPath(nexus, lun, path -> reset(path, Sense.BUS_DEVICE_RESET_OCCURRED));
    }

    /** Resets the logical units that the nexus can see. */
    public static CompletableFuture<Result> resetTarget(Nexus nexus) {
        return Futures.all(nexus.paths().stream().map(path -> reset(path, Sense.BUS_RESET_OCCURRED)))
                .thenApply(done -> Result.COMPLETE);
    }

    /**
     * Resets a logical unit. A reset over a read-only path aborts only that path's commands, because a read-only host
     * must not be able to break another host's reservation.
     */
    private static CompletableFuture<?> reset(LunPath from, Sense announcement) {
        if (from.isReadOnly()) {
            from.raise(announcement);
            return abort(Stream.of(from), from.nexus());
        }
        resetAndRefuseEarlierWrites(from.unit(), announcement);
        return CompletableFuture.allOf(
                abortAll(from.unit(), from.nexus()), from.unit().exported().fenceProtocolsOtherThan(from.unit()));
    }

    private static void resetAndRefuseEarlierWrites(LogicalUnit unit, Sense announcement) {
        unit.reset(announcement);
        unit.paths()
                .forEach(path -> path.nexus().connections().forEach(connection -> connection.noteReset(path.lun())));
    }

    /**
     * Resets the unit on a new leader that is about to serve. A host may have abandoned a write that it sent to this
     * node and written newer data through another node, so the old write must not be applied.
     */
    static CompletableFuture<?> takeOver(LogicalUnit unit) {
        resetAndRefuseEarlierWrites(unit, Sense.BUS_DEVICE_RESET_OCCURRED);
        // An abort waits for its commands. Reservation commands are spared, as they may be waiting for the old leader.
        return CompletableFuture.allOf(
                abort(
                        unit.paths().stream(),
                        null,
                        task -> task.cdb().opcode() != Opcode.PERSISTENT_RESERVE_OUT
                                && task.cdb().opcode() != Opcode.PERSISTENT_RESERVE_IN),
                abortCopies(unit, (task, device) -> true));
    }

    private static CompletableFuture<?> abortAll(LogicalUnit unit, Nexus requester) {
        return CompletableFuture.allOf(
                abort(unit.paths().stream(), requester), abortCopies(unit, (task, device) -> true));
    }

    /** Aborts all commands of a path that has lost its write access. */
    static CompletableFuture<?> abortOn(LunPath path) {
        return abort(Stream.of(path), null, task -> true);
    }

    static CompletableFuture<?> abortCopies(LogicalUnit unit, BiPredicate<ScsiTask, CopyDevice> filter) {
        return Futures.all(unit.copies().entrySet().stream()
                .filter(copy -> filter.test(copy.getKey(), copy.getValue()))
                .map(copy -> copy.getKey()
                        .set
                        .abort(task -> task == copy.getKey() && unit.copies().containsKey(task), false)));
    }

    /**
     * Aborts the commands of preempted registrants. PERSISTENT RESERVE OUT is exempt, because two commands that preempt
     * each other would otherwise deadlock.
     */
    static CompletableFuture<?> abortPreempted(LogicalUnit unit, Set<Registrant> preempted) {
        return CompletableFuture.allOf(
                abort(
                        unit.paths().stream()
                                .filter(path -> preempted.contains(path.nexus().id())),
                        null,
                        task -> task.cdb().opcode() != Opcode.PERSISTENT_RESERVE_OUT),
                abortCopies(unit, (task, device) -> preempted.contains(device.nexus())));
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
        return Futures.all(paths.flatMap(path -> path.nexus().connections().stream()
                .map(connection -> connection.abort(
                        task -> task.lun == path.lun() && filter.test(task), path.nexus() == requester))));
    }
}
