package io.blocklane.internal.cli;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.CatalogBackup;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "catalog",
        description = "Back up and restore what hosts know the server by: identities, hosts and exports.")
final class CatalogCommand {
    private static final String PATH = "/catalog";

    @Command(description = "Write the catalog to a file, with the CHAP secrets.")
    void backup(
            @Mixin ServerLocation server,
            @Parameters(paramLabel = "FILE") Path file,
            @Option(names = "--force", description = "Write over FILE.") boolean force)
            throws IOException {
        CatalogBackup catalog = server.connect().get(PATH, CatalogBackup.class);
        LocalFiles.write(
                file,
                force,
                channel -> Channels.newOutputStream(channel)
                        .write(Api.JSON.writerWithDefaultPrettyPrinter().writeValueAsBytes(catalog)));
    }

    @Command(
            description =
                    "Give the volumes that have been restored their identities and exports back. Repeat it after restoring more.")
    void restore(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "FILE") Path file)
            throws IOException {
        try (InputStream in = LocalFiles.open(file)) {
            Api.CatalogRestored restored = server.connect().upload(PATH, in::transferTo, Api.CatalogRestored.class);
            output.print(
                    restored,
                    restored.missing().isEmpty()
                            ? "The catalog is restored."
                            : "The catalog is restored, but for these, which are not here yet: "
                                    + String.join(", ", restored.missing()));
        }
    }
}
