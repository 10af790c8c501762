package io.blocklane.system.cluster;

import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/** Delays the traffic between a rack's nodes in each direction. It is a relay, because not every kernel has netem. */
final class DelayLine {
    private static final int CHUNK_BYTES = 256 * 1024;
    private static final int CHUNKS = 64;

    private record Chunk(ByteBuffer bytes, long due) {}

    private final Duration delay;

    private DelayLine(Duration delay) {
        this.delay = delay;
    }

    /** Applies to the connections that are made to that port from now on, and lasts as long as this process. */
    static void install(Rack rack, int port, Duration delay) throws IOException {
        for (String target : Rack.NODES) {
            ServerSocketChannel relay = ServerSocketChannel.open().bind(new InetSocketAddress(Rack.BRIDGE, 0));
            for (String source : Rack.othersThan(target)) {
                Shell.run(
                        "nsenter --net=/run/netns/$1 nft -f - <<<\"table ip delay { chain output { type nat hook output priority -100; ip daddr $2 tcp dport $3 dnat to $4; }; }\"",
                        source,
                        rack.address(target),
                        port,
                        Rack.BRIDGE + ":" + relay.socket().getLocalPort());
            }
            daemon(() -> {
                while (true) {
                    SocketChannel caller = relay.accept();
                    daemon(() ->
                            new DelayLine(delay).connect(caller, new InetSocketAddress(rack.address(target), port)));
                }
            });
        }
    }

    private interface Task {
        void run() throws IOException, InterruptedException;
    }

    private static void daemon(Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (IOException | InterruptedException e) {
                // The connection has ended, and the nodes make a new one.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    private void connect(SocketChannel caller, InetSocketAddress target) throws IOException, InterruptedException {
        try (caller;
                SocketChannel callee = SocketChannel.open(target)) {
            daemon(() -> forward(callee, caller));
            forward(caller, callee);
        }
    }

    private void forward(SocketChannel from, SocketChannel to) throws IOException, InterruptedException {
        to.setOption(StandardSocketOptions.TCP_NODELAY, true);
        BlockingQueue<Chunk> line = new LinkedBlockingQueue<>(CHUNKS);
        Deque<ByteBuffer> spare = new ConcurrentLinkedDeque<>();
        daemon(() -> {
            try (to) {
                for (Chunk chunk = line.take(); chunk.bytes().hasRemaining(); chunk = line.take()) {
                    while (chunk.due() - System.nanoTime() > 0) {
                        LockSupport.parkNanos(chunk.due() - System.nanoTime());
                    }
                    to.write(chunk.bytes());
                    spare.push(chunk.bytes().clear());
                }
            }
        });
        for (boolean open = true; open; ) {
            ByteBuffer bytes =
                    Objects.requireNonNullElseGet(spare.poll(), () -> ByteBuffer.allocateDirect(CHUNK_BYTES));
            open = from.read(bytes) >= 0;
            line.put(new Chunk(bytes.flip(), System.nanoTime() + delay.toNanos()));
        }
    }
}
