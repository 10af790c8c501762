package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** A temporary volume on a server, and a host record that may access it. Both are deleted when the command ends. */
final class ScratchVolume implements Closeable {
    private static final long SIZE = 64 << 20;

    private final AdminClient server;
    private final String name =
            "doctor-" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
    /** The API paths to delete, newest first. */
    private final Deque<String> made = new ArrayDeque<>();

    ScratchVolume(AdminClient server) {
        this.server = server;
    }

    String initiatorName() {
        return "iqn.2026-12.io.blocklane:" + name;
    }

    synchronized Api.ExportView create() throws IOException {
        Runtime.getRuntime().addShutdownHook(new Thread(this::closeAtExit));
        server.post("/volumes", Api.NewVolume.of(name, SIZE), Object.class);
        made.push("/volumes/" + name + "?force=true");
        server.post(
                "/hosts",
                new Api.NewHost(name, List.of(initiatorName()), null, null, null, false, null, null, false, null),
                Object.class);
        made.push("/hosts/" + name);
        return server.post("/exports", new Api.NewExport(name, name, false, null, null, false), Api.ExportView.class);
    }

    private void closeAtExit() {
        try {
            close();
        } catch (IOException e) {
            System.err.println("blocklane: delete the volume and the host named " + name + ": " + e.getMessage());
        }
    }

    @Override
    public synchronized void close() throws IOException {
        while (!made.isEmpty()) {
            server.delete(made.element());
            made.pop();
        }
    }
}
