package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Daemon;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Linux's multipath, over SCSI and over NVMe, against a cluster. Only the node that is killed costs a JVM of its own.
 */
@InLab
@RxeOnly
@Tag("long")
class FailoverTest {
    private static final List<String> NODES = List.of("n1", "n2", "n3");
    private static final Duration PATIENCE = Duration.ofMinutes(4);

    private final List<Server> survivors = new ArrayList<>();
    private Daemon victim;
    private Cli cli;

    private static String address(String node) {
        return "192.0.2.1" + node.substring(1);
    }

    @BeforeEach
    void start() throws IOException {
        Path folder = Lab.directoryOnDisk();
        Cli.execute(Stream.concat(
                        Stream.of("cluster", "init", "--out=" + folder),
                        NODES.stream().map(node -> node + "=" + address(node)))
                .toArray(String[]::new));
        for (String node : NODES) {
            Shell.run("ip addr add $1/24 dev lab0", address(node));
            // An emulated JVM stalls for longer than the usual timeout.
            Files.write(
                    folder.resolve(node + "/blocklane.yaml"),
                    List.of("cluster.election-timeout-millis: 4000", "store.reserve: 8M"),
                    StandardOpenOption.APPEND);
        }
        // The lab names a data directory of its own in the environment.
        CompletableFuture<Void> first = Background.start(() -> victim = new Daemon(
                "serve", "--config=" + folder.resolve("n1/blocklane.yaml"), "--data-dir=" + folder.resolve("n1/data")));
        for (String node : NODES.subList(1, NODES.size())) {
            survivors.add(new Server(ConfigFile.read(folder.resolve(node + "/blocklane.yaml")), RdmaCore::open));
        }
        first.join();
        cli = new Cli(folder.resolve("n2/data"));
    }

    @AfterEach
    void stop() throws IOException {
        System.out.println(Shell.attempt("cat /run/multipathd.log").output());
        Shell.attempt("stop_multipathd");
        Shell.attempt("umount /mnt || true; detach_nvme; dmsetup --noudevsync remove_all; detach_iscsi; detach_srp");
        victim.kill();
        for (Server survivor : survivors) {
            survivor.close();
        }
        NODES.forEach(node -> Shell.run("ip addr del $1/24 dev lab0", address(node)));
    }

    private ClusterView.GroupView awaitGroup(int number, Predicate<ClusterView.GroupView> condition) {
        return await().atMost(PATIENCE)
                .pollInterval(Duration.ofSeconds(3))
                .until(
                        () -> Api.JSON
                                .readValue(cli.attempt("cluster status --json").output(), ClusterView.class)
                                .groups()
                                .get(number),
                        condition);
    }

    /** The nodes behind the working paths that have the priority of active/optimized. */
    private static List<String> activeNodes(Map<String, String> nodeOfDisk) {
        return Shell.attempt("multipathd show paths raw format '%d %t %p'")
                .output()
                .lines()
                .filter(line -> line.strip().endsWith(" active 50"))
                .map(line -> nodeOfDisk.get(line.split(" ", 2)[0]))
                .toList();
    }

    private static String lastWord(String output) {
        return output.substring(output.lastIndexOf('/') + 1);
    }

    @Test
    void ext4StaysWritableAndFioVerifiesWhenTheLeaderIsKilled() {
        awaitGroup(0, group -> group.state() == ClusterView.GroupState.OK);
        Api.ExportView export = cli.serve("disk", "--size 64M --replicas 3");
        awaitGroup(1, group -> group.state() == ClusterView.GroupState.OK && "n1".equals(group.leader()));
        String wwid = "3" + cli.volume("disk").wwid();
        Shell.run("start_multipathd $1", wwid);
        Map<String, String> nodeOfDisk = new HashMap<>();
        for (String node : NODES) {
            nodeOfDisk.put(
                    lastWord(Shell.run(
                            "LAB_IP=$1 attach_srp 5555 $2 $3 1 ch_count=1,initiator_ext=${1##*.}",
                            address(node),
                            export.srp().idExt(),
                            export.srp().iocGuid())),
                    node);
            nodeOfDisk.put(
                    lastWord(Shell.run("LAB_IP=$1 attach_iscsi iser 3260 $2", address(node), export.iqn())), node);
        }
        // As the printed commands do. multipathd does not set it for SRP, and I/O would wait on the dead path.
        Shell.run("echo 5 | tee /sys/class/srp_remote_ports/*/fast_io_fail_tmo");
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofSeconds(2))
                .untilAsserted(() -> assertThat(activeNodes(nodeOfDisk)).containsExactly("n1", "n1"));
        String disk = "/dev/disk/by-id/dm-uuid-mpath-" + wwid;
        Shell.run(
                "udevadm settle; mkfs.ext4 -qF $1; mount -o errors=remount-ro $1 /mnt; cp -r docs /mnt; sync -f /mnt",
                disk);
        killTheLeaderUnderLoad();

        String heir = awaitGroup(1, group -> group.leader() != null).leader();
        assertThat(heir).isNotEqualTo("n1");
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofSeconds(2))
                .untilAsserted(() -> assertThat(activeNodes(nodeOfDisk)).containsExactly(heir, heir));
        assertIntact(disk);
    }

    /** The state of each of Linux's NVMe paths that is connected, by node. */
    private static Map<String, String> anaStates() {
        return Shell.attempt(
                        "for path in /sys/class/nvme/*/nvme*c*n*; do echo $(cat $path/../{state,address} $path/ana_state); done")
                .output()
                .lines()
                .filter(line -> line.startsWith("live"))
                .collect(Collectors.toMap(
                        line -> line.replaceFirst(".*?traddr=192.0.2.1(\\d).*", "n$1"),
                        line -> line.substring(line.lastIndexOf(' ') + 1)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "rdma"})
    void nativeNvmeMultipathFollowsTheLeaderWithNoConfiguration(String transport) {
        awaitGroup(0, group -> group.state() == ClusterView.GroupState.OK);
        Api.ExportView export = cli.serve("disk", "--size 64M --replicas 3");
        awaitGroup(1, group -> group.state() == ClusterView.GroupState.OK && "n1".equals(group.leader()));
        await().atMost(PATIENCE).until(() -> cli.export("disk").nvmePaths().size() == 2 * NODES.size());
        // An emulated JVM stalls for longer than the usual timeout.
        Shell.run("start_nvme; nvme connect-all -t $1 -a $2 -s 4420 --keep-alive-tmo=30", transport, address("n2"));
        String disk = Shell.run("nvme_disk $1 1", export.nqn());
        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(anaStates())
                        .isEqualTo(Map.of("n1", "optimized", "n2", "inaccessible", "n3", "inaccessible")));
        Shell.run("mkfs.ext4 -qF $1; mount -o errors=remount-ro $1 /mnt; cp -r docs /mnt; sync -f /mnt", disk);
        killTheLeaderUnderLoad();
        String heir = awaitGroup(1, group -> group.leader() != null).leader();
        assertThat(anaStates()).doesNotContainKey("n1").containsEntry(heir, "optimized");
        assertIntact(disk);
    }

    private void killTheLeaderUnderLoad() {
        long before = cli.volume("disk").live();
        CompletableFuture<Void> load = Background.start(() -> Shell.run(LinuxInitiatorTest.FIO
                + "--name=failover --filename=/mnt/fio --size=8M --bsrange=4k-64k --rate=,256k"));
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> load.isDone() || cli.volume("disk").live() > before + (1 << 20));
        awaitGroup(1, group -> "n1".equals(group.leader()));
        victim.kill();
        assertThat(load).as("still running at the kill").isNotDone();
        load.join();
    }

    private static void assertIntact(String disk) {
        Shell.run(
                "touch /mnt/after; umount /mnt; e2fsck -fn $1; mount $1 /mnt; diff -r docs /mnt/docs; umount /mnt",
                disk);
    }
}
