package io.blocklane.internal.cli;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.backup.repository.Repository;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.CatalogBackup;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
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
    void restore(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin RepositoryOptions options,
            @Parameters(paramLabel = "URL|FILE") String source,
            @Option(
                            names = "--from",
                            paramLabel = "VOLUME[@SNAPSHOT]",
                            description = "With a repository: the backup whose catalog is used (default: the newest).")
                    @Nullable
                    String from)
            throws IOException {
        try (InputStream in = BackupTarget.isUrl(source) || from != null
                ? fetch(options, source, from)
                : LocalFiles.open(Path.of(source))) {
            Api.CatalogRestored restored = server.connect().upload(PATH, in::transferTo, Api.CatalogRestored.class);
            output.print(
                    restored,
                    restored.missing().isEmpty()
                            ? "The catalog is restored."
                            : "The catalog is restored, but for these, which are not here yet: "
                                    + String.join(", ", restored.missing()));
        }
    }

    private static InputStream fetch(RepositoryOptions options, String url, @Nullable String from) throws IOException {
        try (Repository repository = options.open(url)) {
            Repository.Found found = repository.find(from);
            return new ByteArrayInputStream(
                    Api.JSON.writeValueAsBytes(found.folder().readCatalog(found.backup())));
        }
    }
}
