package io.blocklane.internal.csi.node;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.api.LinuxSettings;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Ids;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Transport;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The node's open-iscsi and, for a replicated volume, its multipathd. Each volume has an iSCSI interface record of its own,
 * because that is what carries the initiator's name.
 */
record IscsiInitiator(Programs programs, SharedKey key) implements Initiator {
    private static final Path SESSIONS = Path.of("/sys/class/iscsi_session");
    private static final Path CONNECTIONS = Path.of("/sys/class/iscsi_connection");

    /** Distributions keep open-iscsi's records in one of these. */
    private static final List<String> RECORD_FOLDERS = List.of("/etc/iscsi/ifaces/", "/var/lib/iscsi/ifaces/");

    private static final int NOT_FOUND = 21;
    private static final int SESSION_EXISTS = 15;

    private static String interfaceOf(String volume, Transport transport) {
        return "blocklane-" + Ids.digest(volume) + "-" + transport.label();
    }

    @Override
    public List<Session> sessions() {
        return Sysfs.list(SESSIONS, "session\\d+")
                .flatMap(folder -> sessionAt(folder).stream())
                .toList();
    }

    private static String numberOf(Path session) {
        return String.valueOf(session.getFileName()).substring("session".length());
    }

    private static Optional<Session> sessionAt(Path folder) {
        Path connection = CONNECTIONS.resolve("connection" + numberOf(folder) + ":0");
        return InitiatorName.parse(Sysfs.read(folder.resolve("initiatorname")))
                .map(name -> new Session(
                        folder,
                        name,
                        Sysfs.read(folder.resolve("ifacename")).endsWith(Transport.ISER.label())
                                ? Transport.ISER
                                : Transport.ISCSI,
                        Sysfs.read(folder.resolve("targetname")),
                        Sysfs.read(connection.resolve("persistent_address")),
                        Sysfs.read(connection.resolve("persistent_port")),
                        Sysfs.read(folder.resolve("state")).equals("LOGGED_IN")));
    }

    @Override
    public String prepare(Transport transport, InitiatorName name, Attachment attachment) throws IOException {
        programs.runOnHost("modprobe", transport.isRdma() ? "ib_iser" : "iscsi_tcp")
                .require();
        if (attachment.clustered()) {
            prepareMultipath(attachment.wwid());
        }
        disconnect(name.volume(), List.of());
        String record = interfaceOf(name.volume(), transport);
        programs.runOnHost("iscsiadm", "-m", "iface", "-I", record, "-o", "new").require();
        programs.runOnHost(
                        "iscsiadm",
                        "-m",
                        "iface",
                        "-I",
                        record,
                        "-o",
                        "update",
                        "-n",
                        "iface.transport_name",
                        "-v",
                        transport.isRdma() ? "iser" : "tcp",
                        "-n",
                        "iface.initiatorname",
                        "-v",
                        name.iqn())
                .require();
        return attachment.iqn();
    }

    private void prepareMultipath(String wwid) throws IOException {
        if (programs.runOnHost("multipathd", "show", "daemon").status() != 0) {
            throw CsiException.precondition(
                    "a replicated volume over iSCSI or iSER needs multipathd: start it on this node");
        }
        programs.runOnHost("modprobe", "-a", "dm_multipath", "scsi_dh_alua").require();
        Path settings = programs.onHost(LinuxSettings.MULTIPATH_FILE);
        // An administrator's own version of the file stays.
        if (Sysfs.read(settings).isEmpty()) {
            Files.createDirectories(requireNonNull(settings.getParent()));
            Files.writeString(settings, LinuxSettings.MULTIPATH_CONF);
        }
        if (!programs.runOnHost("multipathd", "show", "config").require().contains("BLKLANE")) {
            programs.runOnHost("multipathd", "reconfigure").require();
        }
        programs.runOnHost("multipath", "-a", "3" + wwid).require();
    }

    @Override
    public void connect(Transport transport, InitiatorName name, String target, Attachment.Portal portal)
            throws IOException {
        String address = portal.address().contains(":") ? "[" + portal.address() + "]" : portal.address();
        List<String> node = List.of(
                "iscsiadm",
                "-m",
                "node",
                "-T",
                target,
                "-p",
                address + ":" + portal.port(),
                "-I",
                interfaceOf(name.volume(), transport));
        ChapCredentials chap = key.chap(name);
        Map<String, String> settings = Map.of(
                // After a reboot, Kubernetes decides which volumes come back.
                "node.startup", "manual",
                "node.session.initial_login_retry_max", "1",
                // multipathd shortens this for its paths.
                "node.session.timeo.replacement_timeout", Integer.toString(LinuxSettings.QUEUE_IO_SECONDS),
                "node.session.auth.authmethod", "CHAP",
                "node.session.auth.username", chap.user(),
                "node.session.auth.password", chap.secret(),
                "node.session.auth.username_in", requireNonNull(chap.mutualUser()),
                "node.session.auth.password_in", requireNonNull(chap.mutualSecret()));
        run(node, Stream.of("-o", "new")).require();
        run(
                        node,
                        Stream.concat(
                                Stream.of("-o", "update"),
                                settings.entrySet().stream()
                                        .flatMap(setting ->
                                                Stream.of("-n", setting.getKey(), "-v", setting.getValue()))))
                .require();
        run(node, Stream.of("--login")).require(SESSION_EXISTS);
    }

    private Programs.Result run(List<String> command, Stream<String> more) throws IOException {
        return programs.runOnHost(Stream.concat(command.stream(), more).toArray(String[]::new));
    }

    private static Stream<Disk> pathsOf(List<Session> sessions) {
        return sessions.stream()
                .flatMap(session -> Sysfs.list(session.folder().resolve("device"), "target.*"))
                .flatMap(target -> Sysfs.list(target, "[\\d:]+"))
                .flatMap(unit -> Sysfs.list(unit.resolve("block"), "sd.*"))
                .map(Disk::at);
    }

    private static Optional<Disk> mapOf(List<Session> sessions) {
        return pathsOf(sessions)
                .flatMap(path -> Sysfs.list(path.attribute("holders"), "dm-.*"))
                .map(Disk::at)
                .filter(holder -> Sysfs.read(holder.attribute("dm/uuid")).startsWith("mpath-"))
                .findFirst();
    }

    private static String nameOf(Disk map) {
        return Sysfs.read(map.attribute("dm/name"));
    }

    /** A node's multipathd may claim a single path too. */
    @Override
    public Optional<Disk> diskOf(List<Session> sessions) {
        return mapOf(sessions).or(() -> pathsOf(sessions).findFirst());
    }

    @Override
    public boolean isReady(Disk disk, Attachment attachment) {
        return Sysfs.read(disk.attribute("dm/uuid")).equals("mpath-3" + attachment.wwid())
                || (!attachment.clustered()
                        && Sysfs.read(disk.attribute("device/wwid")).equals("naa." + attachment.wwid()));
    }

    @Override
    public void rescan(List<Session> sessions, long size) throws IOException {
        List<Disk> small = pathsOf(sessions).filter(path -> path.size() < size).toList();
        if (!small.isEmpty() && !sessions.stream().allMatch(Session::live)) {
            throw new IOException("the disk cannot grow while one of its iSCSI paths is down");
        }
        for (Disk path : small) {
            Sysfs.write(path.attribute("device/rescan"), "1");
        }
        Optional<Disk> map = mapOf(sessions);
        // A map cannot be larger than any of its paths.
        if (map.isPresent() && small.stream().allMatch(path -> path.size() >= size)) {
            // multipathd refuses until udev has announced a new map. The caller tries again until the map has grown.
            var unused = programs.runOnHost("multipathd", "resize", "map", nameOf(map.get()));
        }
    }

    /** A map keeps its sessions, because they are the only way to find it again. */
    @Override
    public void abandon(List<Session> sessions) throws IOException {
        Optional<Disk> map = mapOf(sessions);
        if (map.isPresent()) {
            programs.runOnHost("multipathd", "disablequeueing", "map", nameOf(map.get()))
                    .require();
        } else {
            logOut(sessions);
        }
    }

    private void logOut(List<Session> sessions) throws IOException {
        for (Session session : sessions) {
            programs.runOnHost("iscsiadm", "-m", "session", "-r", numberOf(session.folder()), "--logout")
                    .require(NOT_FOUND);
        }
    }

    @Override
    public void disconnect(String volume, List<Session> sessions) throws IOException {
        Optional<Disk> map = mapOf(sessions);
        if (map.isPresent()) {
            String wwid = Sysfs.read(map.get().attribute("dm/uuid")).substring("mpath-".length());
            // This fails while the map is open. The paths of a later login would join it, and carry its old writes.
            programs.runOnHost("multipath", "-f", nameOf(map.get())).require();
            var unused = programs.runOnHost("multipath", "-w", wwid);
        }
        logOut(sessions);
        for (Transport transport : List.of(Transport.ISCSI, Transport.ISER)) {
            String record = interfaceOf(volume, transport);
            if (RECORD_FOLDERS.stream().anyMatch(folder -> Files.exists(programs.onHost(folder + record)))) {
                programs.runOnHost("iscsiadm", "-m", "node", "-I", record, "-o", "delete")
                        .require(NOT_FOUND);
                programs.runOnHost("iscsiadm", "-m", "iface", "-I", record, "-o", "delete")
                        .require();
            }
        }
    }
}
