package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.Api.HostView;
import io.blocklane.internal.cli.common.ChapFile;
import io.blocklane.internal.cli.common.DhchapFile;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "host", description = "Say who the hosts are that volumes are exported to.")
final class HostCommand {
    private static final String PATH = "/hosts";

    enum Part {
        IQNS,
        SRP,
        NETWORKS,
        CHAP,
        NQNS,
        DHCHAP,
        GROUPS
    }

    static final class Definition {
        @Option(names = "--iqn", paramLabel = "IQN", description = "An iSCSI name of the host; repeatable.")
        @Nullable
        List<String> iqns;

        @Option(names = "--nqn", paramLabel = "NQN", description = "An NVMe name of the host; repeatable.")
        @Nullable
        List<String> nqns;

        @Option(
                names = "--dhchap-file",
                paramLabel = "FILE",
                description = "Require DH-HMAC-CHAP. Lines: a key from `nvme gen-dhchap-key`, "
                        + "and for mutual authentication the controller's key.")
        @Nullable
        Path dhchapFile;

        @Option(names = "--srp-port-id", paramLabel = "HEX", description = "An SRP initiator port id; repeatable.")
        @Nullable
        List<String> srpPortIds;

        @Option(
                names = "--network",
                paramLabel = "CIDR",
                description = "Where it may connect from; repeatable (default: anywhere).")
        @Nullable
        List<String> networks;

        @Option(
                names = "--chap-file",
                paramLabel = "FILE",
                description = "Require CHAP. Lines: user=, secret=, and for mutual CHAP mutual-user=, mutual-secret=.")
        @Nullable
        Path chapFile;

        @Option(names = "--chap-user", paramLabel = "USER", description = "Require CHAP, and ask for the secret.")
        @Nullable
        String chapUser;

        @Option(
                names = "--mutual-chap-user",
                paramLabel = "USER",
                description = "With --chap-user: the target's name in mutual CHAP.")
        @Nullable
        String mutualChapUser;

        @Option(
                names = "--group",
                paramLabel = "GROUP",
                description = "A group of hosts that it belongs to, for `export create --host-group`; repeatable.")
        @Nullable
        List<String> groups;

        Api.NewHost request(String name, Set<Part> cleared, Output output) throws IOException {
            if ((chapFile != null && chapUser != null) || (chapUser == null && mutualChapUser != null)) {
                throw new IllegalArgumentException(
                        "give either --chap-file, or --chap-user and perhaps --mutual-chap-user");
            }
            ChapCredentials chap = chapFile != null
                    ? ChapFile.read(chapFile, output::warn)
                    : chapUser != null ? ChapFile.prompt(chapUser, mutualChapUser) : null;
            return new Api.NewHost(
                    name,
                    iqns == null && cleared.contains(Part.IQNS) ? List.of() : iqns,
                    srpPortIds == null && cleared.contains(Part.SRP) ? List.of() : srpPortIds,
                    networks == null && cleared.contains(Part.NETWORKS) ? List.of() : networks,
                    chap,
                    cleared.contains(Part.CHAP),
                    nqns == null && cleared.contains(Part.NQNS) ? List.of() : nqns,
                    dhchapFile == null ? null : DhchapFile.read(dhchapFile),
                    cleared.contains(Part.DHCHAP),
                    groups == null && cleared.contains(Part.GROUPS) ? List.of() : groups);
        }
    }

    @Command(description = "Define a host.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Mixin Definition definition)
            throws IOException {
        HostView host = server.connect().post(PATH, definition.request(name, Set.of(), output), HostView.class);
        output.print(host, describe(host));
    }

    @Command(
            description =
                    "Replace the parts of a host that are named, and keep the rest. Sessions that no longer qualify end at once.")
    void update(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Mixin Definition definition,
            @Option(
                            names = "--clear",
                            paramLabel = "iqns|nqns|srp|networks|chap|dhchap|groups",
                            description = "Take that part away; repeatable.")
                    @Nullable
                    Set<Part> cleared)
            throws IOException {
        HostView host = server.connect()
                .put(
                        PATH + AdminClient.segment(name),
                        definition.request(name, cleared == null ? Set.of() : cleared, output),
                        HostView.class);
        output.print(host, describe(host));
    }

    @Command(description = "List the hosts.")
    void list(@Mixin ServerLocation server, @Mixin Output output, @Mixin ListingOptions listing) throws IOException {
        output.printTable(
                List.of(server.connect().get(PATH + listing.query(null), HostView[].class)),
                List.of("NAME", "INITIATORS", "NETWORKS", "CHAP", "VOLUMES"),
                host -> List.of(
                        host.name(),
                        initiators(host),
                        join(host.networks(), "any"),
                        chap(host),
                        join(host.volumes(), "none")));
    }

    @Command(description = "Show one host.")
    void show(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "NAME") String name)
            throws IOException {
        HostView host = server.connect().get(PATH + AdminClient.segment(name), HostView.class);
        output.print(host, describe(host));
    }

    @Command(description = "Delete a host and the exports to it. It loses those volumes at once.")
    void delete(@Mixin ServerLocation server, @Parameters(paramLabel = "NAME") String name) throws IOException {
        server.connect().delete(PATH + AdminClient.segment(name));
    }

    private static String describe(HostView host) {
        return Output.columns(List.of(
                List.of("Host", host.name()),
                List.of("Initiators", initiators(host)),
                List.of("Networks", join(host.networks(), "any")),
                List.of("CHAP", chap(host)),
                List.of("Groups", join(host.groups(), "none")),
                List.of("Volumes", join(host.volumes(), "none"))));
    }

    private static String initiators(HostView host) {
        return join(
                Stream.of(host.iqns(), host.nqns(), host.srpPortIds())
                        .flatMap(List::stream)
                        .toList(),
                "any");
    }

    private static String chap(HostView host) {
        List<String> methods = new ArrayList<>();
        if (host.chapUser() != null) {
            methods.add(host.chapUser()
                    + (host.mutualChapUser() == null ? "" : " (mutual: " + host.mutualChapUser() + ")"));
        }
        if (host.dhchap()) {
            methods.add("DH-HMAC-CHAP" + (host.mutualDhchap() ? " (mutual)" : ""));
        }
        return join(methods, "off");
    }

    private static String join(List<String> items, String otherwise) {
        return items.isEmpty() ? otherwise : String.join(", ", items);
    }
}
