package io.blocklane.system;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** Stands between an initiator and a target on this machine, and breaks or holds back their traffic. */
public final class TcpProxy implements AutoCloseable {
    private record Link(
            Socket initiator, Socket target, ByteArrayOutputStream held, CompletableFuture<Boolean> targetDone) {}

    public final String uri;
    private final ServerSocket listener = new ServerSocket(0, 16, InetAddress.getLoopbackAddress());
    private final List<Link> links = new CopyOnWriteArrayList<>();
    private final InetAddress source;
    private volatile boolean refusing;
    private volatile boolean holding;

    public TcpProxy(String targetUri) throws IOException {
        this(targetUri, null);
    }

    /** @param source the address that the target sees, or null for any */
    public TcpProxy(String targetUri, InetAddress source) throws IOException {
        this.source = source;
        URI target = URI.create(targetUri);
        uri = target.getScheme() + "://127.0.0.1:" + listener.getLocalPort() + target.getPath();
        var unused = Background.start(() -> {
            while (true) {
                Socket initiator = listener.accept();
                try {
                    accept(initiator, target);
                } catch (IOException e) {
                    initiator.close();
                }
            }
        });
    }

    private synchronized void accept(Socket initiator, URI target) throws IOException {
        if (refusing) {
            initiator.close();
            return;
        }
        Link link = new Link(
                initiator,
                new Socket(target.getHost(), target.getPort(), source, 0),
                new ByteArrayOutputStream(),
                new CompletableFuture<>());
        link.initiator().setTcpNoDelay(true);
        link.target().setTcpNoDelay(true);
        links.add(link);
        var unusedForwards = Background.start(() -> {
            byte[] bytes = new byte[1 << 16];
            for (int count; (count = initiator.getInputStream().read(bytes)) > 0; ) {
                (holding ? link.held() : link.target().getOutputStream()).write(bytes, 0, count);
            }
            if (!holding) {
                link.target().close();
            }
        });
        var unusedBackwards = Background.start(() -> {
                    byte[] bytes = new byte[1 << 16];
                    for (int count; (count = link.target().getInputStream().read(bytes)) > 0; ) {
                        if (!holding) {
                            initiator.getOutputStream().write(bytes, 0, count);
                        }
                    }
                })
                .whenComplete((done, failure) -> link.targetDone().complete(true));
    }

    /** Keeps what the initiator sends from now on. To the target, the connections only go quiet. */
    public void hold() {
        refusing = true;
        holding = true;
    }

    /** New connections only. */
    public void refuse() {
        refusing = true;
    }

    public int heldBytes() {
        return links.stream().mapToInt(link -> link.held().size()).sum();
    }

    /** Delivers what was held, and returns once the target has read it all or has hung up. */
    public void release() {
        for (Link link : links) {
            try {
                link.held().writeTo(link.target().getOutputStream());
                link.target().shutdownOutput();
            } catch (IOException e) {
                // The target has ended that session.
            }
            link.targetDone().join();
        }
    }

    public synchronized void cut() throws IOException {
        refusing = true;
        for (Link link : links) {
            link.initiator().close();
            link.target().close();
        }
        links.clear();
    }

    public void mend() {
        holding = false;
        refusing = false;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut();
    }
}
