package io.blocklane.internal.server.nvme.rdma;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.net.rdma.Transfer;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.verbs.QueuePair;
import java.nio.ByteBuffer;

/** An NVMe command over RDMA. Data that is not in the capsule moves by one RDMA READ or one RDMA WRITE. */
final class RdmaTask extends NvmeTask {
    private final RdmaQueue connection;
    private final int entryOffset;
    private final ByteBuffer entry;
    private int receiveIndex;
    private int descriptorType;
    private boolean responding;
    private boolean dataQueued;

    RdmaTask(RdmaQueue connection, NvmeQueue queue, int entryOffset) {
        super(queue, connection.memory());
        this.connection = connection;
        this.entryOffset = entryOffset;
        entry = connection.memory().slice(entryOffset, Cqe.SIZE);
    }

    void begin(int index, int capsuleBytes) throws MalformedException {
        receiveIndex = index;
        command().put(0, connection.memory(), connection.receiveOffset(index), Sqe.SIZE);
        descriptorType = Sqe.Sgl.TYPE.getInt(command());
        boolean keyed = descriptorType == Sqe.Sgl.KEYED || descriptorType == Sqe.Sgl.KEYED_AND_INVALIDATE;
        long length = (keyed ? Sqe.Sgl.KEYED_LENGTH : Sqe.Sgl.LENGTH).get(command());
        start(length, keyed || length == 0 ? Status.SUCCESS : checkInCapsule(length, capsuleBytes));
    }

    private Status checkInCapsule(long length, int capsuleBytes) {
        long offset = Sqe.Sgl.ADDRESS.get(command());
        if (descriptorType != Sqe.Sgl.IN_CAPSULE || !Sqe.sendsData(command())) {
            return Status.INVALID_SGL_TYPE;
        }
        if (offset < 0 || offset > capsuleBytes) {
            return Status.INVALID_SGL_OFFSET;
        }
        return length <= capsuleBytes - offset ? Status.SUCCESS : Status.INVALID_DATA_LENGTH;
    }

    /** In-capsule data is copied to the pool too, because direct I/O needs it at the start of a page. */
    @Override
    protected int bufferBytes() {
        return transferLength();
    }

    @Override
    protected void receiveData() {
        if (!hasDataOut()) {
            dataReceived();
        } else if (descriptorType == Sqe.Sgl.IN_CAPSULE) {
            int start = connection.receiveOffset(receiveIndex) + Sqe.SIZE + Sqe.Sgl.ADDRESS.getInt(command());
            data().put(0, connection.memory(), start, transferLength());
            dataReceived();
        } else {
            responding = false;
            connection.offer(transfer);
        }
    }

    @Override
    protected void sendResponse() {
        responding = true;
        dataQueued = dataInLength() == 0;
        connection.offer(transfer);
    }

    @Override
    protected void finished() {
        connection.recycle(this);
    }

    private void queueResponse() {
        complete(entry);
        connection.answered(receiveIndex);
        if (descriptorType == Sqe.Sgl.KEYED_AND_INVALIDATE) {
            connection.sendAndInvalidate(entryOffset, Cqe.SIZE, Sqe.Sgl.KEY.getInt(command()));
        } else {
            connection.send(entryOffset, Cqe.SIZE);
        }
    }

    private final Transfer transfer = new Transfer() {
        @Override
        protected boolean queueWork(QueuePair queuePair) {
            if (queuePair.sendRoom() == 0) {
                return false;
            }
            long address = Sqe.Sgl.ADDRESS.get(command());
            int key = Sqe.Sgl.KEY.getInt(command());
            if (!responding) {
                connection.read(data().start(), transferLength(), address, key);
                return true;
            }
            if (!dataQueued) {
                connection.write(data().start(), dataInLength(), address, key);
                dataQueued = true;
                return queueWork(queuePair);
            }
            queueResponse();
            return true;
        }

        @Override
        protected void completed() {
            if (responding) {
                responseSent();
            } else {
                dataReceived();
            }
        }
    };
}
