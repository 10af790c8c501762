package io.blocklane.system.protection;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.system.Background;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Stands between a server and S3. It counts the bytes that are uploaded, and shows each request to a test before it passes. */
public final class S3Relay implements AutoCloseable {
    private static final Pattern REQUEST = Pattern.compile("(GET|PUT|DELETE) (\\S+) HTTP/1\\.1");

    public final AtomicLong uploadedBytes = new AtomicLong();
    volatile Consumer<String> onRequest = request -> {};
    private final ServerSocket listener = new ServerSocket(0, 16, InetAddress.getLoopbackAddress());

    public S3Relay(S3Server s3) throws IOException {
        var unused = Background.start(() -> {
            while (true) {
                Socket client = listener.accept();
                var unusedRelay = Background.start(() -> relay(client, s3.port));
            }
        });
    }

    public String endpoint() {
        return "http://127.0.0.1:" + listener.getLocalPort();
    }

    /** The client waits for each answer, so a request always starts a read. */
    private void relay(Socket client, int port) throws IOException {
        try (client;
                Socket server = new Socket(InetAddress.getLoopbackAddress(), port)) {
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            var unused = Background.start(() -> {
                try (client) {
                    server.getInputStream().transferTo(client.getOutputStream());
                }
            });
            byte[] bytes = new byte[1 << 16];
            for (int count; (count = client.getInputStream().read(bytes)) > 0; ) {
                Matcher request = REQUEST.matcher(new String(bytes, 0, Math.min(count, 1024), US_ASCII));
                if (request.lookingAt()) {
                    onRequest.accept(request.group(1) + " " + request.group(2));
                }
                server.getOutputStream().write(bytes, 0, count);
                uploadedBytes.addAndGet(count);
            }
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
