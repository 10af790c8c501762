package io.blocklane.internal.server.scsi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.scsi.core.TaskManagement;
import io.blocklane.internal.server.scsi.core.TaskSet;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Queue;
import java.util.function.BooleanSupplier;

/** A host that hands its commands straight to a task set, one at a time, with no transport between. */
final class DirectHost implements TaskSet.Owner {
    private static final int POOL_BYTES = 4 << 20;

    /** @param data what a command that reads has returned */
    record Answer(int status, SenseData sense, ByteBuffer data) {
        byte[] good() {
            assertThat(status)
                    .as(sense == null ? "the status" : sense.describe())
                    .isEqualTo(ScsiStatus.GOOD);
            byte[] bytes = new byte[data.limit()];
            data.get(0, bytes);
            return bytes;
        }
    }

    final TaskSet tasks;

    /** While it is set, the data of a command does not arrive until {@link #deliverData}. */
    boolean withholdsData;

    /** While it is set, commands count as sent before the host had seen any answer. */
    boolean isDelayedByNetwork;

    private final Queue<Runnable> poller;
    private final Thread pollerThread = Thread.currentThread();
    private final Task task;
    private Answer answer;
    private int responses;

    private final class Task extends ScsiTask {
        private byte[] dataOut;

        Task() {
            super(tasks, ByteBuffer.allocateDirect(POOL_BYTES));
        }

        void begin(int lun, Cdb command, byte[] out, int inLength) {
            dataOut = out;
            Pdu.of(Pdu.SCSI_COMMAND, 0).withCdb(command).copyCdbTo(cdb());
            start(
                    0,
                    Lun.encode(lun),
                    out.length > 0,
                    Math.max(out.length, inLength),
                    false,
                    isDelayedByNetwork ? 0 : responses);
        }

        @Override
        protected void receiveData() {
            if (!withholdsData) {
                receivePiece();
            }
        }

        @Override
        protected void receivePiece() {
            if (isDataOut()) {
                data().put(0, ByteBuffer.wrap(dataOut), pieceStart(), pieceEnd() - pieceStart());
            }
            dataReceived();
        }

        @Override
        protected void sendPiece() {
            throw new UnsupportedOperationException("a read of more than one piece");
        }

        @Override
        protected void sendResponse() {
            responses++;
            answer = new Answer(
                    status(),
                    senseBytes() == null ? null : SenseData.parse(senseBytes()),
                    ByteBuffer.allocate(dataInLength())
                            .put(data().slice(0, dataInLength()))
                            .flip());
            responseSent();
        }

        @Override
        protected void finished(boolean answered) {}
    }

    /** @param poller the queue of actions that all hosts of a test share, as connections share a poller thread */
    DirectHost(Queue<Runnable> poller) {
        this.poller = poller;
        tasks = new TaskSet(this, new LaneScheduler(poller::add), new BufferPool(0, POOL_BYTES), 1);
        task = new Task();
    }

    void start(int lun, Cdb cdb, byte[] out, int inLength) {
        answer = null;
        task.begin(lun, cdb, out, inLength);
    }

    void deliverData() {
        withholdsData = false;
        task.receivePiece();
    }

    Answer finish() {
        runUntil(() -> answer != null);
        return answer;
    }

    /** Does the poller's work. It may have to wait, because reservations and catalog changes come from other threads. */
    void runUntil(BooleanSupplier done) {
        await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(1))
                .until(() -> {
                    for (Runnable action = poller.poll(); action != null; action = poller.poll()) {
                        action.run();
                    }
                    return done.getAsBoolean();
                });
    }

    Answer run(Cdb cdb) {
        return in(cdb, 0);
    }

    Answer in(Cdb cdb, int length) {
        start(0, cdb, new byte[0], length);
        return finish();
    }

    Answer out(Cdb cdb, byte[] data) {
        start(0, cdb, data, 0);
        return finish();
    }

    Answer read(long lba, int length) {
        return in(Cdb.of(Opcode.READ_16).withLba(lba).withCount(length / 512), length);
    }

    Answer write(long lba, byte[] data) {
        return out(Cdb.of(Opcode.WRITE_16).withLba(lba).withCount(data.length / 512), data);
    }

    void resetLogicalUnit() {
        runUntil(TaskManagement.resetLogicalUnit(tasks.nexus(), Lun.encode(0))::isDone);
    }

    @Override
    public void execute(Runnable action) {
        poller.add(action);
    }

    @Override
    public boolean isOnPollerThread() {
        return Thread.currentThread() == pollerThread;
    }

    @Override
    public void wake() {
        poller.add(tasks::poll);
    }

    @Override
    public void disconnect(String reason) {
        poller.add(tasks::shutDown);
    }

    @Override
    public int responsesSent() {
        return responses;
    }
}
