package io.blocklane.internal.server.export;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Holds back one connection's commands for volumes that have a rate cap, before the commands get buffers. A cap on one
 * volume therefore delays no other volume of the connection. Only the poller thread uses this class.
 *
 * <p>A read or a write waits here until the cap lets it through. A command of many I/Os has to keep its buffer while
 * each I/O waits for the cap, so this queue lets only one such command run at a time.
 */
public final class CapQueue<C extends CapQueue.Command> {
    public enum Shape {
        /** One read or one write, of a size that is known in advance. */
        SINGLE_IO,
        MANY_IOS,
        /** A command that transfers no blocks. */
        CONTROL
    }

    /** What the queue needs to know of a command. */
    public interface Command {
        /** The number by which the connection addresses the volume, such as a LUN. */
        int lun();

        Shape shape();

        /** Whether the command must run after all earlier commands, and before all later ones. */
        boolean isOrdered();

        int transferLength();

        /** The caps have been charged for the command, so its I/O must not be charged again. */
        void markPrepaid();
    }

    /**
     * A command's place in its queue. Tickets are compared by identity, because the command object may be reused before
     * a late grant arrives.
     */
    private final class Ticket {
        final C command;
        /** The throttle that has yet to let the command through, or null. */
        @Nullable
        Throttle awaited;

        Ticket(C command) {
            this.command = command;
        }

        void cancel() {
            if (awaited != null) {
                awaited.cancel(this);
                awaited = null;
            }
        }
    }

    private final Flow flow;
    private final Consumer<C> passed;
    /** The waiting commands of each LUN. They stay in order of arrival, as ordered commands require. */
    private final Map<Integer, Deque<Ticket>> queues = new HashMap<>();

    private @Nullable C runningManyIos;

    public CapQueue(Flow flow, Consumer<C> passed) {
        this.flow = flow;
        this.passed = passed;
    }

    /** Passes the command on: at once if its volume has no cap, and otherwise when its turn comes. */
    public void add(C command, @Nullable ExportedVolume volume) {
        Throttle throttle = volume != null && volume.throttle().isCapped() ? volume.throttle() : null;
        if ((throttle == null && queueOf(command) == null) || mayOvertake(command)) {
            passed.accept(command);
            return;
        }
        Ticket ticket = new Ticket(command);
        queues.computeIfAbsent(command.lun(), lun -> new ArrayDeque<>()).add(ticket);
        if (throttle != null && command.shape() == Shape.SINGLE_IO) {
            ticket.awaited = throttle;
            throttle.reserve(
                    ticket,
                    command.transferLength(),
                    flow,
                    flow.lane().weight(),
                    () -> flow.resumeAfter(() -> grant(ticket)));
        }
        advance(command);
    }

    private @Nullable Deque<Ticket> queueOf(C command) {
        return queues.isEmpty() ? null : queues.get(command.lun());
    }

    /**
     * Control commands may skip the queue, because a host's path checker must not wait behind the host's reads. Nothing
     * overtakes an ordered command.
     */
    private boolean mayOvertake(C command) {
        Deque<Ticket> queue = queueOf(command);
        return !command.isOrdered()
                && command.shape() == Shape.CONTROL
                && (queue == null || queue.stream().noneMatch(ticket -> ticket.command.isOrdered()));
    }

    private void grant(Ticket ticket) {
        if (ticket.awaited != null) {
            ticket.awaited = null;
            ticket.command.markPrepaid();
            advance(ticket.command);
        }
    }

    /** Passes on the commands that are ready at the head of the queue that {@code member} belongs to. */
    private void advance(C member) {
        Deque<Ticket> queue = queueOf(member);
        if (queue == null) {
            return;
        }
        for (Ticket head = queue.peek();
                head != null
                        && head.awaited == null
                        && !(head.command.shape() == Shape.MANY_IOS && runningManyIos != null);
                head = queue.peek()) {
            queue.remove();
            runningManyIos = head.command.shape() == Shape.MANY_IOS ? head.command : runningManyIos;
            passed.accept(head.command);
        }
        if (queue.isEmpty()) {
            queues.remove(member.lun());
        }
    }

    /** Passes an aborted command on without waiting for the cap, since only its status is left to send. */
    public void passAborted(C command) {
        if (remove(command)) {
            passed.accept(command);
            advance(command);
        }
    }

    /** Removes the command without passing it on. Returns whether it was queued. */
    public boolean remove(C command) {
        Deque<Ticket> queue = queueOf(command);
        if (queue == null) {
            return false;
        }
        queue.stream().filter(ticket -> ticket.command == command).forEach(Ticket::cancel);
        return queue.removeIf(ticket -> ticket.command == command);
    }

    /** Notes that the command has ended, and passes on the commands that waited for it. */
    public void release(C command) {
        if (command == runningManyIos) {
            runningManyIos = null;
            // The command's own queue goes last, so that one LUN cannot starve the others.
            queues.values().stream()
                    .map(queue -> queue.element().command)
                    .sorted(Comparator.comparing(head -> head.lun() == command.lun()))
                    .toList()
                    .forEach(this::advance);
        } else {
            advance(command);
        }
    }

    /** Lets through every command that waits for its cap. */
    public void passAll() {
        for (Ticket ticket : queues.values().stream().flatMap(Deque::stream).toList()) {
            if (ticket.awaited != null) {
                ticket.awaited.cancel(ticket);
                grant(ticket);
            }
        }
    }

    public void clear() {
        queues.values().forEach(queue -> queue.forEach(Ticket::cancel));
        queues.clear();
    }
}
