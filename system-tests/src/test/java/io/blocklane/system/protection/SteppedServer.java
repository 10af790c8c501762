package io.blocklane.system.protection;

import io.blocklane.internal.server.admin.Administration;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Cli;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.function.UnaryOperator;

/** A server whose time of day stands still until a test sets it. */
final class SteppedServer implements AutoCloseable {
    final TestServer server;
    final Cli cli;
    private volatile Instant now;

    SteppedServer(Path directory, Instant start, UnaryOperator<Config> settings) throws IOException {
        now = start;
        server = new TestServer(directory, new MemoryFabric(), settings, () -> now);
        cli = server.cli;
    }

    /** Returns once the server has done what is due at that time. */
    void setClock(Instant time) {
        now = time;
        Administration administration = server.administration();
        var unused = administration.scheduler().runDueSnapshots();
        unused = administration.scheduler().runDueBackups();
        administration.scrubSchedule().tick();
    }

    void step(Duration time) {
        setClock(now.plus(time));
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
