package io.blocklane.internal.server.net.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.export.RefusalLog;
import io.blocklane.internal.server.net.CommandQueue;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * The dead-peer probe on iWARP, where completed writes say nothing about the peer. The connection's send queue is always
 * full. The test takes the poller's place, and chooses the time of each tick.
 */
class RdmaConnectionTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int MESSAGE_BYTES = 64;
    private static final int POLLS_PER_TICK = 10;

    private final MemoryFabric fabric = new MemoryFabric(Fabric.DeviceType.IWARP);
    private RdmaService service;
    private Endpoint host;
    private Saturated connection;

    @BeforeEach
    void connect() throws IOException {
        service = new RdmaService(fabric, new RdmaOptions(1, Duration.ZERO, 1, 1 << 20, TIMEOUT), new RefusalLog());
        Fabric.Listener listener =
                fabric.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), (endpoint, request) -> {
                    try {
                        connection = new Saturated(service, endpoint);
                        connection.registerPool();
                        endpoint.accept(request);
                    } catch (IOException e) {
                        throw new AssertionError(e);
                    }
                });
        host = fabric.resolve(listener.address(), 0, TIMEOUT);
        QueuePair queuePair = host.createQueuePair(1, 1);
        host.connect(new byte[0], TIMEOUT);
        // On iWARP the target may send nothing until the host has.
        MemoryRegion message = queuePair.register(ByteBuffer.allocateDirect(MESSAGE_BYTES), MemoryRegion.Access.LOCAL);
        queuePair.send(message, 0, MESSAGE_BYTES);
        queuePair.post();
    }

    @AfterEach
    void disconnect() {
        connection.close("the test is over", true);
        connection.released().join();
        service.close();
        host.close();
    }

    private void run(Duration time) {
        long start = System.nanoTime();
        for (Duration passed = Duration.ZERO; passed.compareTo(time) < 0; passed = passed.plusSeconds(1)) {
            for (int i = 0; i < POLLS_PER_TICK; i++) {
                connection.pollOnce();
            }
            connection.tick(start + passed.toNanos());
        }
    }

    @Test
    void aSaturatedConnectionToALivePeerStaysOpen() {
        run(TIMEOUT.multipliedBy(5));

        assertThat(connection.closedFor).isNull();
        assertThat(connection.queuePair().sendRoom()).isZero();
    }

    @Test
    void aSaturatedConnectionToADeadPeerIsClosed() {
        MemoryFabric.vanish(host);

        run(TIMEOUT.plusSeconds(2));

        assertThat(connection.closedFor).isEqualTo("the peer has not answered for 10 s");
    }

    /** Writes without end, as a connection does whose host reads faster than the link can carry. */
    private static final class Saturated extends RdmaConnection implements CommandQueue {
        String closedFor;

        Saturated(RdmaService service, Endpoint endpoint) throws IOException {
            super(service, endpoint, new Layout(1, MESSAGE_BYTES, MESSAGE_BYTES, 0));
        }

        @Override
        protected void onReceive(int index, int length) {
            offer(new Transfer() {
                @Override
                protected boolean queueWork(QueuePair queuePair) {
                    while (queuePair.sendRoom() > 0) {
                        write(localOffset(), 0, 0, 0);
                    }
                    return false;
                }

                @Override
                protected void completed() {}
            });
        }

        @Override
        protected void onClosed(String reason, boolean orderly) {
            closedFor = reason;
        }

        @Override
        protected CommandQueue commands() {
            return this;
        }

        @Override
        public int poll() {
            return 0;
        }

        @Override
        public boolean needsPoll() {
            return false;
        }

        @Override
        public void peerTimedOut() {}

        @Override
        public void shutDown() {}

        @Override
        public CompletableFuture<Boolean> drained() {
            return CompletableFuture.completedFuture(true);
        }
    }
}
