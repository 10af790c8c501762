package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.AdminCredentials;
import io.blocklane.internal.server.Adoption;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.server.config.HomePaths;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that select the server. */
final class ServerLocation {
    @Option(names = "--config", paramLabel = "FILE", description = "The server's configuration (or BLOCKLANE_CONFIG).")
    @Nullable
    Path configFile;

    @Option(
            names = "--data-dir",
            paramLabel = "DIR",
            description = "The server's data directory (or BLOCKLANE_DATA_DIR).")
    @Nullable
    Path dataDirectory;

    /** These are kept, because a TLS connection is reused only with the same socket factory. */
    private @Nullable List<AdminClient> remote;

    /** With the settings of an adopted server's data directory. */
    Config config() throws IOException {
        return Adoption.withNodeSettings(ownConfig());
    }

    private Config ownConfig() throws IOException {
        String file = configFile == null ? variable("BLOCKLANE_CONFIG") : configFile.toString();
        Config config = file.isEmpty() ? Config.DEFAULTS : ConfigFile.read(HomePaths.resolve(Path.of(""), file));
        String directory = dataDirectory == null ? variable("BLOCKLANE_DATA_DIR") : dataDirectory.toString();
        return directory.isEmpty()
                ? config
                : config.with(
                        Config.DATA_DIR,
                        HomePaths.resolve(Path.of(""), directory).toString());
    }

    private boolean isRemote() {
        return configFile == null
                && dataDirectory == null
                && !variable("BLOCKLANE_URL").isEmpty();
    }

    AdminClient connect() throws IOException {
        return connectToEach().get(0);
    }

    /** One client for each URL. None of them has contacted its server yet. */
    List<AdminClient> connectToEach() throws IOException {
        if (!isRemote()) {
            return List.of(connect(ownConfig().get(Config.DATA_DIR)));
        }
        if (remote == null) {
            String certificates = variable("BLOCKLANE_CA_FILE");
            SSLSocketFactory trust = certificates.isEmpty() ? null : Trust.only(certificates);
            remote = Stream.of(variable("BLOCKLANE_URL").split(",", -1))
                    .map(url -> new AdminClient(new AdminCredentials(url.strip(), variable("BLOCKLANE_TOKEN")), trust))
                    .toList();
        }
        return remote;
    }

    String token() throws IOException {
        return isRemote()
                ? variable("BLOCKLANE_TOKEN")
                : AdminCredentials.read(ownConfig().get(Config.DATA_DIR)).token();
    }

    static AdminClient connect(Path directory) throws IOException {
        try {
            return new AdminClient(AdminCredentials.read(directory), null);
        } catch (NoSuchFileException e) {
            throw new ExitStatus.Failure(
                    ExitStatus.UNREACHABLE,
                    "no server is running on " + directory
                            + ": start one with `blocklane serve` or `systemctl start blocklane`, or name its directory with --data-dir");
        } catch (AccessDeniedException e) {
            throw new ExitStatus.Failure(
                    ExitStatus.UNAUTHORIZED,
                    "cannot read " + e.getFile() + ": run this as root, or as the server's user");
        }
    }

    private static String variable(String name) {
        return System.getenv().getOrDefault(name, "").strip();
    }
}
