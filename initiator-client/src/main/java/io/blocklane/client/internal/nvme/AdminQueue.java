package io.blocklane.client.internal.nvme;

import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.LeField;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Sqe;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A controller's admin queue, and the blocking commands that run on it. One thread uses it at a time. */
final class AdminQueue implements AutoCloseable {
    /** The timeout that a controller starts with. */
    static final Duration KEEP_ALIVE = Duration.ofSeconds(5);

    private static final int ENTRIES = 32;
    private static final long READY_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final HostQueue queue;
    private final int controllerId;
    private final long capabilities;

    /** Connects, and enables the controller. */
    AdminQueue(NvmeConnector connector) throws IOException {
        queue = connector.open(Fabrics.Connect.ADMIN_QUEUE, ENTRIES, 0);
        try {
            controllerId = queue.connect(Fabrics.Connect.ANY_CONTROLLER, KEEP_ALIVE.toMillis());
            capabilities = queue.run(property(Fabrics.PROPERTY_GET, Fabrics.Property.CAPABILITIES));
            enable(connector.login().settings().railTimeout());
        } catch (IOException | RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    private static ByteBuffer property(int type, int offset) {
        ByteBuffer entry = Sqe.fabrics(type);
        Fabrics.Property.IS_64_BITS.put(entry, offset == Fabrics.Property.CAPABILITIES);
        Fabrics.Property.OFFSET.put(entry, offset);
        return entry;
    }

    private void enable(Duration timeout) throws IOException {
        ByteBuffer enable = property(Fabrics.PROPERTY_SET, Fabrics.Property.CONFIGURATION);
        Fabrics.Configuration.ENABLE.put(enable, true);
        Fabrics.Configuration.SQE_SIZE_SHIFT.put(enable, Integer.numberOfTrailingZeros(Sqe.SIZE));
        Fabrics.Configuration.CQE_SIZE_SHIFT.put(enable, Integer.numberOfTrailingZeros(Cqe.SIZE));
        queue.run(enable);
        long deadline = System.nanoTime() + timeout.toNanos();
        while (Fabrics.ControllerStatus.READY.in(queue.run(property(Fabrics.PROPERTY_GET, Fabrics.Property.STATUS)))
                == 0) {
            if (System.nanoTime() - deadline > 0) {
                throw new IOException("the controller did not become ready within " + timeout.toMillis() + " ms");
            }
            LockSupport.parkNanos(READY_POLL_NANOS);
        }
    }

    int controllerId() {
        return controllerId;
    }

    long capability(LeField field) {
        return field.in(capabilities);
    }

    ByteBuffer identify(int structure, int nsid) throws IOException {
        ByteBuffer entry = Sqe.of(Admin.IDENTIFY, nsid);
        Identify.STRUCTURE.put(entry, structure);
        return queue.read(entry, Identify.SIZE);
    }

    ByteBuffer log(int id, int nsid, long offset, int length) throws IOException {
        ByteBuffer entry = Sqe.of(Admin.GET_LOG_PAGE, nsid);
        LogPage.ID.put(entry, id);
        LogPage.ANA_GROUPS_ONLY.put(entry, id == LogPage.ANA);
        LogPage.OFFSET.put(entry, offset);
        LogPage.DWORDS.put(entry, length / Integer.BYTES - 1);
        return queue.read(entry, length);
    }

    void setFeature(int id, long value) throws IOException {
        ByteBuffer entry = Sqe.of(Admin.SET_FEATURES, 0);
        Admin.Feature.ID.put(entry, id);
        Admin.Feature.VALUE.put(entry, value);
        queue.run(entry);
    }

    void keepAlive() throws IOException {
        queue.run(Sqe.of(Admin.KEEP_ALIVE, 0));
    }

    void fence(int nsid, boolean allHosts) throws IOException {
        ByteBuffer entry = Sqe.of(Admin.FENCE, nsid);
        Admin.Fence.ALL_HOSTS.put(entry, allHosts);
        queue.run(entry);
    }

    @Override
    public void close() {
        queue.link().close();
    }
}
