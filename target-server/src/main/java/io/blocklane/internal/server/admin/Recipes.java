package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.LinuxSettings;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.verbs.Addresses;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Generates the commands and code that one host pastes to use an export. Names never need shell quoting, but a CHAP
 * user and an IPv6 address do.
 *
 * @param host null for any host
 * @param portals the portals, with those that other machines can reach first
 */
record Recipes(
        Export export,
        VolumeEntry volume,
        boolean empty,
        boolean readOnly,
        @Nullable Host host,
        List<Portal> portals) {

    private static final int MAX_REPLICAS = 5;
    private static final String TWO_DISKS =
            "# A host sees a volume over SCSI and over NVMe as two disks. Attach it over only one of them.\n";

    List<Api.Recipe> all() {
        List<Api.Recipe> recipes = new ArrayList<>();
        LinuxScripts scripts = new LinuxScripts(export, volume, host, pathsOver(transport -> !transport.isNvme()));
        alone(Transport.SRP)
                .ifPresent(portal -> recipes.add(linux("srp", "Attach it over SRP", scripts.attach(portal))));
        alone(Transport.ISER)
                .ifPresent(portal ->
                        recipes.add(linux("iser", "Attach it over iSER, with open-iscsi", scripts.attach(portal))));
        alone(Transport.ISCSI)
                .ifPresent(portal -> recipes.add(
                        linux("iscsi", "Attach it over iSCSI/TCP, with open-iscsi", scripts.attach(portal))));
        if (paths().isEmpty()) {
            return recipes;
        }
        if (!scripts.paths().isEmpty()) {
            recipes.add(linux(
                    "multipath",
                    (isInCluster() ? "Attach" : "Or attach") + " it over every path at once, with multipath-tools",
                    scripts.multipath()));
            recipes.add(new Api.Recipe(
                    "mount",
                    "Then mount it, on one host at a time, now and at every boot",
                    scripts.mount("wwn-0x" + volume.wwid(), empty, readOnly)));
        }
        addNvme(recipes, scripts);
        alone(Transport.ISCSI)
                .ifPresent(portal -> recipes.add(
                        new Api.Recipe("qemu", "Use it from QEMU, which reconnects by itself", qemu(portal))));
        recipes.add(new Api.Recipe("java", "Use it from Java", java()));
        recipes.add(new Api.Recipe("bench", "Load-test it (reads only)", bench()));
        return recipes;
    }

    private void addNvme(List<Api.Recipe> recipes, LinuxScripts scripts) {
        NvmeScripts nvme = new NvmeScripts(export, dhchap());
        for (Transport transport : List.of(Transport.NVME_RDMA, Transport.NVME_TCP)) {
            List<Portal> ways = pathsOver(transport::equals);
            if (!ways.isEmpty()) {
                recipes.add(new Api.Recipe(
                        transport.label(),
                        "Attach it over NVMe/" + (transport.isRdma() ? "RDMA" : "TCP")
                                + ", with nvme-cli: as root, now and at every boot",
                        TWO_DISKS + nvme.attach(ways)));
            }
        }
        if (!pathsOver(Transport::isNvme).isEmpty()) {
            recipes.add(new Api.Recipe(
                    "nvme-mount",
                    "Then mount the NVMe disk, on one host at a time, now and at every boot",
                    scripts.mount("nvme-eui." + VolumeEntry.nguidOf(volume.wwid()), empty, readOnly)));
        }
    }

    private Api.Recipe linux(String name, String title, String commands) {
        return new Api.Recipe(name, title + ": as root, now and at every boot", secretsNote(true) + commands);
    }

    /**
     * Returns the portals that the host can use. A host that must authenticate can use only the protocols for which it
     * has a secret, and local portals are left out if there are others.
     */
    List<Portal> paths() {
        return portals.stream()
                .filter(portal -> portal.local() == portals.get(0).local())
                .filter(portal -> host == null || !host.mustAuthenticate() || hasSecretFor(portal.transport()))
                .toList();
    }

    private boolean hasSecretFor(Transport transport) {
        return transport.isNvme() ? dhchap() != null : transport != Transport.SRP && chap() != null;
    }

    private List<Portal> pathsOver(Predicate<Transport> filter) {
        return paths().stream()
                .filter(portal -> filter.test(portal.transport()))
                .toList();
    }

    /** The Java client takes NVMe if that is all that the host can use, or if the host is known only by its NQNs. */
    private List<Portal> clientPaths() {
        List<Portal> scsi = pathsOver(transport -> !transport.isNvme());
        List<Portal> nvme = pathsOver(Transport::isNvme);
        boolean onlyNqns = host != null && host.iqns().isEmpty() && !host.nqns().isEmpty();
        return scsi.isEmpty() || (onlyNqns && !nvme.isEmpty()) ? nvme : scsi;
    }

    private boolean clientUsesNvme() {
        return clientPaths().get(0).transport().isNvme();
    }

    private @Nullable DhchapKeys dhchap() {
        return host == null ? null : host.dhchap();
    }

    private Optional<String> clientName() {
        return initiatorName()
                .or(() -> Stream.ofNullable(host)
                        .filter(known -> clientUsesNvme())
                        .flatMap(known -> known.nqns().stream())
                        .findFirst());
    }

    private boolean isInCluster() {
        return volume.group() != 0;
    }

    /** Returns a portal that suffices as a host's only path. A cluster has none, because its leader can change. */
    private Optional<Portal> alone(Transport transport) {
        return paths().stream()
                .filter(portal -> portal.transport() == transport && !isInCluster())
                .findFirst();
    }

    private @Nullable ChapCredentials chap() {
        return host == null ? null : host.chap();
    }

    private Optional<String> initiatorName() {
        return Stream.ofNullable(host).flatMap(known -> known.iqns().stream()).findFirst();
    }

    private String secretsNote(boolean mutual) {
        ChapCredentials chap = chap();
        return chap == null
                ? ""
                : "# First enter the secret: read -rs CHAP_SECRET"
                        + (mutual && chap.mutualUser() != null ? " && read -rs MUTUAL_CHAP_SECRET" : "") + "\n";
    }

    private String qemu(Portal portal) {
        ChapCredentials chap = chap();
        String disk = "driver=iscsi,transport=tcp,portal=%s,target=%s,lun=%d"
                        .formatted(Addresses.format(portal.address()), export.target(), export.lun())
                + initiatorName().map(",initiator-name="::concat).orElse("")
                + (chap == null ? "" : ",user=" + chap.user().replace(",", ",,") + ",password-secret=chap");
        String secret = chap == null ? "" : "--object secret,id=chap,file=<(printf %s \"${CHAP_SECRET:?}\") ";
        return secretsNote(false)
                + """
                disk=%s
                qemu-img info %s--image-opts "$disk"
                # For a guest, add: %s-blockdev "$disk,node-name=disk0,%s" -device virtio-blk,drive=disk0""".formatted(quoted(disk), secret, secret, readOnly ? "read-only=on" : "discard=unmap");
    }

    private String javaLogin() {
        DhchapKeys keys = dhchap();
        if (keys != null && clientUsesNvme()) {
            return keys.mutualSecret() == null
                    ? "\n        .withDhchap(System.getenv(\"DHCHAP_SECRET\"))"
                    : "\n        .withMutualDhchap(System.getenv(\"DHCHAP_SECRET\"), System.getenv(\"MUTUAL_DHCHAP_SECRET\"))";
        }
        ChapCredentials chap = chap();
        return chap == null
                ? ""
                : chap.mutualUser() == null
                        ? "\n        .withChap(" + literal(chap.user()) + ", System.getenv(\"CHAP_SECRET\"))"
                        : "\n        .withMutualChap(" + literal(chap.user()) + ", System.getenv(\"CHAP_SECRET\"), "
                                + literal(chap.mutualUser()) + ", System.getenv(\"MUTUAL_CHAP_SECRET\"))";
    }

    private String java() {
        return """
                MountOptions options = MountOptions.defaults()%s%s
                        .withDeadline(Duration.ofSeconds(%d));
                try (Mount mount = Mount.open(%s, options)) {
                    System.out.println(mount.size());
                }""".formatted(
                        clientName()
                                .map(name -> "\n        .withInitiatorName(" + literal(name) + ")")
                                .orElse(""),
                        javaLogin(),
                        LinuxSettings.QUEUE_IO_SECONDS,
                        uris().size() == 1
                                ? literal(uris().get(0))
                                : uris().stream()
                                        .map(Recipes::literal)
                                        .collect(Collectors.joining(",\n        ", "List.of(\n        ", ")")));
    }

    private String bench() {
        return "blocklane bench " + uris().stream().map(Recipes::quoted).collect(Collectors.joining(" "))
                + clientName().map(name -> " --initiator-name " + quoted(name)).orElse("")
                + (host == null || !host.mustAuthenticate()
                        ? ""
                        : clientUsesNvme() ? " --dhchap-file FILE" : " --chap-file FILE");
    }

    /** In a cluster any reachable node would do, so several are listed in case one is down. */
    private List<String> uris() {
        return clientPaths().stream()
                .filter(portal -> portal.transport() == clientPaths().get(0).transport())
                .limit(isInCluster() ? MAX_REPLICAS : 1)
                .map(portal -> portal.uriOf(export))
                .toList();
    }

    static String quoted(String word) {
        return word.matches("[\\w.:,=/+-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    private static String literal(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
