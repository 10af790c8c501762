package io.blocklane.internal.server.nvme.controller;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.server.export.Attachment;
import io.blocklane.internal.server.export.Attachments;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.volume.Volume;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A submission queue and its completion queue, which are one connection. Its {@link QueueLogin} runs until the queue
 * joins a controller, and only then does it take other commands than those that connect and authenticate.
 *
 * <p>The connection's poller thread owns the queue. Other threads may use its id, its {@link Attachments.Attached}
 * methods, and {@link #end}.
 */
public final class NvmeQueue implements Attachments.Attached {
    public static final int MAX_ENTRIES = 128;
    /** The most data in a command of an admin queue. It is less than for I/O, because RDMA locks this much memory. */
    public static final int MAX_ADMIN_TRANSFER = 256 * 1024;
    /** The most data in a command of a queue that has not joined a controller. Authentication needs 4 KiB. */
    public static final int MAX_LOGIN_TRANSFER = 8192;

    private static final int MAX_LOGIN_COMMANDS = 32;
    private static final Duration FAILURE_GRACE = Duration.ofSeconds(2);

    private final NvmeTarget target;
    private final QueueConnection connection;
    private final LaneScheduler scheduler;
    private final TaskSet tasks;
    private final QueueLogin login;
    private final long openedAt = System.nanoTime();
    private @Nullable Controller controller;
    private volatile int id;
    private int entries = MAX_ENTRIES;
    private boolean flowControl = true;
    private int head;
    private int outstanding;
    /** When the controller ends because an authentication on this queue has failed, or null. */
    private @Nullable Long failedAuthenticationEnds;

    private volatile boolean closed;

    @SuppressWarnings("this-escape")
    public NvmeQueue(NvmeTarget target, QueueConnection connection, LaneScheduler scheduler, BufferPool pool) {
        this.target = target;
        this.connection = connection;
        this.scheduler = scheduler;
        tasks = new TaskSet(this, connection, pool, target.dispatcher());
        login = new QueueLogin(target, this);
    }

    /** Counts the queue among those that are logging in. Call this once the connection is ready for calls. */
    public void open() {
        target.pendingLogins().add(connection, reason -> connection.execute(() -> connection.close(reason, false)));
    }

    public TaskSet tasks() {
        return tasks;
    }

    public QueueLogin login() {
        return login;
    }

    public QueueConnection connection() {
        return connection;
    }

    public boolean hasJoined() {
        return controller != null;
    }

    public Controller controller() {
        return requireNonNull(controller);
    }

    int id() {
        return id;
    }

    public boolean isAdmin() {
        return id == Fabrics.Connect.ADMIN_QUEUE;
    }

    public boolean hasFlowControl() {
        return flowControl;
    }

    boolean isClosed() {
        return closed;
    }

    public int maxTransfer() {
        return controller == null ? MAX_LOGIN_TRANSFER : isAdmin() ? MAX_ADMIN_TRANSFER : Volume.MAX_TRANSFER;
    }

    /** Applies the Connect command. */
    void configure(int queueId, int queueEntries, boolean withFlowControl) {
        id = queueId;
        entries = queueEntries;
        flowControl = withFlowControl;
        head %= entries;
    }

    void joined(Controller owner) {
        controller = owner;
        tasks.admit(owner.lane(), target.exports().lanes(), scheduler, owner.fence());
        if (owner.isAttached()) {
            target.pendingLogins().remove(connection);
        }
    }

    /**
     * Refuses a host that has no room for another command. A transport may call this before it takes in the command.
     */
    public void requireRoom() throws MalformedException {
        int limit = controller == null ? Math.min(entries, MAX_LOGIN_COMMANDS) : entries;
        if (outstanding >= limit) {
            throw new MalformedException("it has more than " + limit + " commands in a queue");
        }
    }

    void commandArrived() throws MalformedException {
        requireRoom();
        outstanding++;
        head = head + 1 == entries ? 0 : head + 1;
    }

    void commandAnswered(ByteBuffer entry) {
        outstanding--;
        Cqe.QUEUE_HEAD.put(entry, flowControl ? head : Cqe.NO_QUEUE_HEAD);
        Cqe.QUEUE_ID.put(entry, id);
    }

    /**
     * For a failed authentication on a queue whose host has proven its key before. The host first gets the time to finish
     * the exchange: over RDMA, Linux would wait minutes for a command that was cut off.
     */
    void endControllerSoon() {
        if (failedAuthenticationEnds == null) {
            failedAuthenticationEnds = System.nanoTime() + FAILURE_GRACE.toNanos();
        }
    }

    /** Enforces the login timeout and the keep-alive timer. The transport calls this about once a second. */
    public void tick(long now) {
        Duration timeout = target.options().loginTimeout();
        if ((controller == null || !controller.isAttached()) && now - openedAt > timeout.toNanos()) {
            connection.close("its login or discovery took more than " + timeout.toSeconds() + " s", false);
        } else if (controller != null && failedAuthenticationEnds != null && now - failedAuthenticationEnds > 0) {
            var unused = controller.end("its authentication failed", true);
        } else if (controller != null && isAdmin()) {
            controller.tick(now);
        }
    }

    /** Closes the connection. The future completes once none of its commands can change a volume. */
    CompletableFuture<?> end(String reason) {
        connection.disconnect(reason);
        return tasks.drained();
    }

    /**
     * A host may close an I/O queue and open it again. The loss of the admin queue, and a fault on any queue, ends the
     * controller, which writes the only log line.
     */
    public void onClosed(String reason, boolean orderly) {
        closed = true;
        target.pendingLogins().remove(connection);
        if (controller == null) {
            login.onClosed(reason, orderly);
        } else if (isAdmin() || !orderly) {
            var unused = controller.end(reason, orderly);
        } else {
            controller.fence().raiseUntil(tasks.drained());
        }
    }

    @Override
    public Attachment attachment() {
        return login.controller().attachment();
    }

    @Override
    public List<Long> volumes() {
        return login.controller().paths().stream()
                .map(path -> path.volume().spec().id())
                .toList();
    }

    @Override
    public CompletableFuture<?> finishInFlight() {
        return isAdmin() ? CompletableFuture.completedFuture(true) : tasks.finishInFlight();
    }
}
