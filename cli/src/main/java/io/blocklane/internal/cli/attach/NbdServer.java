package io.blocklane.internal.cli.attach;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.Mount;
import io.blocklane.internal.os.Libc;
import java.io.Closeable;
import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Offers a mount as NBD, on a Unix socket that only this user can open. */
final class NbdServer implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(NbdServer.class);
    private static final int MAX_CLIENTS = 64;

    private final Path path;
    private final ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    private final Set<SocketChannel> clients = ConcurrentHashMap.newKeySet();

    NbdServer(Path path) throws IOException {
        this.path = path;
        try {
            removeIfAbandoned();
            bindPrivately();
        } catch (IOException e) {
            listener.close();
            String cause = e instanceof FileAlreadyExistsException
                    ? "it is in use"
                    : e instanceof NoSuchFileException
                            ? "its folder does not exist"
                            : e instanceof AccessDeniedException ? "permission denied" : e.getMessage();
            throw new IOException(
                    "cannot listen on " + path + " (" + cause + "): choose another path with --socket", e);
        }
    }

    /** A process that was killed leaves its socket behind. */
    private void removeIfAbandoned() throws IOException {
        if (Files.exists(path) && isSocket()) {
            try {
                SocketChannel.open(UnixDomainSocketAddress.of(path)).close();
            } catch (ConnectException e) {
                Files.delete(path);
            }
        }
    }

    private boolean isSocket() throws IOException {
        return ((int) Files.getAttribute(path, "unix:mode") & Libc.S_IFMT) == Libc.S_IFSOCK;
    }

    /** Binds in a private folder and then moves the socket, so that another user can never connect. */
    private void bindPrivately() throws IOException {
        Path folder =
                Files.createTempDirectory(requireNonNull(path.toAbsolutePath().getParent()), ".");
        Path draft = folder.resolve("s");
        try {
            listener.bind(UnixDomainSocketAddress.of(draft));
            Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-------"));
            Files.move(draft, path);
        } finally {
            Files.deleteIfExists(draft);
            Files.delete(folder);
        }
    }

    /** Accepts clients until the server is closed. */
    void serve(Mount mount, boolean readOnly) {
        try {
            while (true) {
                SocketChannel client = listener.accept();
                if (clients.size() >= MAX_CLIENTS) {
                    LOG.warn("Refused an NBD client: the limit is {}", MAX_CLIENTS);
                    client.close();
                    continue;
                }
                clients.add(client);
                new Thread(
                                () -> {
                                    try {
                                        new NbdConnection(client, mount, readOnly).serve();
                                    } finally {
                                        clients.remove(client);
                                    }
                                },
                                "nbd-requests")
                        .start();
            }
        } catch (IOException e) {
            if (listener.isOpen()) {
                LOG.error("No more NBD clients can connect: {}", e.getMessage());
            }
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        Files.deleteIfExists(path);
        for (SocketChannel client : clients) {
            client.close();
        }
    }
}
