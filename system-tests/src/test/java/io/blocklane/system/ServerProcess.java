package io.blocklane.system;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** {@code bin/blocklane serve}. */
public final class ServerProcess extends Daemon {
    public final Cli cli;

    public ServerProcess(Path dataDirectory, String... options) throws IOException {
        this(List.of(), dataDirectory, options);
    }

    /** @param launcher a command that runs the rest of its arguments in its own process */
    public ServerProcess(List<String> launcher, Path dataDirectory, String... options) throws IOException {
        super(
                launcher,
                Stream.concat(Stream.of("serve", "--admin-port=0", "--data-dir=" + dataDirectory), Stream.of(options))
                        .toArray(String[]::new));
        cli = new Cli(dataDirectory);
    }

    /** On free ports of loopback. */
    public static ServerProcess overTcp(Path dataDirectory, String... launcher) throws IOException {
        return new ServerProcess(List.of(launcher), dataDirectory, "--iscsi-port=0", "--srp-port=0", "--nvme-port=0");
    }

    /** As {@link #overTcp}, with a block cache that fills soon, so that the server's memory can be judged. */
    public static ServerProcess withSmallCache(Path dataDirectory, String... launcher) throws IOException {
        Path config = Files.writeString(Files.createTempFile("blocklane", ".yaml"), "store.block-cache: 16M\n");
        config.toFile().deleteOnExit();
        return new ServerProcess(
                List.of(launcher),
                dataDirectory,
                "--iscsi-port=0",
                "--srp-port=0",
                "--nvme-port=0",
                "--config=" + config);
    }

    /** Creates a volume that is open to any host, and returns its TCP URI. */
    public String serve(String volume, String options) {
        return cli.serve(volume, options).uris().get("iscsi");
    }
}
