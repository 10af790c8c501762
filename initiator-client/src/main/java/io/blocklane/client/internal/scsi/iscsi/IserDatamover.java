package io.blocklane.client.internal.scsi.iscsi;

import io.blocklane.client.internal.rdma.RdmaLink;
import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.proto.iser.IserMessage;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;

/** Carries PDUs in RDMA SENDs (iSER). Data moves directly between the target and the caller's memory. */
public final class IserDatamover implements Datamover {
    private static final int RECEIVES = IscsiInitiator.DEPTH + 16;
    private static final int SENDS = 64;
    private static final int CONTROL_RESERVE = 4;
    private static final int MESSAGE_BYTES = IserMessage.DATA_OFFSET + LoginPdu.MAX_DATA + Integer.BYTES;

    private final RdmaLink link;
    private final IserMessage incoming;
    private final IserMessage outgoing;
    private final Pdu received = new Pdu();

    public IserDatamover(Fabric fabric, InetSocketAddress address, int typeOfService, Duration timeout)
            throws IOException {
        link = new RdmaLink(
                fabric.resolve(address, typeOfService, timeout), RECEIVES, MESSAGE_BYTES, SENDS, MESSAGE_BYTES);
        try {
            link.connect(IserMessage.privateData(), timeout);
        } catch (IOException e) {
            link.close();
            throw e;
        }
        incoming = new IserMessage(link.messages);
        outgoing = new IserMessage(link.messages);
    }

    @Override
    public boolean isRdma() {
        return true;
    }

    @Override
    public boolean hasRoom(int dataBytes) {
        return link.queuePair.queued() - link.queuePair.completed() < SENDS - CONTROL_RESERVE;
    }

    @Override
    public void send(Pdu header, ByteBuffer data) {
        link.send(nextBuffer(), compose(header, data));
    }

    @Override
    public boolean sendCommand(Pdu header, ByteBuffer immediateData, ScsiCommand command) throws RdmaException {
        int length = compose(header, immediateData);
        if (command.length > header.dataLength()) {
            if (!link.expose(command)) {
                return false;
            }
            outgoing.advertise(
                    command.direction == Direction.OUT,
                    command.remoteKey(),
                    command.remoteAddress() + header.dataLength());
        }
        link.send(nextBuffer(), length);
        return true;
    }

    @Override
    public void finish(ScsiCommand command) {
        link.finish(command);
    }

    private int compose(Pdu header, ByteBuffer data) {
        return outgoing.at(link.sendOffset(nextBuffer())).put(header.withDataLength(data.remaining()), data);
    }

    /** Sends complete in order, so their buffers are reused as a ring. */
    private int nextBuffer() {
        return (int) (link.queuePair.queued() % SENDS);
    }

    @Override
    public void use(SessionParameters parameters) {}

    @Override
    public int poll(PduDecoder.Handler handler) throws IOException {
        return link.poll((index, length) -> {
            incoming.at(link.receiveOffset(index)).deliver(length, received, handler);
            link.repost(index);
        });
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        link.watch(waiter);
    }

    @Override
    public void forgetRetiredMemory() {
        link.forgetRetiredMemory();
    }

    @Override
    public void close() {
        link.close();
    }
}
