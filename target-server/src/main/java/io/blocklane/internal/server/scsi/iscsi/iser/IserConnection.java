package io.blocklane.internal.server.scsi.iscsi.iser;

import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.proto.iser.IserMessage;
import io.blocklane.internal.server.net.rdma.RdmaConnection;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.server.net.rdma.Transfer;
import io.blocklane.internal.server.scsi.core.TaskSet;
import io.blocklane.internal.server.scsi.iscsi.session.Datamover;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiConnection;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiSession;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTarget;
import io.blocklane.internal.server.scsi.iscsi.session.Negotiation;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.QueuePair;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.ToIntFunction;

/**
 * The datamover for one iSER connection. It passes each received PDU to the {@link IscsiConnection}. The PDU's data is
 * copied out at once, so every receive buffer is reposted in the same poller turn.
 */
final class IserConnection extends RdmaConnection implements Datamover {
    private static final int MESSAGE_BYTES = IserMessage.DATA_OFFSET + Negotiation.RDMA_FIRST_BURST + Integer.BYTES;
    /** Extra receive buffers for pings, task management, text and logout, which the command window does not count. */
    private static final int SPARE_RECEIVES = 24;

    private static final int RESPONSE_BYTES = 128;
    private static final int CONTROL_BUFFERS = 4;
    private static final int MAX_UNSENT_CONTROL = 512;

    static final Layout LAYOUT = new Layout(
            IscsiSession.TASKS + SPARE_RECEIVES,
            MESSAGE_BYTES,
            IscsiSession.TASKS * RESPONSE_BYTES + CONTROL_BUFFERS * MESSAGE_BYTES,
            IscsiSession.TASKS * Negotiation.RDMA_FIRST_BURST);

    /** The message being received. */
    final IserMessage incoming;

    private final IserMessage outgoing;
    private final InetSocketAddress local;
    private final InetSocketAddress peer;
    private final IscsiConnection iscsi;
    private final TaskSet tasks;
    private final Pdu header = new Pdu();
    private final Queue<Integer> freeControlBuffers = new ArrayDeque<>();
    private int unsentControl;
    private boolean finishing;

    IserConnection(RdmaService service, Endpoint endpoint, IscsiTarget target) throws IOException {
        super(service, endpoint, LAYOUT);
        tasks = new TaskSet(this, laneScheduler(), newDataPool(), IscsiSession.TASKS);
        local = endpoint.localAddress();
        peer = endpoint.peerAddress();
        incoming = new IserMessage(memory());
        outgoing = new IserMessage(memory());
        iscsi = new IscsiConnection(target, this);
        for (int i = 0; i < CONTROL_BUFFERS; i++) {
            freeControlBuffers.add(sendOffset() + IscsiSession.TASKS * RESPONSE_BYTES + i * MESSAGE_BYTES);
        }
    }

    void start() {
        execute(iscsi::open);
        open(IserMessage.privateData());
    }

    @Override
    protected TaskSet commands() {
        return tasks;
    }

    @Override
    protected void onReceive(int index, int length) throws IOException {
        incoming.at(receiveOffset(index));
        if (length == IserMessage.HEADER_SIZE && incoming.opcode() == IserMessage.HELLO) {
            int readDepth = incoming.offeredReadDepth();
            sendControl(message -> message.putHelloReply(readDepth));
        } else if (!finishing && !isClosed()) {
            incoming.deliver(length, header, iscsi);
        }
        repost(index);
    }

    @Override
    protected void onTick(long now) {
        iscsi.tick(now);
    }

    @Override
    protected void onClosed(String reason, boolean orderly) {
        iscsi.onClosed(reason, orderly);
    }

    @Override
    public TaskSet createTasks(IscsiSession session) throws IOException {
        registerPool();
        for (int i = 0; i < IscsiSession.TASKS; i++) {
            var unused = new IserTask(
                    session, this, sendOffset() + i * RESPONSE_BYTES, localOffset() + i * Negotiation.RDMA_FIRST_BURST);
        }
        return tasks;
    }

    /** Assigns the PDU its sequence numbers, and queues it from the send buffer at {@code offset}. */
    void sendFrom(int offset, Pdu pdu, ByteBuffer data) {
        send(offset, outgoing.at(offset).put(iscsi.numbers().stamp(pdu, data.remaining()), data));
    }

    @Override
    public void send(Pdu pdu, ByteBuffer data) {
        sendControl(message -> message.put(iscsi.numbers().stamp(pdu, data.remaining()), data));
    }

    /** @param composer fills in the message once a send buffer is free, and returns the message's length */
    private void sendControl(ToIntFunction<IserMessage> composer) {
        if (++unsentControl > MAX_UNSENT_CONTROL) {
            close("it has left more than " + MAX_UNSENT_CONTROL + " answers unread", false);
        }
        offer(new Transfer() {
            private int offset;

            @Override
            protected boolean queueWork(QueuePair queuePair) {
                if (freeControlBuffers.isEmpty() || queuePair.sendRoom() == 0) {
                    return false;
                }
                offset = freeControlBuffers.remove();
                send(offset, composer.applyAsInt(outgoing.at(offset)));
                return true;
            }

            @Override
            protected void completed() {
                freeControlBuffers.add(offset);
                unsentControl--;
            }
        });
    }

    @Override
    public void startFullFeature(SessionParameters parameters) {}

    @Override
    public void finish(String reason) {
        finishing = true;
        offer(new Transfer() {
            @Override
            protected boolean queueWork(QueuePair queuePair) {
                return true;
            }

            @Override
            protected void completed() {
                close(reason, true);
            }
        });
    }

    @Override
    public int responsesSent() {
        return iscsi.numbers().nextStatSn();
    }

    @Override
    public boolean isRdma() {
        return true;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress peerAddress() {
        return peer;
    }
}
