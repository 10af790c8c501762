package io.blocklane.internal.cli;

import io.blocklane.internal.target.admin.AdminCredentials;
import io.blocklane.internal.target.config.Config;
import io.blocklane.internal.target.config.ConfigFile;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say which server is meant. */
final class ServerLocation {
    @Option(names = "--config", paramLabel = "FILE", description = "The server's configuration.")
    @Nullable
    Path configFile;

    @Option(
            names = "--data-dir",
            paramLabel = "DIR",
            description = "The server's data directory (or BLOCKLANE_DATA_DIR).")
    @Nullable
    Path dataDirectory;

    Config config() throws IOException {
        Config config = configFile == null ? Config.DEFAULTS : ConfigFile.read(configFile);
        String directory = dataDirectory == null ? variable("BLOCKLANE_DATA_DIR") : dataDirectory.toString();
        return directory.isEmpty() ? config : config.with(Config.DATA_DIR, directory);
    }

    AdminClient connect() throws IOException {
        if (configFile == null
                && dataDirectory == null
                && !variable("BLOCKLANE_URL").isEmpty()) {
            return new AdminClient(new AdminCredentials(variable("BLOCKLANE_URL"), variable("BLOCKLANE_TOKEN")));
        }
        Path directory = config().get(Config.DATA_DIR);
        try {
            return new AdminClient(AdminCredentials.read(directory));
        } catch (NoSuchFileException e) {
            throw new ExitStatus.Failure(
                    ExitStatus.UNREACHABLE,
                    "no server is running on " + directory
                            + ": start one with `blocklane serve`, or name its directory with --data-dir");
        } catch (AccessDeniedException e) {
            throw new ExitStatus.Failure(
                    ExitStatus.UNAUTHORIZED, "cannot read " + e.getFile() + ": run this as the server's user");
        }
    }

    private static String variable(String name) {
        return System.getenv().getOrDefault(name, "").strip();
    }
}
