package io.blocklane.system.torture;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A server process, through its command line and iSCSI. */
final class ServerSubject implements Subject {
    private static final Duration DEADLINE = Duration.ofSeconds(4);

    private final Cli cli;
    private final Map<Integer, Mount> mounts = new HashMap<>();

    ServerSubject(Cli cli) {
        this.cli = cli;
    }

    @Override
    public void create() {
        VOLUMES.forEach(volume ->
                cli.run("volume create " + volume + " --size " + SIZE + (volume == WRITE_BACK ? " --write-back" : "")));
    }

    private Mount open(String name) {
        try {
            return Mount.open(cli.json("export create " + name + " --any-host", Api.ExportView.class)
                    .uris()
                    .get("iscsi"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Mount mount(int volume) {
        return mounts.computeIfAbsent(volume, unused -> open("" + volume));
    }

    @Override
    public byte[] content(int volume) {
        return Noise.read(mount(volume), 0, SIZE);
    }

    @Override
    public byte[] content(int volume, int snapshot) throws IOException {
        try (Mount mount = open(volume + "@" + snapshot)) {
            return Noise.read(mount, 0, SIZE);
        }
    }

    @Override
    public CompletableFuture<Void> change(int volume, int offset, ByteBuffer data, boolean discard) {
        Mount mount = mount(volume).withDeadline(DEADLINE);
        return discard ? mount.discardAsync(offset, data.limit()) : mount.writeAsync(offset, data);
    }

    @Override
    public void flush(int volume) throws IOException {
        mount(volume).withDeadline(DEADLINE).flush();
    }

    @Override
    public void snapshot(int number) {
        VOLUMES.forEach(volume -> cli.attempt("snapshot delete --force " + volume + "@" + number));
        cli.run("snapshot create 0@" + number + " 1@" + number);
    }

    /** Once the server is dead, closing has to wait, and then fails. */
    void abandon() {
        mounts.values().forEach(mount -> {
            var unused = Background.start(mount::close);
        });
    }
}
