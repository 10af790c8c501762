package io.blocklane.internal.cli;

import io.blocklane.internal.target.admin.Api;
import io.blocklane.internal.target.admin.Api.ExportView;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "export", description = "Offer volumes to hosts.")
final class ExportCommand {
    private static final String PATH = "/exports";

    @Command(description = "Export a volume, and print how to attach it.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME") String volume,
            @Option(names = "--any-host", required = true, description = "Let in whoever can reach the server.")
                    boolean anyHost,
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
                .post(PATH, new Api.NewExport(volume, null, anyHost, target, lun, readOnly), ExportView.class);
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

    @Command(description = "Stop offering a volume, to attached hosts too. Its data stays.")
    void delete(@Mixin ServerLocation server, @Parameters(paramLabel = "VOLUME") String volume) throws IOException {
        server.connect().delete(PATH + AdminClient.segment(volume));
    }
}
