package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Status;
import java.util.ArrayDeque;
import java.util.EnumSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;

/**
 * A controller's asynchronous events, and the logs that explain them.
 *
 * <p>An event is pending from when it is raised until it answers one of the host's requests. Its kind is then masked
 * until the host has read the event's log. Reading the log never clears a pending event, so a change during that read
 * is not lost. This class is thread-safe.
 */
public final class Events {
    public static final int MAX_REQUESTS = 4;
    private static final int MAX_RESERVATION_NOTICES = 255;

    public enum Kind {
        NAMESPACE_CHANGED(Admin.Event.NOTICE, 0x00, LogPage.CHANGED_NAMESPACES, 1L << 8),
        ANA_CHANGED(Admin.Event.NOTICE, 0x03, LogPage.ANA, 1L << 11),
        DISCOVERY_CHANGED(Admin.Event.NOTICE, 0xF0, LogPage.DISCOVERY, 1L << 31),
        RESERVATION_CHANGED(Admin.Event.COMMAND_SET_SPECIFIC, 0x00, LogPage.RESERVATION_NOTICE, 0);

        private final long result;
        private final int log;
        private final long enableBit;

        Kind(int type, int information, int log, long enableBit) {
            result = Admin.Event.TYPE.of(type) | Admin.Event.INFORMATION.of(information) | Admin.Event.LOG_PAGE.of(log);
            this.log = log;
            this.enableBit = enableBit;
        }

        /** The bit by which Identify offers the event, and a host turns it on. An event without one is always on. */
        public long enableBit() {
            return enableBit;
        }
    }

    /** @param number counts the controller's notices, so a gap shows that some were dropped */
    public record ReservationNotice(long number, int type, int nsid) {}

    private final Queue<CompletableFuture<Long>> requests = new ArrayDeque<>();
    private final Set<Kind> pending = EnumSet.noneOf(Kind.class);
    private final Set<Kind> masked = EnumSet.noneOf(Kind.class);
    private final SortedSet<Integer> changedNamespaces = new TreeSet<>();
    private final Queue<ReservationNotice> reservationNotices = new ArrayDeque<>();
    private long noticesRaised;
    private long configuration;

    /** Takes an Asynchronous Event Request. The future has the command's result. */
    public synchronized CompletableFuture<Long> request() throws CommandFailure {
        if (requests.size() == MAX_REQUESTS) {
            throw new CommandFailure(Status.EVENT_REQUEST_LIMIT_EXCEEDED);
        }
        CompletableFuture<Long> event = new CompletableFuture<>();
        requests.add(event);
        deliver();
        return event;
    }

    public synchronized long configuration() {
        return configuration;
    }

    public synchronized void configure(long enableBits) {
        configuration = enableBits;
        deliver();
    }

    synchronized void raise(Kind kind) {
        pending.add(kind);
        deliver();
    }

    synchronized void namespaceChanged(int nsid) {
        changedNamespaces.add(nsid);
        raise(Kind.NAMESPACE_CHANGED);
    }

    synchronized void reservationChanged(int type, int nsid) {
        noticesRaised++;
        if (reservationNotices.size() < MAX_RESERVATION_NOTICES) {
            reservationNotices.add(new ReservationNotice(noticesRaised, type, nsid));
        }
        raise(Kind.RESERVATION_CHANGED);
    }

    public synchronized List<Integer> changedNamespaces(boolean retain) {
        List<Integer> changed = List.copyOf(changedNamespaces);
        if (!retain) {
            changedNamespaces.clear();
        }
        return changed;
    }

    /** Returns all reservation notices, oldest first, and removes the oldest. */
    public synchronized List<ReservationNotice> takeReservationNotice() {
        List<ReservationNotice> notices = List.copyOf(reservationNotices);
        reservationNotices.poll();
        return notices;
    }

    /** The host has read a log, and does not want its event retained. */
    public synchronized void unmask(int log) {
        masked.removeIf(kind -> kind.log == log);
        deliver();
    }

    synchronized void reset() {
        configuration = 0;
        masked.clear();
        requests.forEach(
                request -> request.completeExceptionally(new CommandFailure(Status.ABORTED_BY_QUEUE_DELETION)));
        requests.clear();
    }

    private void deliver() {
        for (Kind kind : Kind.values()) {
            boolean enabled = (configuration & kind.enableBit) == kind.enableBit;
            if (enabled && !requests.isEmpty() && !masked.contains(kind) && pending.remove(kind)) {
                masked.add(kind);
                requests.remove().complete(kind.result);
            }
        }
    }
}
