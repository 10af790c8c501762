package io.blocklane.internal.server.scsi.srp;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.srp.DataLayout;
import io.blocklane.internal.proto.srp.DataLayout.Kind;
import io.blocklane.internal.proto.srp.MemoryDescriptor;
import io.blocklane.internal.proto.srp.SrpIu;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.proto.srp.SrpResponse;
import io.blocklane.internal.server.net.rdma.Transfer;
import io.blocklane.internal.server.scsi.core.Nexus;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.scsi.core.TaskManagement;
import io.blocklane.internal.verbs.QueuePair;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/**
 * One SRP command or task management request. The task keeps its receive buffer, which holds the descriptors and any
 * immediate data, until it responds. Other data moves by RDMA READ or RDMA WRITE.
 */
final class SrpTask extends ScsiTask {
    private enum Phase {
        FETCH_TABLE,
        FETCH_DATA,
        SEND_PIECE,
        RESPOND,
        ANSWER_MANAGEMENT
    }

    private final SrpChannel channel;
    private final ByteBuffer memory;
    private final int responseOffset;
    private final SrpRequest request;
    private final SrpResponse response;
    private final DataLayout layout = new DataLayout();
    private Phase phase = Phase.RESPOND;
    private int receiveIndex;
    private int managementResult;
    /** The index of the next memory descriptor. {@code descriptorUsed} is how many of its bytes earlier pieces used. */
    private int descriptor;

    private long descriptorUsed;
    private int moved;
    private int toMove;

    SrpTask(SrpChannel channel, int responseOffset) {
        super(channel.commands(), channel.memory());
        this.channel = channel;
        this.responseOffset = responseOffset;
        memory = channel.memory();
        request = new SrpRequest(memory);
        response = new SrpResponse(memory);
        response.moveTo(responseOffset);
    }

    void begin(int index, int length) throws MalformedException {
        receiveIndex = index;
        descriptor = 0;
        descriptorUsed = 0;
        request.moveTo(channel.receiveOffset(index));
        if (request.opcode() == SrpIu.TASK_MANAGEMENT) {
            manage();
            return;
        }
        layout.parse(request, length, channel.immediateOffset);
        request.copyCdbTo(cdb());
        start(
                request.tag(),
                request.lun(),
                layout.isOut(),
                layout.length(),
                request.isOrdered(),
                channel.responsesDelivered());
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void manage() {
        Nexus nexus = channel.commands().nexus();
        CompletableFuture<TaskManagement.Result> outcome =
                switch (request.function()) {
                    case SrpRequest.ABORT_TASK -> TaskManagement.abortTask(channel.commands(), request.managedTag());
                    case SrpRequest.ABORT_TASK_SET -> TaskManagement.abortTaskSet(nexus, request.lun());
                    case SrpRequest.CLEAR_TASK_SET -> TaskManagement.clearTaskSet(nexus, request.lun());
                    case SrpRequest.LOGICAL_UNIT_RESET -> TaskManagement.resetLogicalUnit(nexus, request.lun());
                    default -> CompletableFuture.completedFuture(TaskManagement.Result.NOT_SUPPORTED);
                };
        outcome.thenAccept(result -> channel.execute(() -> {
            managementResult = switch (result) {
                case COMPLETE, NO_SUCH_TASK -> SrpResponse.FUNCTION_COMPLETE;
                case NOT_SUPPORTED -> SrpResponse.FUNCTION_NOT_SUPPORTED;
                case NO_SUCH_LUN -> SrpResponse.FUNCTION_FAILED;
            };
            enter(Phase.ANSWER_MANAGEMENT, 0);
        }));
    }

    @Override
    protected int bufferBytes() {
        return switch (layout.kind()) {
            case NONE, IMMEDIATE -> 0;
            case LISTED -> transferLength();
            case REMOTE_TABLE -> transferLength() + tableBytes();
        };
    }

    private int tableBytes() {
        return layout.descriptors() * MemoryDescriptor.SIZE;
    }

    private int tableOffset() {
        return data().start() + transferLength();
    }

    @Override
    protected void receiveData() {
        if (layout.kind() == Kind.REMOTE_TABLE) {
            enter(Phase.FETCH_TABLE, 0);
        } else if (layout.kind() == Kind.LISTED && layout.isOut() && transferLength() > 0) {
            enter(Phase.FETCH_DATA, transferLength());
        } else {
            if (layout.kind() == Kind.IMMEDIATE) {
                data().moveTo(layout.offset(), transferLength());
            }
            dataReceived();
        }
    }

    @Override
    protected void receivePiece() {
        enter(Phase.FETCH_DATA, pieceEnd() - pieceStart());
    }

    @Override
    protected void sendPiece() {
        enter(Phase.SEND_PIECE, dataInLength());
    }

    @Override
    protected void sendResponse() {
        enter(Phase.RESPOND, dataInLength());
    }

    @Override
    protected void finished(boolean answered) {
        if (!answered) {
            channel.returnCredit(receiveIndex);
        }
        channel.recycle(this);
    }

    private void enter(Phase next, int bytes) {
        phase = next;
        moved = 0;
        toMove = bytes;
        channel.offer(transfer);
    }

    /** Queues one RDMA READ or WRITE for each descriptor. Returns whether all of them have been queued. */
    private boolean moveData(QueuePair queuePair) throws MalformedException {
        while (moved < toMove && queuePair.sendRoom() > 0) {
            if (descriptor == layout.descriptors()) {
                throw new MalformedException("a descriptor table changed while it was in use");
            }
            int at = layout.offset() + descriptor * MemoryDescriptor.SIZE;
            long left = Math.max(0, MemoryDescriptor.length(memory, at) - descriptorUsed);
            int length = (int) Math.min(left, toMove - moved);
            long address = MemoryDescriptor.address(memory, at) + descriptorUsed;
            if (length > 0 && phase == Phase.FETCH_DATA) {
                channel.read(data().start() + moved, length, address, MemoryDescriptor.key(memory, at));
            } else if (length > 0) {
                channel.write(data().start() + moved, length, address, MemoryDescriptor.key(memory, at));
            }
            moved += length;
            descriptorUsed += length;
            if (length == left) {
                descriptor++;
                descriptorUsed = 0;
            }
        }
        return moved == toMove;
    }

    private void queueResponse() {
        long tag = request.tag();
        channel.returnCredit(receiveIndex);
        response.begin(SrpIu.RESPONSE, tag, channel.takeOwedCredits(), SrpResponse.SIZE);
        channel.send(
                responseOffset,
                phase == Phase.RESPOND
                        ? response.putOutcome(status(), senseBytes(), isDataOut(), residual())
                        : response.putResult(managementResult));
    }

    private final Transfer transfer = new Transfer() {
        @Override
        protected boolean queueWork(QueuePair queuePair) throws MalformedException {
            if (!moveData(queuePair) || (phase != Phase.FETCH_DATA && queuePair.sendRoom() == 0)) {
                return false;
            }
            switch (phase) {
                case FETCH_TABLE ->
                    channel.read(
                            tableOffset(),
                            tableBytes(),
                            MemoryDescriptor.address(memory, layout.offset()),
                            MemoryDescriptor.key(memory, layout.offset()));
                case FETCH_DATA, SEND_PIECE -> {}
                case RESPOND, ANSWER_MANAGEMENT -> queueResponse();
            }
            return true;
        }

        @Override
        protected void completed() throws MalformedException {
            switch (phase) {
                case FETCH_TABLE -> {
                    layout.tableArrived(memory, tableOffset());
                    receiveData();
                }
                case FETCH_DATA -> dataReceived();
                case SEND_PIECE -> pieceSent();
                case RESPOND -> responseSent();
                case ANSWER_MANAGEMENT -> channel.recycle(SrpTask.this);
            }
        }
    };
}
