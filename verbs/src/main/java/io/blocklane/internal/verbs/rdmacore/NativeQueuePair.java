package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.SendProgress;
import io.blocklane.internal.verbs.rdmacore.Abi.CmId;
import io.blocklane.internal.verbs.rdmacore.Abi.QpAttr;
import io.blocklane.internal.verbs.rdmacore.Abi.QpInitAttr;
import io.blocklane.internal.verbs.rdmacore.Abi.SendWr;
import io.blocklane.internal.verbs.rdmacore.Abi.Wc;
import io.blocklane.internal.verbs.rdmacore.Abi.Wr;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A queue pair on a real device. */
final class NativeQueuePair implements QueuePair {
    /** Marks the ids of receives. A failed completion has no valid opcode, so the id must identify the queue. */
    private static final long RECEIVE_FLAG = Long.MIN_VALUE;
    /**
     * Every 32nd request is signalled, as well as the last of each chain, so that a long chain frees its buffers as it
     * progresses.
     */
    private static final int SIGNAL_INTERVAL = 32;
    /** Enough to inline a command or a status, which saves the device a separate fetch of the data. */
    private static final int WANTED_INLINE_BYTES = 80;

    final long pointer;
    final CompletionQueue completions;

    private final long id;
    private final Device device;
    private final ProtectionDomain domain;
    private final WorkRequestChain sends;
    private final WorkRequestChain receives;
    private final int sendDepth;
    private final int inlineBytes;
    private final SendProgress progress;
    private final Runnable onDisconnected;
    private boolean awaitsFirstMessage;

    NativeQueuePair(
            long id, Device device, boolean accepting, int wantedSendDepth, int receiveDepth, Runnable onDisconnected)
            throws RdmaException {
        this.onDisconnected = onDisconnected;
        this.id = id;
        this.device = device;
        awaitsFirstMessage = accepting && device.iwarp;
        // A failed connection flushes every request into the completion queue, and an overrun there is fatal.
        sendDepth = Math.min(wantedSendDepth, Math.min(device.maxWorkRequests, device.maxCompletions - receiveDepth));
        if (receiveDepth > device.maxWorkRequests || sendDepth < 2) {
            throw new RdmaException(device.name + " cannot queue " + receiveDepth + " receives");
        }
        domain = new ProtectionDomain(device);
        try {
            completions = new CompletionQueue(device, sendDepth + receiveDepth);
        } catch (RdmaException e) {
            domain.close();
            throw e;
        }
        // A device's inline limit cannot be queried. The device just refuses a queue pair that exceeds it.
        if (create(receiveDepth, WANTED_INLINE_BYTES)) {
            inlineBytes = WANTED_INLINE_BYTES;
        } else if (create(receiveDepth, 0)) {
            inlineBytes = 0;
        } else {
            int errno = Libc.errno();
            completions.close();
            domain.close();
            throw Check.failure("create a queue pair on " + device.name, errno);
        }
        pointer = NativeMemory.view(id, CmId.SIZE).getLong(CmId.QP);
        progress = new SendProgress(sendDepth, device.iwarp);
        sends = new WorkRequestChain(sendDepth, SendWr.SIZE);
        receives = new WorkRequestChain(receiveDepth, Wr.RECV_SIZE);
    }

    private boolean create(int receiveDepth, int inline) {
        ByteBuffer attributes = NativeMemory.struct(QpInitAttr.SIZE)
                .putLong(QpInitAttr.SEND_CQ, completions.pointer)
                .putLong(QpInitAttr.RECV_CQ, completions.pointer)
                .putInt(QpInitAttr.MAX_SEND_WR, sendDepth)
                .putInt(QpInitAttr.MAX_RECV_WR, receiveDepth)
                .putInt(QpInitAttr.MAX_SEND_SGE, 1)
                .putInt(QpInitAttr.MAX_RECV_SGE, 1)
                .putInt(QpInitAttr.MAX_INLINE, inline)
                .putInt(QpInitAttr.TYPE, QpInitAttr.RELIABLE_CONNECTED);
        return LibRdmacm.CALLS.rdma_create_qp(id, domain.pointer, attributes) == 0;
    }

    @Override
    public MemoryRegion register(ByteBuffer memory, MemoryRegion.Access access) throws RdmaException {
        return domain.register(memory, access);
    }

    @Override
    public void receive(int id, MemoryRegion region, int offset, int length) {
        receives.add(RECEIVE_FLAG | id, region, offset, length);
    }

    @Override
    public int sendRoom() {
        return progress.room();
    }

    @Override
    public void send(MemoryRegion region, int offset, int length) {
        queue(SendWr.SEND, length <= inlineBytes ? SendWr.INLINE : 0, region, offset, length, 0, 0);
    }

    @Override
    public void sendAndInvalidate(MemoryRegion region, int offset, int length, int remoteKey) {
        queue(
                device.invalidates ? SendWr.SEND_WITH_INVALIDATE : SendWr.SEND,
                length <= inlineBytes ? SendWr.INLINE : 0,
                region,
                offset,
                length,
                0,
                0);
        sends.setKeyToInvalidate(remoteKey);
    }

    @Override
    public void write(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        queue(SendWr.WRITE, 0, region, offset, length, remoteAddress, remoteKey);
    }

    @Override
    public void read(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        queue(SendWr.READ, 0, region, offset, length, remoteAddress, remoteKey);
    }

    @Override
    public void probe(MemoryRegion region) {
        if (device.iwarp) {
            read(region, 0, 0, 0, 0);
            // siw takes a READ's length from its scatter-gather element, even if the request declares none.
            sends.keepEmptyElement();
        } else {
            write(region, 0, 0, 0, 0);
        }
    }

    private void queue(
            int opcode, int flags, MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        long number = progress.add(opcode == SendWr.READ);
        sends.add(number, region, offset, length);
        // siw lends the pages of an unsignalled request to TCP, which may send or resend them after a later request has
        // completed and the buffer has been reused. It copies the data of a signalled request.
        int signal = device.iwarp || opcode == SendWr.READ || number % SIGNAL_INTERVAL == 0 ? SendWr.SIGNALLED : 0;
        sends.describeSend(opcode, flags | signal, remoteAddress, remoteKey);
    }

    @Override
    public long queued() {
        return progress.queued();
    }

    @Override
    public long completed() {
        return progress.completed();
    }

    @Override
    public long delivered() {
        return progress.delivered();
    }

    @Override
    public boolean awaitsFirstMessage() {
        return awaitsFirstMessage && progress.delivered() == 0;
    }

    @Override
    public void post() throws RdmaException {
        if (!receives.isEmpty()) {
            checkPost(device.postReceive(pointer, receives.take(), receives.badRequestOut()));
        }
        if (!sends.isEmpty()) {
            sends.signalLast();
            checkPost(device.postSend(pointer, sends.take(), sends.badRequestOut()));
        }
    }

    private static void checkPost(int error) throws RdmaException {
        if (error != 0) {
            throw Check.failure("post a work request", error);
        }
    }

    @Override
    public int poll(Receiver receiver) throws IOException {
        int count = completions.poll();
        for (int entry = 0; entry < count; entry++) {
            long request = completions.id(entry);
            if (completions.status(entry) != Wc.SUCCESS) {
                if (device.iwarp && completions.status(entry) == Wc.FLUSHED) {
                    // The end of the TCP stream flushes an iWARP queue pair, often before RDMA CM reports that end.
                    onDisconnected.run();
                }
                throw new RdmaException(explain(completions.status(entry)));
            }
            if ((request & RECEIVE_FLAG) == 0) {
                progress.onCompletion(request);
            } else {
                awaitsFirstMessage = false;
                receiver.onReceive((int) request, completions.length(entry));
            }
        }
        return count;
    }

    private static String explain(int status) {
        return switch (status) {
            case Wc.REMOTE_ACCESS_ERROR -> "the peer refused access to its memory (a bad rkey, address or length)";
            case Wc.RETRIES_EXCEEDED -> "the peer stopped answering";
            case Wc.LOCAL_LENGTH_ERROR -> "the peer sent a message longer than agreed";
            case Wc.FLUSHED -> "the queue pair entered the error state";
            default -> "a work request failed: " + LibIbverbs.CALLS.ibv_wc_status_str(status);
        };
    }

    @Override
    public int eventFd() {
        return completions.eventFd;
    }

    @Override
    public void arm() throws RdmaException {
        completions.arm();
    }

    @Override
    public void consumeEvent() {
        completions.consumeEvent();
    }

    @Override
    public String describeRoute() {
        ByteBuffer attributes = NativeMemory.struct(QpAttr.SIZE);
        if (LibIbverbs.CALLS.ibv_query_qp(pointer, attributes, QpAttr.MASK_ROUTE, NativeMemory.struct(QpInitAttr.SIZE))
                != 0) {
            return device.name;
        }
        return device.name + ", peer queue pair " + attributes.getInt(QpAttr.PEER_NUMBER)
                + ", traffic class " + Byte.toUnsignedInt(attributes.get(QpAttr.TRAFFIC_CLASS))
                + ", service level " + attributes.get(QpAttr.SERVICE_LEVEL);
    }

    /** The completion queue is destroyed with the queue pair, so flushed requests need not be drained. */
    void destroy() {
        // Force the error state, because on iWARP a disconnect only drains the send queue.
        ByteBuffer attributes = NativeMemory.struct(QpAttr.SIZE).putInt(QpAttr.STATE, QpAttr.STATE_ERROR);
        LibIbverbs.CALLS.ibv_modify_qp(pointer, attributes, QpAttr.MASK_STATE);
        LibRdmacm.CALLS.rdma_destroy_qp(id);
        completions.close();
        domain.close();
    }

    boolean isOn(Device candidate) {
        return device == candidate;
    }
}
