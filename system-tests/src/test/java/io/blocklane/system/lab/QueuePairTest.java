package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.Background;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** What the transports assume of a real queue pair. */
@InLab
class QueuePairTest {
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final int BYTES = 32 * 1024;

    /**
     * On loopback siw's data arrives before its completion, so the test holds the packets back. Late 6.1 kernels always
     * copy the data. To meet one that does not, set LAB_KERNEL to a kernel of 6.5 or later.
     */
    @Test
    void aBufferMayBeReusedOnceItsWriteHasCompleted() throws IOException {
        Fabric fabric = RdmaCore.open();
        CompletableFuture<Endpoint> request = new CompletableFuture<>();
        try (Fabric.Listener listener = fabric.listen(
                        new InetSocketAddress(Lab.ADDRESS, 0), (endpoint, privateData) -> request.complete(endpoint));
                Endpoint near = fabric.resolve(listener.address(), 0, PATIENCE)) {
            QueuePair sender = near.createQueuePair(4, 1);
            CompletableFuture<Void> connected = Background.start(() -> near.connect(new byte[1], PATIENCE));
            await().atMost(PATIENCE).until(request::isDone);
            try (Endpoint far = request.join()) {
                QueuePair receiver = far.createQueuePair(4, 1);
                far.accept(new byte[1]);
                connected.join();
                Shell.run("tc qdisc add dev lo root netem delay 3s");
                try {
                    writeAndReuseTheBuffer(sender, receiver);
                } finally {
                    Shell.run("tc qdisc del dev lo root");
                }
            }
        }
    }

    private static void writeAndReuseTheBuffer(QueuePair sender, QueuePair receiver) throws IOException {
        byte[] data = Noise.bytes(1, BYTES);
        ByteBuffer source = ByteBuffer.allocateDirect(BYTES).put(0, data);
        ByteBuffer sink = ByteBuffer.allocateDirect(BYTES);
        MemoryRegion from = sender.register(source, MemoryRegion.Access.LOCAL);
        MemoryRegion to = receiver.register(sink, MemoryRegion.Access.REMOTE_WRITE);
        receiver.receive(0, receiver.register(ByteBuffer.allocateDirect(1), MemoryRegion.Access.LOCAL), 0, 1);
        receiver.post();

        // This is how a target answers a read: the data, and then a response.
        sender.write(from, 0, BYTES, to.address(), to.remoteKey());
        sender.send(from, 0, 1);
        sender.post();
        await().atMost(PATIENCE)
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(1))
                .until(() -> {
                    sender.poll((id, length) -> {});
                    return sender.completed() == sender.queued();
                });
        source.put(0, new byte[BYTES]);
        if (Lab.isIwarp()) {
            assertThat(sink.mismatch(ByteBuffer.allocate(BYTES)))
                    .as("data that was not held back")
                    .isEqualTo(-1);
        }

        AtomicBoolean answered = new AtomicBoolean();
        await().atMost(PATIENCE).pollInSameThread().until(() -> {
            receiver.poll((id, length) -> answered.set(true));
            return answered.get();
        });
        assertThat(sink.mismatch(ByteBuffer.wrap(data)))
                .as("the first wrong byte")
                .isEqualTo(-1);
    }
}
