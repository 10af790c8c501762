package io.blocklane.system.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.catalog.AccessChanges;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.export.Lanes;
import io.blocklane.internal.server.export.reservation.LocalReservations;
import io.blocklane.internal.server.scsi.command.Dispatcher;
import io.blocklane.internal.server.scsi.core.ScsiCore;
import io.blocklane.internal.server.scsi.core.TaskSet;
import io.blocklane.internal.server.scsi.iscsi.session.Datamover;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiConnection;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiOptions;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiSession;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTarget;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTask;
import io.blocklane.internal.server.scsi.iscsi.session.Negotiation;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * The real catalog, SCSI core and iSCSI layer over a volume that holds nothing, driven by one thread without sockets.
 */
final class HollowTarget implements Datamover, AutoCloseable {
    static final String TARGET = "iqn.2026-12.test:disk";
    static final String WWID = "6".repeat(32);
    static final int POOL_BYTES = 4 << 20;

    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
    private static final ByteBuffer MEMORY =
            ByteBuffer.allocateDirect(POOL_BYTES + IscsiSession.TASKS * Negotiation.TCP_FIRST_BURST);

    final HollowStore store = new HollowStore();
    /** The sense data of each command that ended, or null for another status. */
    final List<SenseData> outcomes = new ArrayList<>();

    private final ScsiCore core;
    private final IscsiConnection connection;
    private final PduDecoder decoder;
    private final Queue<Runnable> mailbox = new ConcurrentLinkedQueue<>();
    private TaskSet tasks;

    HollowTarget() throws IOException {
        Catalog catalog = new Catalog(store, store);
        catalog.apply(new VolumeChanges.Create("disk", WWID, 1L << 30, 512, true, null, Placement.DEFAULT));
        catalog.apply(new AccessChanges.AddGrant("disk", new Export.Grant(null, false), TARGET, 0));
        catalog.apply(new AccessChanges.PutHost(
                Host.of(
                        "chap",
                        List.of("iqn.chap"),
                        List.of(),
                        List.of(),
                        new ChapCredentials("a", "initiator-secret", "b", "target-secret"),
                        List.of(),
                        null),
                false));
        core = new ScsiCore(
                new Exports(
                        catalog,
                        new LocalReservations(store),
                        new Lanes(Config.DEFAULTS.lanes()),
                        Config.DEFAULTS.connectionsPerHost()),
                new Dispatcher());
        connection = new IscsiConnection(
                new IscsiTarget(
                        core, new IscsiOptions(Duration.ofMinutes(1), false), mover -> List.of(mover.localAddress())),
                this);
        decoder = new PduDecoder(connection);
    }

    /** A peer's mistake ends the connection. Any other exception is a bug, and so is a command that hit one. */
    void receive(byte[] stream) {
        try {
            decoder.decode(ByteBuffer.wrap(stream));
        } catch (IOException e) {
            close("malformed", false);
        }
        settle();
    }

    private void settle() {
        while (!mailbox.isEmpty()) {
            mailbox.remove().run();
        }
        assertThat(outcomes).doesNotContain(Sense.INTERNAL_TARGET_FAILURE.data());
    }

    @Override
    public TaskSet createTasks(IscsiSession session) {
        tasks = new TaskSet(this, new LaneScheduler(mailbox::add), new BufferPool(0, POOL_BYTES), IscsiSession.TASKS);
        for (int i = 0; i < IscsiSession.TASKS; i++) {
            var unused =
                    new IscsiTask(
                            session,
                            tasks,
                            MEMORY,
                            POOL_BYTES + i * Negotiation.TCP_FIRST_BURST,
                            Negotiation.TCP_FIRST_BURST) {
                        @Override
                        protected void solicit(int offset) {
                            expectSolicited(pieceEnd());
                        }

                        @Override
                        protected void sendPiece() {
                            mailbox.add(this::pieceSent);
                        }

                        @Override
                        protected boolean canStopReceiving() {
                            return true;
                        }

                        @Override
                        protected void sendResponse() {
                            outcomes.add(senseBytes() == null ? null : SenseData.parse(senseBytes()));
                            data().slice(0, dataInLength());
                            responseSent();
                        }
                    };
        }
        return tasks;
    }

    @Override
    public int responsesSent() {
        return connection.numbers().nextStatSn();
    }

    @Override
    public String describeRoute() {
        return "no socket";
    }

    @Override
    public boolean isRdma() {
        return false;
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
    public void send(Pdu header, ByteBuffer data) {
        connection.numbers().stamp(header, data.remaining());
    }

    @Override
    public void startFullFeature(SessionParameters parameters) {
        decoder.use(parameters);
    }

    @Override
    public void finish(String reason) {
        close(reason, true);
    }

    @Override
    public void disconnect(String reason) {
        execute(() -> close(reason, true));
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
        execute(() -> tasks.poll());
    }

    @Override
    public void close(String reason, boolean orderly) {
        decoder.stop();
        if (tasks != null) {
            tasks.shutDown();
        }
    }

    /** Fails if a command is stuck. */
    @Override
    public void close() {
        close("done", true);
        core.exports().close();
        settle();
        assertThat(tasks == null || tasks.drained().isDone())
                .as("every command has ended")
                .isTrue();
    }
}
