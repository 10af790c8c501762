package io.blocklane.internal.server.scsi.srp;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.srp.SrpIu;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.server.net.rdma.RdmaConnection;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.server.net.rdma.Transfer;
import io.blocklane.internal.server.scsi.core.TaskSet;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.QueuePair;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * One SRP RDMA channel. The channel enforces the initiator's credits (SRP's request limit), and gives each received
 * request to a free {@link SrpTask}. Only the poller thread uses an open channel.
 */
final class SrpChannel extends RdmaConnection implements TaskSet.Owner {
    private static final Logger LOG = LoggerFactory.getLogger(SrpChannel.class);

    static final int CREDITS = 128;
    static final int MAX_RESPONSE_LENGTH = 128;

    /**
     * One spare receive buffer is for the response to a credit request. The other lets the target see an overrun of
     * credits, which the device would otherwise retry.
     */
    private static final int SPARE_RECEIVES = 2;

    private static final int RECEIVES = CREDITS + SPARE_RECEIVES;

    final int immediateOffset;

    private final String name;
    private final SrpIu iu;
    private final TaskSet tasks;
    private final Deque<SrpTask> freeTasks = new ArrayDeque<>();
    /**
     * The receive buffers of requests that wait for a free task. A request can arrive before the device reports the
     * completion of the response whose credit it spends.
     */
    private final int[] backlog = new int[RECEIVES];

    private final int[] lengths = new int[RECEIVES];
    private int backlogHead;
    private int backlogSize;

    private int creditsSpent;
    private int creditsOwed;
    private boolean creditRequestPending;

    SrpChannel(RdmaService service, Endpoint endpoint, String name, int iuLength, int immediateOffset)
            throws IOException {
        super(service, endpoint, layout(iuLength));
        this.name = name;
        this.immediateOffset = immediateOffset;
        iu = new SrpIu(memory());
        tasks = new TaskSet(this, laneScheduler(), newDataPool(), CREDITS);
        for (int i = 0; i < CREDITS; i++) {
            freeTasks.add(new SrpTask(this, sendOffset() + i * MAX_RESPONSE_LENGTH));
        }
    }

    static Layout layout(int iuLength) {
        return new Layout(RECEIVES, iuLength, (CREDITS + 1) * MAX_RESPONSE_LENGTH, 0);
    }

    @Override
    protected TaskSet commands() {
        return tasks;
    }

    @Override
    protected void onReceive(int index, int length) throws IOException {
        if (length < SrpIu.MIN_SIZE) {
            throw new MalformedException("an information unit has only " + length + " bytes");
        }
        iu.moveTo(receiveOffset(index));
        switch (iu.opcode()) {
            case SrpIu.COMMAND, SrpIu.TASK_MANAGEMENT -> {
                if (length < SrpRequest.SIZE) {
                    throw new MalformedException("a request has only " + length + " bytes");
                }
                if (++creditsSpent > CREDITS) {
                    throw new MalformedException("the initiator overran its " + CREDITS + " credits");
                }
                lengths[index] = length;
                backlog[(backlogHead + backlogSize++) % RECEIVES] = index;
            }
            case SrpIu.CREDIT_RESPONSE -> {
                if (!creditRequestPending) {
                    throw new MalformedException("a credit response answers no request");
                }
                creditRequestPending = false;
                repost(index);
            }
            case SrpIu.INITIATOR_LOGOUT -> disconnect("the initiator logged out");
            default ->
                throw new MalformedException(
                        String.format("an information unit has the unknown type 0x%02x", iu.opcode()));
        }
    }

    @Override
    protected void afterCompletions() throws IOException {
        while (backlogSize > 0 && !freeTasks.isEmpty()) {
            int index = backlog[backlogHead];
            backlogHead = (backlogHead + 1) % RECEIVES;
            backlogSize--;
            freeTasks.pop().begin(index, lengths[index]);
        }
        // With no response on its way to carry them, the credits of aborted commands need a message of their own.
        if (creditsOwed > 0 && creditsOwed == creditsSpent && !creditRequestPending) {
            creditRequestPending = true;
            offer(creditRequest);
        }
    }

    @Override
    protected void onClosed(String reason, boolean orderly) {
        LOG.atLevel(orderly ? Level.INFO : Level.WARN).log("{} closed: {}", name, reason);
    }

    @Override
    public int responsesSent() {
        return (int) queuePair().queued();
    }

    /**
     * How far the initiator has received responses. SRP has no acknowledgements, but the initiator's RDMA device
     * acknowledges messages for as long as its queue pair exists.
     */
    int responsesDelivered() {
        return (int) queuePair().delivered();
    }

    @Override
    public void askForAcknowledgement() {
        confirmDelivery();
    }

    /** Reposts the receive buffer of a finished request, and notes that its credit is owed to the initiator. */
    void returnCredit(int index) {
        repost(index);
        creditsOwed++;
    }

    /** Takes all owed credits, as the request limit delta of the message that is being sent. */
    int takeOwedCredits() {
        int credits = creditsOwed;
        creditsSpent -= credits;
        creditsOwed = 0;
        return credits;
    }

    void recycle(SrpTask task) {
        freeTasks.push(task);
    }

    private final Transfer creditRequest = new Transfer() {
        @Override
        protected boolean queueWork(QueuePair queuePair) {
            if (queuePair.sendRoom() == 0) {
                return false;
            }
            int offset = sendOffset() + CREDITS * MAX_RESPONSE_LENGTH;
            iu.moveTo(offset);
            iu.begin(SrpIu.CREDIT_REQUEST, 0, takeOwedCredits(), SrpIu.MIN_SIZE);
            send(offset, SrpIu.MIN_SIZE);
            return true;
        }

        @Override
        protected void completed() {}
    };
}
