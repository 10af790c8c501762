package io.blocklane.internal.cli;

import io.blocklane.internal.target.admin.Api;
import io.blocklane.internal.target.admin.Api.ExportView;
import io.blocklane.internal.target.scsi.Lane;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** An export for people: what it is, and the commands that attach it. */
final class ExportText {
    private ExportText() {}

    static String hosts(ExportView export) {
        return export.hosts().stream()
                .map(grant ->
                        Objects.requireNonNullElse(grant.host(), "any host") + (grant.readOnly() ? " (read-only)" : ""))
                .collect(Collectors.joining(", "));
    }

    static String describe(ExportView export) {
        List<List<String>> facts = new ArrayList<>(List.of(
                List.of("Volume", export.volume()),
                List.of("Target", export.iqn()),
                List.of("LUN", Integer.toString(export.lun())),
                List.of("Hosts", hosts(export))));
        export.uris().values().forEach(uri -> facts.add(List.of("URI", uri)));
        export.lanes().stream()
                .filter(lane -> !lane.name().equals(Lane.DEFAULT))
                .forEach(lane -> facts.add(List.of(
                        "Lane " + lane.name(),
                        lane.iqn() + " (for SRP, id_ext=" + lane.srp().idExt() + ")")));
        StringJoiner text = new StringJoiner("\n\n").add(Output.columns(facts));
        boolean chap = export.hosts().stream().anyMatch(grant -> grant.chapUser() != null);
        boolean onlyChap = export.hosts().stream().allMatch(grant -> grant.chapUser() != null);
        export.uris().forEach((scheme, uri) -> {
            String portal = URI.create(uri).getAuthority();
            if (!scheme.equals("srp")) {
                text.add(iscsi(export, portal, scheme.equals("iser"), chap));
            } else if (!onlyChap) {
                text.add(srp(export, portal));
            }
        });
        export.uris().entrySet().stream()
                .filter(uri -> !onlyChap || !uri.getKey().equals("srp"))
                .findFirst()
                .ifPresent(uri -> text.add("Load-test it (reads only):\n  blocklane bench " + quoted(uri.getValue())
                        + loginOptions(export)));
        return text.toString();
    }

    /** None if any host may come. */
    private static String loginOptions(ExportView export) {
        Api.GrantView first = export.hosts().get(0);
        if (export.hosts().stream().anyMatch(grant -> grant.host() == null)) {
            return "";
        }
        return (first.iqns().isEmpty()
                        ? ""
                        : " --initiator-name " + first.iqns().get(0))
                + (first.chapUser() == null ? "" : " --chap-file FILE");
    }

    /** By default ib_srp fails I/O after 15 s, which a restart of the server can exceed. */
    private static String srp(ExportView export, String portal) {
        return """
                Attach it from Linux over SRP, as root (an RDMA port that cannot reach it reports an error):
                  modprobe ib_srp
                  echo off > /sys/module/ib_srp/parameters/fast_io_fail_tmo
                  echo 2 > /sys/module/ib_srp/parameters/reconnect_delay
                  for port in /sys/class/infiniband_srp/*; do
                    printf id_ext=%s,ioc_guid=%s,dest=%s > $port/add_target && break
                  done""".formatted(export.srp().idExt(), export.srp().iocGuid(), quoted(portal));
    }

    private static String iscsi(ExportView export, String portal, boolean iser, boolean chap) {
        StringJoiner lines = new StringJoiner("\n  ")
                .add("Attach it from Linux over " + (iser ? "iSER" : "iSCSI/TCP") + ", as root, with open-iscsi:")
                .add("node() { iscsiadm -m node -T " + export.iqn() + " -p " + quoted(portal) + " \"$@\"; }")
                .add("node -o new")
                .add("node -o update -n iface.transport_name -v " + (iser ? "iser" : "tcp"));
        if (chap) {
            lines.add(
                    "# A host with CHAP also needs node.session.auth.authmethod (CHAP), .username and .password set like that.");
        }
        return lines.add("node --login").toString();
    }

    /** Only the brackets of an IPv6 address mean anything to a shell. */
    private static String quoted(String word) {
        return word.contains("[") ? "'" + word + "'" : word;
    }
}
