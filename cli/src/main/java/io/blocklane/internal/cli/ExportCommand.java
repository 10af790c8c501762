package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.Api.ExportView;
import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.export.Lane;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.List;
import java.util.stream.Collectors;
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

        @Option(
                names = "--host-group",
                paramLabel = "GROUP",
                required = true,
                description = "Every host in that group, from `host create --group`.")
        void setGroup(String group) {
            host = Export.Grant.GROUP_MARK + group;
        }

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
        AdminClient client = server.connect();
        ExportView export = client.post(
                PATH,
                new Api.NewExport(volume, grantee.host, grantee.anyHost, target, lun, readOnly),
                ExportView.class);
        output.print(export, ExportText.describe(export, recipes(client, volume, grantee.host)));
    }

    @Command(description = "List the exports.")
    void list(@Mixin ServerLocation server, @Mixin Output output, @Mixin ListingOptions listing) throws IOException {
        output.printTable(
                List.of(server.connect().get(PATH + listing.query(null), ExportView[].class)),
                List.of("VOLUME", "TARGET", "LUN", "HOSTS"),
                export -> List.of(
                        export.volume(), export.iqn(), Integer.toString(export.lun()), ExportText.hosts(export)));
    }

    @Command(description = "Show an export, and the commands that attach it.")
    void show(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME") String volume,
            @Option(
                            names = "--host",
                            paramLabel = "HOST",
                            description = "Whose commands to print, if it has several hosts.")
                    @Nullable
                    String host,
            @Option(
                            names = "--for",
                            paramLabel = "WAY",
                            split = ",",
                            description =
                                    "Print only these commands, for a shell: srp, iser, iscsi, multipath, mount, nvme-rdma, nvme-tcp, nvme-mount, qemu, java or bench.")
                    @Nullable
                    List<String> ways)
            throws IOException {
        AdminClient client = server.connect();
        ExportView export = client.get(PATH + AdminClient.segment(volume), ExportView.class);
        List<Api.Recipe> recipes = recipes(client, volume, host);
        if (ways == null) {
            output.print(export, ExportText.describe(export, recipes));
            return;
        }
        List<Api.Recipe> chosen = ways.stream().map(way -> choose(recipes, way)).toList();
        export.warnings().forEach(output::warn);
        output.print(chosen, chosen.stream().map(Api.Recipe::text).collect(Collectors.joining("\n")));
    }

    @Command(description = "Print, as JSON, what a program needs to attach an export.")
    void attachment(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME") String volume,
            @Option(names = "--host", paramLabel = "HOST", description = "Who attaches it, if it has several hosts.")
                    @Nullable
                    String host,
            @Option(
                            names = "--lane",
                            paramLabel = "LANE",
                            defaultValue = Lane.DEFAULT,
                            description = "The lane to attach it in.")
                    String lane)
            throws IOException {
        Attachment attachment = server.connect()
                .get(
                        PATH + AdminClient.segment(volume) + "/attachment?lane=" + URLEncoder.encode(lane, UTF_8)
                                + (host == null ? "" : "&host=" + URLEncoder.encode(host, UTF_8)),
                        Attachment.class);
        output.print(attachment, Api.JSON.writerWithDefaultPrettyPrinter().writeValueAsString(attachment));
    }

    private static List<Api.Recipe> recipes(AdminClient client, String volume, @Nullable String host)
            throws IOException {
        return List.of(client.get(
                PATH + AdminClient.segment(volume) + "/commands"
                        + (host == null ? "" : "?host=" + URLEncoder.encode(host, UTF_8)),
                Api.Recipe[].class));
    }

    private static Api.Recipe choose(List<Api.Recipe> recipes, String way) {
        return recipes.stream()
                .filter(recipe -> recipe.name().equalsIgnoreCase(way.strip()))
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException(
                        "--for " + Names.quote(way) + " is not a way that this server offers that host; it has "
                                + recipes.stream().map(Api.Recipe::name).collect(Collectors.joining(", "))));
    }

    @Command(
            description =
                    "Withdraw a volume from a host, from a group of hosts or, by default, from all; attached ones lose it at once. Its data stays.")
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
