package io.blocklane.internal.target.admin;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.srp.PortId;
import io.blocklane.internal.target.catalog.Export;
import io.blocklane.internal.target.catalog.Host;
import io.blocklane.internal.target.catalog.VolumeEntry;
import io.blocklane.internal.target.scsi.Transport;
import io.blocklane.internal.verbs.Addresses;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one host pastes to use an export. Names hold nothing that needs quoting; a CHAP user and an IPv6 address do.
 *
 * @param host null for any host
 * @param portals those for other machines first
 */
record Recipes(
        Export export,
        VolumeEntry volume,
        boolean empty,
        boolean readOnly,
        @Nullable Host host,
        List<Portal> portals) {
    /** How long a host holds I/O for a server that is away. It is what ib_srp allows by default. */
    private static final int PATIENCE_SECONDS = 600;

    /** With other paths to turn to, one is given up after this long. */
    private static final int FAILOVER_SECONDS = 5;

    private static final int MAX_REPLICAS = 5;

    List<Api.Recipe> all() {
        List<Api.Recipe> recipes = new ArrayList<>();
        alone(Transport.SRP).ifPresent(portal -> recipes.add(linux("srp", "Attach it over SRP", srp(portal, "off"))));
        alone(Transport.ISER)
                .ifPresent(portal -> recipes.add(
                        linux("iser", "Attach it over iSER, with open-iscsi", iscsi(portal, PATIENCE_SECONDS))));
        alone(Transport.ISCSI)
                .ifPresent(portal -> recipes.add(
                        linux("iscsi", "Attach it over iSCSI/TCP, with open-iscsi", iscsi(portal, PATIENCE_SECONDS))));
        if (paths().isEmpty()) {
            return recipes;
        }
        recipes.add(linux(
                "multipath",
                (isInCluster() ? "Attach" : "Or attach") + " it over every path at once, with multipath-tools",
                multipath()));
        recipes.add(new Api.Recipe("mount", "Then mount it, on one host at a time, now and at every boot", mount()));
        alone(Transport.ISCSI)
                .ifPresent(portal -> recipes.add(
                        new Api.Recipe("qemu", "Use it from QEMU, which reconnects by itself", qemu(portal))));
        recipes.add(new Api.Recipe("java", "Use it from Java", java()));
        recipes.add(new Api.Recipe("bench", "Load-test it (reads only)", bench()));
        return recipes;
    }

    private Api.Recipe linux(String name, String title, String commands) {
        return new Api.Recipe(name, title + ": as root, now and at every boot", secretsNote(true) + commands);
    }

    /** A host with CHAP cannot come by SRP, and loopback is no path for a host that has others. */
    private List<Portal> paths() {
        return portals.stream()
                .filter(portal -> portal.local() == portals.get(0).local())
                .filter(portal -> portal.transport() != Transport.SRP || chap() == null)
                .toList();
    }

    private boolean isInCluster() {
        return volume.group() != 0;
    }

    /** A path that serves by itself, which none to a cluster does for good. */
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

    /** By default ib_srp fails I/O after 15 s, which a restart of the server can exceed. */
    private String srp(Portal portal, String failAfter) {
        PortId target = PortId.ofTarget(export.target());
        // Linux takes two portals of one target for the same path, unless the initiator's port differs.
        int number = paths().stream()
                .filter(path -> path.transport() == Transport.SRP)
                .toList()
                .indexOf(portal);
        // A cluster's portals come, go and change places, so there the address decides.
        int extension = isInCluster() ? Addresses.format(portal.address()).hashCode() : number;
        String options = "id_ext=%016x,ioc_guid=%016x,dest=%s"
                        .formatted(target.extension(), target.guid(), Addresses.format(portal.address()))
                + (extension == 0 ? "" : ",initiator_ext=%x".formatted(extension));
        // The timeouts are set on the paths themselves: the module's would hold for every other target too.
        List<String> commands = List.of(
                "modprobe ib_srp",
                "for port in /sys/class/infiniband_srp/*; do printf %s " + quoted(options)
                        + " > $port/add_target && break; done",
                "paths=$(grep -l 0x%016x /sys/class/scsi_host/*/id_ext | tr -cs 0-9 ' ')".formatted(target.extension()),
                "for n in $paths; do echo " + failAfter
                        + " > /sys/class/srp_remote_ports/port-$n:1/fast_io_fail_tmo; done",
                "for n in $paths; do echo 2 > /sys/class/srp_remote_ports/port-$n:1/reconnect_delay; done",
                "for n in $paths; do echo - - - > /sys/class/scsi_host/host$n/scan; done",
                "test $(echo $paths | wc -w) -gt " + number);
        String unit = "blocklane-srp-%016x%016x-%x.service".formatted(target.extension(), target.guid(), extension);
        String note =
                host != null && host.srpPortIds().isEmpty() && !host.iqns().isEmpty()
                        ? "# Host " + host.name()
                                + " has no SRP port id yet: try once, and give `host update` the one that `status` shows as refused.\n"
                        : "";
        return note
                + String.join("\n", commands)
                + """

                cat > /etc/systemd/system/%s <<'END'
                [Unit]
                Wants=network-online.target remote-fs-pre.target
                After=network-online.target
                Before=remote-fs-pre.target
                [Service]
                Type=simple
                RemainAfterExit=yes
                Restart=on-failure
                RestartSec=5
                ExecStart=/bin/sh -c "%s"
                [Install]
                WantedBy=multi-user.target
                END
                systemctl enable %s""".formatted(
                        unit, String.join("; ", commands).replace("$", "$$").replace("%", "%%"), unit);
    }

    private String iscsi(Portal portal, int patienceSeconds) {
        StringJoiner lines = new StringJoiner("\n")
                .add("node() { iscsiadm -m node -T %s -p %s -I %s \"$@\"; }"
                        .formatted(
                                export.target(),
                                quoted(Addresses.format(portal.address())),
                                portal.transport() == Transport.ISER ? "iser" : "default"))
                .add("node > /dev/null 2>&1 || node -o new")
                .add(setting("startup", "automatic"))
                .add(setting("session.timeo.replacement_timeout", Integer.toString(patienceSeconds)));
        ChapCredentials chap = chap();
        if (chap != null) {
            lines.add(setting("session.auth.authmethod", "CHAP"))
                    .add(setting("session.auth.username", quoted(chap.user())))
                    .add(setting("session.auth.password", "\"${CHAP_SECRET:?}\""));
            if (chap.mutualUser() != null) {
                lines.add(setting("session.auth.username_in", quoted(chap.mutualUser())))
                        .add(setting("session.auth.password_in", "\"${MUTUAL_CHAP_SECRET:?}\""));
            }
        }
        // Another LUN of the target may have the session already.
        return lines.add("node --login || node --rescan").toString();
    }

    private static String setting(String key, String value) {
        return "node -o update -n node." + key + " -v " + value;
    }

    private String multipath() {
        return """
                mkdir -p /etc/multipath/conf.d
                cat > /etc/multipath/conf.d/blocklane.conf <<'END'
                devices {
                  device {
                    vendor "BLKLANE"
                    product "Blocklane volume"
                    path_grouping_policy group_by_prio
                    detect_prio yes
                    path_checker tur
                    failback immediate
                    fast_io_fail_tmo %d
                    no_path_retry %d
                  }
                }
                END
                modprobe -a dm_multipath scsi_dh_alua
                multipath -a 3%s
                systemctl reload-or-restart multipathd
                %s
                for second in $(seq 30); do test -e /dev/disk/by-id/dm-uuid-mpath-3%s || sleep 1; done
                udevadm settle
                multipath -ll""".formatted(
                        FAILOVER_SECONDS,
                        PATIENCE_SECONDS / FAILOVER_SECONDS, // which is also how often multipathd checks a path
                        volume.wwid(),
                        paths().stream()
                                .map(portal -> portal.transport() == Transport.SRP
                                        ? srp(portal, Integer.toString(FAILOVER_SECONDS))
                                        : iscsi(portal, FAILOVER_SECONDS))
                                .collect(Collectors.joining("\n")),
                        volume.wwid());
    }

    /** Only a volume without data is ever formatted, and only if it still shows no signature then. */
    private String mount() {
        String folder = "/mnt/" + volume.name();
        return """
                disk=/dev/disk/by-id/wwn-0x%s
                for second in $(seq 30); do test -e $disk || sleep 1; done
                test -e $disk && {
                %s  grep -q $disk /etc/fstab || echo "$disk %s auto %s_netdev,nofail,x-systemd.device-timeout=%d 0 %d" >> /etc/fstab
                  systemctl daemon-reload
                  mkdir -p %s && mount %s
                }""".formatted(
                        volume.wwid(),
                        empty && !readOnly ? "  blkid -p $disk || mkfs.ext4 -q $disk\n" : "",
                        folder,
                        readOnly ? "ro,norecovery," : "",
                        PATIENCE_SECONDS,
                        readOnly ? 0 : 2,
                        folder,
                        folder);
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

    private String java() {
        ChapCredentials chap = chap();
        String login = chap == null
                ? ""
                : chap.mutualUser() == null
                        ? "\n        .withChap(" + literal(chap.user()) + ", System.getenv(\"CHAP_SECRET\"))"
                        : "\n        .withMutualChap(" + literal(chap.user()) + ", System.getenv(\"CHAP_SECRET\"), "
                                + literal(chap.mutualUser()) + ", System.getenv(\"MUTUAL_CHAP_SECRET\"))";
        return """
                MountOptions options = MountOptions.defaults()%s%s
                        .withDeadline(Duration.ofSeconds(%d));
                try (Mount mount = Mount.open(%s, options)) {
                    System.out.println(mount.size());
                }""".formatted(
                        initiatorName()
                                .map(name -> "\n        .withInitiatorName(" + literal(name) + ")")
                                .orElse(""),
                        login,
                        PATIENCE_SECONDS,
                        uris().size() == 1
                                ? literal(uris().get(0))
                                : uris().stream()
                                        .map(Recipes::literal)
                                        .collect(Collectors.joining(",\n        ", "List.of(\n        ", ")")));
    }

    private String bench() {
        return "blocklane bench " + uris().stream().map(Recipes::quoted).collect(Collectors.joining(" "))
                + initiatorName().map(" --initiator-name "::concat).orElse("")
                + (chap() == null ? "" : " --chap-file FILE");
    }

    /** Any node of a cluster would do, as long as it is up. */
    private List<String> uris() {
        return paths().stream()
                .filter(portal -> portal.transport() == paths().get(0).transport())
                .limit(isInCluster() ? MAX_REPLICAS : 1)
                .map(portal -> portal.uriOf(export))
                .toList();
    }

    private static String quoted(String word) {
        return word.matches("[\\w.:,=/-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    private static String literal(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
