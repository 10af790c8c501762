package io.blocklane.system.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.catalog.AccessChanges;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.export.Lanes;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.export.reservation.LocalReservations;
import io.blocklane.internal.server.nvme.command.NvmeDispatcher;
import io.blocklane.internal.server.nvme.controller.NvmeOptions;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTarget;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.server.nvme.controller.QueueConnection;
import io.blocklane.system.nvme.RawNvmeHost;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The real catalog and NVMe controller over a volume that holds nothing, driven by one thread without sockets. */
final class HollowNvme implements AutoCloseable {
    static final String SUBSYSTEM = Nqn.ofIscsiName(HollowTarget.TARGET);
    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
    private static final ByteBuffer MEMORY = ByteBuffer.allocateDirect(HollowTarget.POOL_BYTES);

    private final Queue<Runnable> mailbox = new ConcurrentLinkedQueue<>();
    private final List<HollowQueue> queues = new ArrayList<>();
    private final NvmeTarget target;

    HollowNvme() throws IOException {
        HollowStore store = new HollowStore();
        Catalog catalog = new Catalog(store, store);
        catalog.apply(
                new VolumeChanges.Create("disk", HollowTarget.WWID, 1L << 30, 512, true, null, Placement.DEFAULT));
        catalog.apply(new AccessChanges.AddGrant("disk", new Export.Grant(null, false), HollowTarget.TARGET, 0));
        target = new NvmeTarget(
                new Exports(
                        catalog,
                        new LocalReservations(store),
                        new Lanes(Config.DEFAULTS.lanes()),
                        Config.DEFAULTS.connectionsPerHost()),
                new NvmeOptions(4, Duration.ofMinutes(1), false, "0"),
                new NvmeDispatcher(),
                () -> true,
                connection -> List.of(ADDRESS));
    }

    /** The input is a command, and then its data. An I/O queue gets it twice, so that it may form a fused pair. */
    void receiveOnEveryQueue(byte[] input) throws IOException {
        byte[] padded = Arrays.copyOf(input, Math.max(Sqe.SIZE, input.length));
        ByteBuffer command = ByteBuffer.wrap(Arrays.copyOf(padded, Sqe.SIZE));
        byte[] data = Arrays.copyOfRange(padded, Sqe.SIZE, padded.length);
        HollowQueue admin = connect(SUBSYSTEM, 0, Fabrics.Connect.ANY_CONTROLLER);
        HollowQueue io = connect(SUBSYSTEM, 1, admin.queue.controller().id());
        for (HollowQueue queue :
                List.of(new HollowQueue(), connect(Nqn.DISCOVERY, 0, Fabrics.Connect.ANY_CONTROLLER), io, admin)) {
            queue.receive(command, data);
            if (queue == io && Sqe.FUSE.get(command) == Sqe.FUSED_FIRST) {
                ByteBuffer second = ByteBuffer.wrap(Arrays.copyOf(padded, Sqe.SIZE));
                Sqe.OPCODE.put(second, Io.WRITE);
                Sqe.FUSE.put(second, Sqe.FUSED_SECOND);
                queue.receive(second, data);
            }
        }
    }

    private HollowQueue connect(String subsystem, int queueId, int controllerId) throws IOException {
        HollowQueue queue = new HollowQueue();
        ByteBuffer connect = RawNvmeHost.connectCommand(queueId, 32, 0);
        Sqe.Sgl.LENGTH.put(connect, Fabrics.Connect.DATA_SIZE);
        queue.receive(connect, RawNvmeHost.connectData(subsystem, RawNvmeHost.NQN, controllerId));
        assertThat(queue.queue.hasJoined()).isTrue();
        if (queueId == 0) {
            queue.receive(RawNvmeHost.configuration(1), new byte[0]);
        }
        return queue;
    }

    private void settle() {
        while (!mailbox.isEmpty()) {
            mailbox.remove().run();
        }
    }

    /** Fails if a command is stuck. */
    @Override
    public void close() {
        queues.forEach(queue -> queue.close("done", true));
        target.exports().close();
        target.close();
        settle();
        assertThat(queues).allMatch(queue -> queue.queue.tasks().drained().isDone(), "every command has ended");
    }

    private final class HollowQueue implements QueueConnection {
        final NvmeQueue queue = new NvmeQueue(
                target, this, new LaneScheduler(mailbox::add), new BufferPool(0, HollowTarget.POOL_BYTES));
        private boolean closed;

        HollowQueue() {
            queues.add(this);
        }

        void receive(ByteBuffer command, byte[] data) throws MalformedException {
            if (!closed) {
                new HollowTask(queue, data).begin(command);
                settle();
            }
        }

        @Override
        public Transport transport() {
            return Transport.NVME_TCP;
        }

        @Override
        public InetSocketAddress localAddress() {
            return ADDRESS;
        }

        @Override
        public InetSocketAddress peerAddress() {
            return ADDRESS;
        }

        @Override
        public String describeRoute() {
            return "no socket";
        }

        @Override
        public int inCapsuleBytes() {
            return 0;
        }

        @Override
        public boolean suits(int queueId, int entries) {
            return true;
        }

        @Override
        public void admit(Use use, Lane lane) {}

        @Override
        public void close(String reason, boolean orderly) {
            if (!closed) {
                closed = true;
                queue.onClosed(reason, orderly);
                queue.tasks().shutDown();
            }
        }

        @Override
        public void execute(Runnable action) {
            mailbox.add(action);
        }

        @Override
        public boolean isOnPollerThread() {
            return true;
        }

        @Override
        public void wake() {
            execute(() -> queue.tasks().poll());
        }

        @Override
        public void disconnect(String reason) {
            execute(() -> close(reason, true));
        }
    }

    private static final class HollowTask extends NvmeTask {
        private final byte[] fromHost;

        HollowTask(NvmeQueue queue, byte[] fromHost) {
            super(queue, MEMORY);
            this.fromHost = fromHost;
        }

        void begin(ByteBuffer entry) throws MalformedException {
            command().put(0, entry, 0, Sqe.SIZE);
            start(Sqe.Sgl.LENGTH.get(entry), Status.SUCCESS);
        }

        @Override
        protected int bufferBytes() {
            return transferLength();
        }

        @Override
        protected void receiveData() {
            data().put(0, ByteBuffer.wrap(Arrays.copyOf(fromHost, transferLength())), 0, transferLength());
            dataReceived();
        }

        /** An internal error means that the command hit a bug. */
        @Override
        protected void sendResponse() {
            ByteBuffer entry = ByteBuffer.allocate(Cqe.SIZE);
            complete(entry);
            assertThat(Cqe.STATUS.getInt(entry)).isNotEqualTo(Status.INTERNAL_ERROR.field());
            data().slice(0, dataInLength());
            responseSent();
        }

        @Override
        protected void finished() {}
    }
}
