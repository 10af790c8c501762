package io.blocklane.internal.server.nvme.rdma;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.RdmaSetup;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.net.CommandQueue;
import io.blocklane.internal.server.net.rdma.RdmaConnection;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTarget;
import io.blocklane.internal.server.nvme.controller.QueueConnection;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.OptionalInt;

/**
 * Carries one NVMe queue over RDMA, and gives each capsule to a free {@link RdmaTask}. Only the poller thread uses it.
 */
final class RdmaQueue extends RdmaConnection implements QueueConnection {
    /** Linux 5.4 to 5.12 could corrupt in-capsule data that is larger than a page. */
    static final int IN_CAPSULE_BYTES = 4096;

    /** A spare receive buffer lets the target see a host overrun its queue, which the device would otherwise retry. */
    private static final int SPARE_RECEIVES = 1;

    private final NvmeTarget target;
    private final RdmaSetup.Request request;
    private final InetSocketAddress local;
    private final InetSocketAddress peer;
    private final NvmeQueue queue;
    private final Deque<RdmaTask> freeTasks = new ArrayDeque<>();
    /**
     * The receive buffers of capsules that wait for a free task. A capsule can arrive before the device reports the
     * completion of the response that made room for it.
     */
    private final int[] backlog;

    private final int[] lengths;
    private int backlogHead;
    private int backlogSize;
    private int tasksCreated;
    private int unanswered;

    @SuppressWarnings("this-escape")
    RdmaQueue(RdmaService service, Endpoint endpoint, NvmeTarget target, RdmaSetup.Request request) throws IOException {
        super(
                service,
                endpoint,
                layout(request.entries()),
                request.queueId() == Fabrics.Connect.ADMIN_QUEUE
                        ? OptionalInt.of(NvmeQueue.MAX_ADMIN_TRANSFER)
                        : OptionalInt.empty());
        this.target = target;
        this.request = request;
        local = endpoint.localAddress();
        peer = endpoint.peerAddress();
        backlog = new int[request.entries() + SPARE_RECEIVES];
        lengths = new int[backlog.length];
        queue = new NvmeQueue(target, this, laneScheduler(), newDataPool());
    }

    static Layout layout(int entries) {
        return new Layout(entries + SPARE_RECEIVES, Sqe.SIZE + IN_CAPSULE_BYTES, entries * Cqe.SIZE, 0);
    }

    void start() {
        try {
            // The data of the Connect command has to be fetched before it is known who the host is.
            registerStartOfPool(NvmeQueue.MAX_LOGIN_TRANSFER);
        } catch (RdmaException e) {
            target.exports()
                    .refusals()
                    .refused("the NVMe login", peer.getAddress().getHostAddress(), e.getMessage());
            refuse(RdmaSetup.Rejection.NO_RESOURCES.encode());
            return;
        }
        queue.open();
        open(RdmaSetup.acceptance(request.entries()));
    }

    @Override
    protected CommandQueue commands() {
        return queue.tasks();
    }

    @Override
    protected void onReceive(int index, int length) throws MalformedException {
        if (length < Sqe.SIZE) {
            throw new MalformedException("a command capsule has only " + length + " bytes");
        }
        if (++unanswered > request.entries()) {
            throw new MalformedException("it has more than " + request.entries() + " commands in a queue");
        }
        lengths[index] = length;
        backlog[(backlogHead + backlogSize++) % backlog.length] = index;
    }

    @Override
    protected void afterCompletions() throws MalformedException {
        while (backlogSize > 0 && !isClosed() && (!freeTasks.isEmpty() || tasksCreated < request.entries())) {
            int index = backlog[backlogHead];
            backlogHead = (backlogHead + 1) % backlog.length;
            backlogSize--;
            RdmaTask task = freeTasks.isEmpty()
                    ? new RdmaTask(this, queue, sendOffset() + tasksCreated++ * Cqe.SIZE)
                    : freeTasks.pop();
            task.begin(index, lengths[index] - Sqe.SIZE);
        }
    }

    /** Reposts the receive buffer of a command whose response is about to be sent. */
    void answered(int index) {
        repost(index);
        unanswered--;
    }

    void recycle(RdmaTask task) {
        freeTasks.push(task);
    }

    @Override
    protected void onTick(long now) {
        if (!isClosed()) {
            queue.tick(now);
        }
    }

    @Override
    protected void onClosed(String reason, boolean orderly) {
        queue.onClosed(reason, orderly);
    }

    @Override
    public Transport transport() {
        return Transport.NVME_RDMA;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress peerAddress() {
        return peer;
    }

    @Override
    public int inCapsuleBytes() {
        return IN_CAPSULE_BYTES;
    }

    @Override
    public boolean suits(int queueId, int entries) {
        return queueId == request.queueId() && entries <= request.entries();
    }

    @Override
    public void admit(Use use, Lane lane) throws RdmaException {
        registerPool();
    }
}
