package io.blocklane.internal.server.scsi.iscsi.tcp;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.net.tcp.SocketWriter;
import io.blocklane.internal.server.net.tcp.TcpConnection;
import io.blocklane.internal.server.net.tcp.TcpEndpoint;
import io.blocklane.internal.server.net.tcp.ZeroCopySends;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.scsi.core.TaskSet;
import io.blocklane.internal.server.scsi.iscsi.session.Datamover;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiConnection;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiSession;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTarget;
import io.blocklane.internal.server.scsi.iscsi.session.Negotiation;
import io.blocklane.internal.server.scsi.iscsi.session.SequenceNumbers;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Carries the PDUs of one iSCSI connection over TCP. The socket's bytes go through a {@link PduDecoder} to the
 * {@link IscsiConnection}, and outgoing PDUs go through a {@link PduWriter}.
 */
final class TcpDatamover extends TcpConnection implements Datamover {
    /** For less data than this, a copy costs less than a system call of its own. */
    private static final int MIN_IN_PLACE_BYTES = 32 * 1024;

    private final IscsiConnection iscsi;
    private final PduDecoder decoder;
    private final PduWriter writer;
    private @Nullable TaskSet tasks;

    TcpDatamover(TcpEndpoint endpoint, IscsiTarget target) {
        super(endpoint);
        iscsi = new IscsiConnection(target, this);
        decoder = new PduDecoder(iscsi);
        writer = new PduWriter(socket(), iscsi.numbers());
    }

    @Override
    protected void onOpen() {
        iscsi.open();
    }

    @Override
    protected void onInput(ByteBuffer input) throws IOException {
        decoder.decode(input);
    }

    @Override
    protected @Nullable ByteBuffer placeOfNextInput() {
        return decoder.dataMissing() >= MIN_IN_PLACE_BYTES ? iscsi.placeOfNextData(decoder.dataMissing()) : null;
    }

    @Override
    protected boolean expectsLargeMessage() {
        return decoder.dataMissing() == 0 && decoder.lastDataLength() >= 2 * MIN_IN_PLACE_BYTES;
    }

    @Override
    protected void onTick(long now) {
        iscsi.tick(now);
    }

    @Override
    protected void ping() {
        iscsi.ping();
    }

    @Override
    protected void onClosed(String reason, boolean orderly) {
        iscsi.onClosed(reason, orderly);
        decoder.stop();
    }

    @Override
    protected @Nullable TaskSet commands() {
        return tasks;
    }

    @Override
    public TaskSet createTasks(IscsiSession session) throws IOException {
        countAsSession(IscsiSession.TASKS * SocketWriter.MAX_COPIED_BYTES);
        ByteBuffer memory = mapMemory(IscsiSession.TASKS * Negotiation.TCP_FIRST_BURST);
        BufferPool pool = new BufferPool(0, poolBytes());
        ZeroCopySends zeroCopySends = new ZeroCopySends(pool, poolBytes() - ScsiTask.MAX_POOL_BYTES, socket());
        TaskSet created = new TaskSet(this, laneScheduler(), pool, IscsiSession.TASKS);
        for (int i = 0; i < IscsiSession.TASKS; i++) {
            // Each task adds itself to the task set and to the session's free list.
            var unused = new TcpTask(
                    session, created, this, zeroCopySends, memory, poolBytes() + i * Negotiation.TCP_FIRST_BURST);
        }
        tasks = created;
        return created;
    }

    SequenceNumbers numbers() {
        return iscsi.numbers();
    }

    PduWriter writer() {
        return writer;
    }

    @Override
    public int responsesSent() {
        return iscsi.numbers().nextStatSn();
    }

    @Override
    public String describeRoute() {
        return "TCP port " + peerAddress().getPort();
    }

    @Override
    public boolean isRdma() {
        return false;
    }

    @Override
    public void send(Pdu header, ByteBuffer data) {
        if (!isClosed()) {
            writer.copy(header, data);
        }
    }

    @Override
    public void startFullFeature(SessionParameters parameters) {
        decoder.use(parameters);
        writer.use(parameters);
        if (tasks != null) {
            setTypeOfService(tasks.nexus().destination().lane().typeOfService());
        }
    }

    @Override
    public void finish(String reason) {
        decoder.stop();
        writer.whenSent(() -> disconnect(reason));
    }
}
