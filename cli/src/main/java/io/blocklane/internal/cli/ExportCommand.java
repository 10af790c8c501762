package io.blocklane.internal.cli;

import io.blocklane.internal.target.admin.Api;
import io.blocklane.internal.target.admin.Api.ExportView;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "export", description = "Offer volumes to hosts.")
final class ExportCommand {
    private static final String PATH = "/exports";

    static final class Grantee {
        @Option(names = "--host", paramLabel = "HOST", required = true, description = "A host, from `host create`.")
        @Nullable
        String host;

        @Option(names = "--any-host", required = true, description = "Whoever can reach the server.")
        boolean anyHost;
    }

    @Command(description = "Export a volume, and print how to attach it. Repeat it for each host.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME") String volume,
            @ArgGroup(multiplicity = "1") Grantee grantee,
            @Option(
                            names = "--target",
                            paramLabel = "NAME",
                            description = "A short name or a full IQN (default: the volume's name).")
                    @Nullable
                    String target,
            @Option(names = "--lun", paramLabel = "N", description = "From 0 to 255 (default: the lowest free one).")
                    @Nullable
                    Integer lun,
            @Option(names = "--read-only", description = "Refuse writes.") boolean readOnly)
            throws IOException {
        ExportView export = server.connect()
                .post(
                        PATH,
                        new Api.NewExport(volume, grantee.host, grantee.anyHost, target, lun, readOnly),
                        ExportView.class);
        output.print(export, ExportText.describe(export));
    }

    @Command(description = "List the exports.")
    void list(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        output.printTable(
                List.of(server.connect().get(PATH, ExportView[].class)),
                List.of("VOLUME", "TARGET", "LUN", "HOSTS"),
                export -> List.of(
                        export.volume(), export.iqn(), Integer.toString(export.lun()), ExportText.hosts(export)));
    }

    @Command(description = "Show an export, and how to attach it.")
    void show(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "VOLUME") String volume)
            throws IOException {
        ExportView export = server.connect().get(PATH + AdminClient.segment(volume), ExportView.class);
        output.print(export, ExportText.describe(export));
    }

    @Command(
            description =
                    "Withdraw a volume from one host or, by default, from all; attached ones lose it at once. Its data stays.")
    void delete(
            @Mixin ServerLocation server,
            @Parameters(paramLabel = "VOLUME") String volume,
            @ArgGroup @Nullable Grantee grantee)
            throws IOException {
        String grant = grantee == null
                ? ""
                : grantee.host == null ? "/any-host" : "/hosts" + AdminClient.segment(grantee.host);
        server.connect().delete(PATH + AdminClient.segment(volume) + grant);
    }
}
