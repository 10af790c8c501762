package io.blocklane.system;

import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;

/** {@code bin/blocklane serve}. */
public final class ServerProcess extends Daemon {
    public final Cli cli;

    public ServerProcess(Path dataDirectory, String... options) throws IOException {
        super(Stream.concat(Stream.of("serve", "--admin-port=0", "--data-dir=" + dataDirectory), Stream.of(options))
                .toArray(String[]::new));
        cli = new Cli(dataDirectory);
    }
}
