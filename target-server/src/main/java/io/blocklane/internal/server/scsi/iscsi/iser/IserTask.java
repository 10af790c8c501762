package io.blocklane.internal.server.scsi.iscsi.iser;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.server.net.rdma.Transfer;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiSession;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTask;
import io.blocklane.internal.server.scsi.iscsi.session.Negotiation;
import io.blocklane.internal.verbs.QueuePair;

/**
 * An iSER command. Each piece of its data moves by one RDMA WRITE or RDMA READ, to or from the initiator's buffer that
 * the iSER header advertises.
 */
final class IserTask extends IscsiTask {
    private enum Phase {
        FETCH,
        SEND_PIECE,
        RESPOND
    }

    private final IserConnection connection;
    private final int responseOffset;
    private final Pdu header = new Pdu();
    private Phase phase = Phase.RESPOND;
    /**
     * The initiator's address of the next byte to move. For a write, the initiator has already advanced the address
     * past the unsolicited data.
     */
    private long remoteAddress;

    private int remoteKey;
    private int fetchFrom;

    IserTask(IscsiSession session, IserConnection connection, int responseOffset, int firstBurstOffset) {
        super(session, connection.commands(), connection.memory(), firstBurstOffset, Negotiation.RDMA_FIRST_BURST);
        this.connection = connection;
        this.responseOffset = responseOffset;
    }

    @Override
    protected void onCommand(boolean write, long expectedLength, int unsolicitedLength) throws MalformedException {
        if (expectedLength > unsolicitedLength && !connection.incoming.hasKey(write)) {
            throw new MalformedException("a command names no buffer for its data");
        }
        remoteAddress = connection.incoming.address(write);
        remoteKey = connection.incoming.key(write);
    }

    @Override
    protected void solicit(int offset) {
        fetchFrom = offset;
        phase = Phase.FETCH;
        connection.offer(transfer);
    }

    @Override
    protected void sendPiece() {
        phase = Phase.SEND_PIECE;
        connection.offer(transfer);
    }

    @Override
    protected void sendResponse() {
        phase = Phase.RESPOND;
        connection.offer(transfer);
    }

    private final Transfer transfer = new Transfer() {
        @Override
        protected boolean queueWork(QueuePair queuePair) {
            if (queuePair.sendRoom() < 2) {
                return false;
            }
            if (phase == Phase.FETCH) {
                connection.read(
                        data().start() + fetchFrom - pieceStart(), pieceEnd() - fetchFrom, remoteAddress, remoteKey);
                remoteAddress += pieceEnd() - fetchFrom;
                return true;
            }
            if (dataInLength() > 0) {
                connection.write(data().start(), dataInLength(), remoteAddress, remoteKey);
                remoteAddress += dataInLength();
            }
            if (phase == Phase.RESPOND) {
                connection.sendFrom(responseOffset, header, buildResponse(header));
            }
            return true;
        }

        @Override
        protected void completed() {
            switch (phase) {
                case FETCH -> dataReceived();
                case SEND_PIECE -> pieceSent();
                case RESPOND -> responseSent();
            }
        }
    };
}
