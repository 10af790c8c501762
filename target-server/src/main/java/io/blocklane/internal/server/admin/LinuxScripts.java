package io.blocklane.internal.server.admin;

import static io.blocklane.internal.api.LinuxSettings.FAILOVER_SECONDS;
import static io.blocklane.internal.api.LinuxSettings.QUEUE_IO_SECONDS;
import static io.blocklane.internal.server.admin.Recipes.quoted;

import io.blocklane.internal.api.LinuxSettings;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.srp.PortId;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.verbs.Addresses;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Generates the shell commands with which Linux's initiators attach an export, now and at every boot.
 *
 * @param host null for any host
 * @param paths the portals that the host can use
 */
record LinuxScripts(
        Export export, VolumeEntry volume, @Nullable Host host, List<Portal> paths) {

    /** By default Linux opens a channel for each CPU, and the server locks a connection's memory for each. */
    private static final int SRP_CHANNELS = 4;
    /**
     * blkid exits with 2 if it finds no signature, but also if it cannot read the disk. So the first MiB has to read as
     * zeros too, which also protects most raw data.
     */
    private static final String FORMAT_IF_BLANK =
            "  cmp -s -n 1M $disk /dev/zero && { blkid -p $disk; test $? = 2; } && mkfs.ext4 -q $disk\n";

    /** Returns the commands for a host with a single path, which waits for the path instead of failing over. */
    String attach(Portal portal) {
        return portal.transport() == Transport.SRP ? srp(portal, "off") : iscsi(portal, QUEUE_IO_SECONDS);
    }

    /** By default ib_srp fails I/O after 15 s, which a restart of the server can exceed. */
    private String srp(Portal portal, String failAfter) {
        PortId target = PortId.ofTarget(export.target());
        // Linux treats two portals of one target as the same path, unless the initiator port differs. A cluster's
        // portals are added, removed and reordered, so there the port extension derives from the address.
        int extension = volume.group() != 0 ? Addresses.format(portal.address()).hashCode() : portal.number();
        String options = "id_ext=%016x,ioc_guid=%016x,dest=%s,ch_count=%d"
                        .formatted(target.extension(), target.guid(), Addresses.format(portal.address()), SRP_CHANNELS)
                + (extension == 0 ? "" : ",initiator_ext=%x".formatted(extension));
        // Set the timeouts on each path, because the module parameters would apply to every other target too.
        List<String> commands = List.of(
                "modprobe ib_srp",
                // EEXIST means that this path is already attached, for another LUN of the target.
                "for port in /sys/class/infiniband_srp/*; do why=$(LC_ALL=C env printf %s " + quoted(options)
                        + " 2>&1 > $port/add_target) && break; case $why in *exists) why=; break;; esac; done",
                "test -z \"$why\" || { echo \"No SRP login at " + Addresses.format(portal.address())
                        + " (${why##*: }). If the server refused it, 'blocklane status' there says why.\" >&2; exit 1; }",
                "paths=$(grep -l 0x%016x /sys/class/scsi_host/*/id_ext | tr -cs 0-9 ' ')".formatted(target.extension()),
                "for n in $paths; do echo " + failAfter
                        + " > /sys/class/srp_remote_ports/port-$n:1/fast_io_fail_tmo; done",
                "for n in $paths; do echo 2 > /sys/class/srp_remote_ports/port-$n:1/reconnect_delay; done",
                "for n in $paths; do echo - - - > /sys/class/scsi_host/host$n/scan; done");
        String unit = "blocklane-srp-%016x%016x-%x.service".formatted(target.extension(), target.guid(), extension);
        String note =
                host != null && host.srpPortIds().isEmpty() && !host.iqns().isEmpty()
                        ? "# Host " + host.name()
                                + " has no SRP port id yet: try once, and give `host update` the one that `status` shows as refused.\n"
                        : "";
        return note
                + stoppingAtFailure(String.join("\n", commands) + "\n"
                        + atEveryBoot(
                                unit,
                                "/bin/sh -ec \""
                                        + String.join("; ", commands)
                                                .replace("$", "$$")
                                                .replace("%", "%%")
                                                .replace("\"", "\\\"")
                                        + "\""));
    }

    /** Returns the commands that install a unit, which runs the command at boot until it succeeds. */
    static String atEveryBoot(String unit, String command) {
        return """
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
                ExecStart=%s
                [Install]
                WantedBy=multi-user.target
                END
                systemctl enable %s""".formatted(unit, command, unit);
    }

    /** Runs the commands in a subshell, so that a failure does not end the shell they were pasted into. */
    private static String stoppingAtFailure(String commands) {
        return "(set -e\n" + commands + "\n)";
    }

    private String iscsi(Portal portal, int patienceSeconds) {
        StringJoiner lines = new StringJoiner("\n")
                .add("node() { iscsiadm -m node -T %s -p %s -I %s \"$@\"; }"
                        .formatted(
                                export.target(),
                                quoted(Addresses.format(portal.address())),
                                portal.transport() == Transport.ISER ? "iser" : "default"))
                .add("node > /dev/null 2>&1 || node -o new")
                .add(setting("session.timeo.replacement_timeout", Integer.toString(patienceSeconds)));
        ChapCredentials chap = host == null ? null : host.chap();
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
        return stoppingAtFailure(lines.add("node --login || node --rescan")
                .add(setting("startup", "automatic"))
                .toString());
    }

    private static String setting(String key, String value) {
        return "node -o update -n node." + key + " -v " + value;
    }

    String multipath() {
        return """
                mkdir -p /etc/multipath/conf.d
                cat > %s <<'END'
                %sEND
                modprobe -a dm_multipath scsi_dh_alua
                multipath -a 3%s
                systemctl reload-or-restart multipathd
                failed=0
                %s
                for second in $(seq 30); do test -e /dev/disk/by-id/dm-uuid-mpath-3%s || sleep 1; done
                udevadm settle
                multipath -ll
                test $failed = 0 || { echo "$failed of the paths could not be attached." >&2; false; }""".formatted(
                        LinuxSettings.MULTIPATH_FILE,
                        LinuxSettings.MULTIPATH_CONF,
                        volume.wwid(),
                        paths.stream()
                                .map(portal -> portal.transport() == Transport.SRP
                                        ? srp(portal, Integer.toString(FAILOVER_SECONDS))
                                        : iscsi(portal, FAILOVER_SECONDS))
                                .map(path -> path + "\ntest $? = 0 || failed=$((failed + 1))")
                                .collect(Collectors.joining("\n")),
                        volume.wwid());
    }

    /**
     * Returns the commands that mount the volume. They format it only if it holds no data now, and is still blank when
     * they run.
     */
    String mount(String diskId, boolean empty, boolean readOnly) {
        String folder = "/mnt/" + volume.name();
        return """
                disk=/dev/disk/by-id/%s
                for second in $(seq 30); do test -e $disk || sleep 1; done
                test -e $disk && {
                %s  grep -q $disk /etc/fstab || echo "$disk %s auto %s_netdev,nofail,x-systemd.device-timeout=%d 0 %d" >> /etc/fstab
                  systemctl daemon-reload
                  mkdir -p %s && mount %s
                }""".formatted(
                        diskId,
                        empty && !readOnly ? FORMAT_IF_BLANK : "",
                        folder,
                        readOnly ? "ro,norecovery," : "",
                        QUEUE_IO_SECONDS,
                        readOnly ? 0 : 2,
                        folder,
                        folder);
    }
}
