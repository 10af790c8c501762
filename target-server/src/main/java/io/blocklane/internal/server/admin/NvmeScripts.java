package io.blocklane.internal.server.admin;

import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.proto.srp.PortId;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.common.IpAddresses;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Generates the shell commands with which Linux attaches an export over NVMe, now and at every boot.
 *
 * @param keys null if the host does not authenticate
 */
record NvmeScripts(Export export, @Nullable DhchapKeys keys) {
    /**
     * Linux's defaults would wait 10 s between attempts, and remove the disk for good after 10 minutes without the
     * server.
     */
    private static final String PATIENCE = "--reconnect-delay=1 --ctrl-loss-tmo=-1";

    /**
     * Returns the commands for all portals of one transport. Linux's native multipath joins them into one disk. They
     * are kept as a script, which a unit runs at boot until every path is there.
     */
    String attach(List<Portal> portals) {
        String nqn = Nqn.ofIscsiName(export.target());
        String transport = portals.get(0).transport().isRdma() ? "rdma" : "tcp";
        String name = "blocklane-nvme-%s-%016x"
                .formatted(transport, PortId.ofTarget(export.target()).extension());
        String script = "/etc/nvme/" + name + ".sh";
        return secretsNote()
                + """
                (set -e
                umask 077
                mkdir -p /etc/nvme
                test -s /etc/nvme/hostnqn || nvme gen-hostnqn > /etc/nvme/hostnqn
                test -s /etc/nvme/hostid || cat /proc/sys/kernel/random/uuid > /etc/nvme/hostid
                printf 'secrets="%%s"\\n' "%1$s" > %2$s
                cat >> %2$s <<'END'
                modprobe nvme-%3$s
                failed=0
                connect() {
                  why=$(LC_ALL=C nvme connect -t %3$s -a $1 -s $2 -n %4$s %5$s $secrets 2>&1) && return
                  case $why in *already*) return;; esac
                  echo "No NVMe connection to $1, port $2 ($why). If the server refused it, 'blocklane status' there says why." >&2
                  failed=1
                }
                %6$s
                exit $failed
                END
                umask 022
                %7$s
                sh %2$s
                )""".formatted(
                                secrets(),
                                script,
                                transport,
                                nqn,
                                PATIENCE,
                                portals.stream().map(NvmeScripts::connect).collect(Collectors.joining("\n")),
                                LinuxScripts.atEveryBoot(name + ".service", "/bin/sh " + script));
    }

    private static String connect(Portal portal) {
        return "connect " + Recipes.quoted(IpAddresses.format(portal.address().getAddress())) + " "
                + portal.address().getPort();
    }

    private String secretsNote() {
        return keys == null
                ? ""
                : "# First enter the key: read -rs DHCHAP_SECRET"
                        + (keys.mutualSecret() == null ? "" : " && read -rs MUTUAL_DHCHAP_SECRET") + "\n";
    }

    private String secrets() {
        return keys == null
                ? ""
                : "--dhchap-secret=${DHCHAP_SECRET:?}"
                        + (keys.mutualSecret() == null ? "" : " --dhchap-ctrl-secret=${MUTUAL_DHCHAP_SECRET:?}");
    }
}
