package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.server.volume.Throttle;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a connection's commands for capped volumes away from its buffer pool, so that a cap delays no other volume. A
 * read or a write waits here until the cap has let it through. A command that does many I/Os has to hold its buffer
 * while it waits for each, so a connection runs one of those at a time. Only the connection's thread uses this class.
 */
final class CapQueue {
    private static final Set<Integer> TRANSFERS = Set.of(
            Opcode.READ_6,
            Opcode.READ_10,
            Opcode.READ_12,
            Opcode.READ_16,
            Opcode.WRITE_6,
            Opcode.WRITE_10,
            Opcode.WRITE_12,
            Opcode.WRITE_16,
            Opcode.ORWRITE_16);

    /** A command in line. It is compared by identity, since its task may be reused before a grant arrives. */
    private static final class Ticket {
        final ScsiTask task;
        /** Set while the cap has yet to let the command through. */
        @Nullable
        Throttle awaited;

        Ticket(ScsiTask task) {
            this.task = task;
        }

        void cancel() {
            if (awaited != null) {
                awaited.cancel(this);
                awaited = null;
            }
        }
    }

    private final TaskSet set;
    private final Consumer<ScsiTask> passed;
    /** For each LUN, its commands in order of arrival, which keeps the promise of an ordered command. */
    private final Map<Integer, Deque<Ticket>> lines = new HashMap<>();

    private @Nullable ScsiTask runningLong;

    CapQueue(TaskSet set, Consumer<ScsiTask> passed) {
        this.set = set;
        this.passed = passed;
    }

    /** Passes the task on, at once unless its volume has a cap. */
    void add(ScsiTask task) {
        LunPath path = set.nexus().path(task.lun);
        Throttle throttle =
                path != null && path.unit().throttle().isCapped() ? path.unit().throttle() : null;
        if ((throttle == null && lineOf(task) == null) || mayOvertake(task)) {
            passed.accept(task);
            return;
        }
        Ticket ticket = new Ticket(task);
        lines.computeIfAbsent(task.lun, lun -> new ArrayDeque<>()).add(ticket);
        if (throttle != null && TRANSFERS.contains(task.cdb.opcode()) && !isLong(task)) {
            ticket.awaited = throttle;
            throttle.reserve(
                    ticket,
                    task.transferLength(),
                    set,
                    set.nexus().destination().lane().weight(),
                    () -> set.owner().execute(() -> onGranted(ticket)));
        }
        advance(task);
    }

    private @Nullable Deque<Ticket> lineOf(ScsiTask task) {
        return lines.isEmpty() ? null : lines.get(task.lun);
    }

    /** A host's path checker must not wait behind its reads. */
    private boolean mayOvertake(ScsiTask task) {
        Deque<Ticket> line = lineOf(task);
        return !task.ordered
                && !TRANSFERS.contains(task.cdb.opcode())
                && !isLong(task)
                && (line == null || line.stream().noneMatch(ticket -> ticket.task.ordered));
    }

    private static boolean isLong(ScsiTask task) {
        return task.mayTakePieces() || CommandTable.needsScratch(task.cdb.opcode());
    }

    private void onGranted(Ticket ticket) {
        if (ticket.awaited != null) {
            ticket.awaited = null;
            ticket.task.prepaid = true;
            advance(ticket.task);
            set.admit();
        }
    }

    /** Passes on what is ready at the head of the line that the task belongs to. */
    private void advance(ScsiTask member) {
        Deque<Ticket> line = lineOf(member);
        if (line == null) {
            return;
        }
        for (Ticket head = line.peek();
                head != null && head.awaited == null && !(isLong(head.task) && runningLong != null);
                head = line.peek()) {
            line.remove();
            runningLong = isLong(head.task) ? head.task : runningLong;
            passed.accept(head.task);
        }
        if (line.isEmpty()) {
            lines.remove(member.lun);
        }
    }

    /** For a task that is aborted, and has only its status to send. */
    void waive(ScsiTask task) {
        if (remove(task)) {
            passed.accept(task);
            advance(task);
        }
    }

    /** Returns whether the task was in line. */
    boolean remove(ScsiTask task) {
        Deque<Ticket> line = lineOf(task);
        if (line == null) {
            return false;
        }
        line.stream().filter(ticket -> ticket.task == task).forEach(Ticket::cancel);
        return line.removeIf(ticket -> ticket.task == task);
    }

    /** The task has ended. */
    void release(ScsiTask task) {
        if (task == runningLong) {
            runningLong = null;
            // The task's own line goes last, so that it cannot keep the turn from the others.
            lines.values().stream()
                    .map(line -> line.element().task)
                    .sorted(Comparator.comparing(head -> head.lun == task.lun))
                    .toList()
                    .forEach(this::advance);
        } else {
            advance(task);
        }
    }

    /** Lets through every command that waits for its cap. */
    void lift() {
        for (Ticket ticket : lines.values().stream().flatMap(Deque::stream).toList()) {
            if (ticket.awaited != null) {
                ticket.cancel();
                ticket.task.prepaid = true;
                advance(ticket.task);
            }
        }
    }

    void clear() {
        lines.values().forEach(line -> line.forEach(Ticket::cancel));
        lines.clear();
    }
}
