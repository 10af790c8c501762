package io.blocklane.internal.csi.node;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Transport;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Linux's NVMe host, with its native multipath. The driver talks to the kernel itself, which keeps the keys out of any command line. */
record NvmeInitiator(Programs programs, SharedKey key) implements Initiator {
    private static final Path FABRICS = Path.of("/dev/nvme-fabrics");
    private static final Path CONTROLLERS = Path.of("/sys/class/nvme");
    private static final Path MULTIPATH = Path.of("/sys/module/nvme_core/parameters/multipath");
    private static final Pattern ADDRESS = Pattern.compile("traddr=([^,]+),trsvcid=(\\d+).*");

    /** By default Linux opens a connection for each CPU. A node has many volumes, and the server limits its connections. */
    private static final int QUEUES = 4;

    @Override
    public List<Session> sessions() {
        return Sysfs.list(CONTROLLERS, "nvme\\d+")
                .flatMap(folder -> sessionAt(folder).stream())
                .toList();
    }

    private static Optional<Session> sessionAt(Path folder) {
        Matcher address = ADDRESS.matcher(Sysfs.read(folder.resolve("address")));
        return InitiatorName.parse(Sysfs.read(folder.resolve("hostnqn")))
                .filter(name -> address.matches())
                .map(name -> new Session(
                        folder,
                        name,
                        Sysfs.read(folder.resolve("transport")).equals("rdma")
                                ? Transport.NVME_RDMA
                                : Transport.NVME_TCP,
                        Sysfs.read(folder.resolve("subsysnqn")),
                        address.group(1),
                        address.group(2),
                        Sysfs.read(folder.resolve("state")).equals("live")));
    }

    @Override
    public String prepare(Transport transport, InitiatorName name, Attachment attachment) throws IOException {
        programs.runOnHost("modprobe", transport.label()).require();
        // Reading the device lists the options that this kernel knows. It would write an unknown one to its log.
        if (!Sysfs.read(FABRICS).contains("dhchap_secret")) {
            throw CsiException.precondition(
                    "this node's kernel has no NVMe authentication: use a newer one, or a StorageClass with the transport iscsi");
        }
        if (attachment.clustered() && !Sysfs.read(MULTIPATH).equals("Y")) {
            throw CsiException.precondition(
                    "a replicated volume needs NVMe multipath: boot this node with nvme_core.multipath=Y");
        }
        return attachment.nqn();
    }

    @Override
    public void connect(Transport transport, InitiatorName name, String target, Attachment.Portal portal)
            throws IOException {
        // Without multipath, a second path would appear as a second disk.
        if (!Sysfs.read(MULTIPATH).equals("Y")
                && sessions().stream().anyMatch(session -> session.initiator().equals(name))) {
            return;
        }
        DhchapKeys keys = key.dhchap(name);
        Sysfs.write(
                FABRICS,
                String.join(
                        ",",
                        "nqn=" + target,
                        "transport=" + (transport.isRdma() ? "rdma" : "tcp"),
                        "traddr=" + portal.address(),
                        "trsvcid=" + portal.port(),
                        "hostnqn=" + name.nqn(),
                        "hostid=" + name.nonce(),
                        "nr_io_queues=" + QUEUES,
                        "reconnect_delay=1",
                        "ctrl_loss_tmo=-1",
                        "dhchap_secret=" + keys.secret(),
                        "dhchap_ctrl_secret=" + keys.mutualSecret()));
    }

    @Override
    public Optional<Disk> diskOf(List<Session> sessions) {
        return Sysfs.list(Sysfs.DISKS, "nvme\\d+n\\d+")
                .map(Disk::at)
                .filter(disk -> Sysfs.read(disk.attribute("device/subsysnqn"))
                        .equals(sessions.get(0).target()))
                .findFirst();
    }

    @Override
    public boolean isReady(Disk disk, Attachment attachment) {
        return Sysfs.read(disk.attribute("nguid")).replace("-", "").equals(attachment.nguid());
    }

    @Override
    public void rescan(List<Session> sessions, long size) throws IOException {
        for (Session session : sessions) {
            if (session.live()) {
                Sysfs.write(session.folder().resolve("rescan_controller"), "1");
            }
        }
    }

    @Override
    public void abandon(List<Session> sessions) throws IOException {
        for (Session session : sessions) {
            try {
                // Linux gives a deleted controller's number to the next one, which may be another volume's.
                if (Sysfs.read(session.folder().resolve("hostnqn"))
                        .equals(session.initiator().nqn())) {
                    Sysfs.write(session.folder().resolve("delete_controller"), "1");
                }
            } catch (NoSuchFileException e) {
                // Linux deletes a controller by itself once the server refuses it for good.
            }
        }
    }

    @Override
    public void disconnect(String volume, List<Session> sessions) throws IOException {
        abandon(sessions);
        Sysfs.await(
                "Linux did not delete the NVMe controllers",
                () -> Optional.of(volume)
                        .filter(unused -> sessions().stream()
                                .noneMatch(left -> left.initiator().volume().equals(volume))));
    }
}
