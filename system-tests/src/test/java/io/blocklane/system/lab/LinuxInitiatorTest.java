package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Daemon;
import io.blocklane.system.Noise;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Linux's own initiators against a server process. */
@InLab
class LinuxInitiatorTest {
    static final String FIO = "fio --direct=1 --ioengine=libaio --iodepth=16 --rw=randwrite"
            + " --verify=crc32c --verify_fatal=1 --verify_state_save=0 --group_reporting ";

    private static final String CHAP = Stream.of(
                    "authmethod=CHAP",
                    "username=linux",
                    "password=initiator-secret",
                    "username_in=target",
                    "password_in=target-secret")
            .map(setting -> " node.session.auth." + setting)
            .collect(Collectors.joining());

    private static final String HOST_CHAP =
            "user=linux\nsecret=initiator-secret\nmutual-user=target\nmutual-secret=target-secret";

    private static final int ISER_PORT = Lab.isIwarp() ? 3261 : 3260;

    private static ServerProcess server;

    @BeforeAll
    static void start() throws IOException {
        server = new ServerProcess(Lab.directoryOnDisk(), "--listen=" + Lab.ADDRESS);
        server.cli.run("host create linux --iqn iqn.2026-12.test.lab:host " + server.cli.chapFile(HOST_CHAP));
    }

    @AfterAll
    static void stop() throws IOException {
        server.close();
    }

    private static Api.VolumeView volume(String name) {
        return server.cli.volume(name);
    }

    /** LUN 100 is durable with 512-byte blocks, LUN 101 write-back with 4096-byte ones. There is no LUN 0. */
    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Checks {
        final String name = getClass().getSimpleName().toLowerCase(Locale.ROOT);
        Api.ExportView export;
        String durable;
        String writeBack;

        /** Returns the two disks. */
        abstract String attach();

        abstract void detach();

        @BeforeAll
        void exportAndAttach() {
            server.cli.run("volume create " + name + " --size 256M");
            server.cli.run("volume create " + name + "-wb --size 256M --write-back --block-size 4096");
            server.cli.run("export create " + name + " --any-host --target " + name + " --lun 100");
            export = server.cli.json(
                    "export create " + name + "-wb --any-host --target " + name + " --lun 101", Api.ExportView.class);
            List<String> disks =
                    attach().lines().filter(line -> line.startsWith("/dev/")).toList();
            durable = disks.get(0);
            writeBack = disks.get(1);
        }

        @AfterAll
        void cleanUp() {
            Shell.attempt("umount /mnt");
            detach();
        }

        @Test
        void linuxSeesTheTruthAboutEachDisk() {
            String facts =
                    "cd /sys/block/${1#/dev/}; cat size queue/{logical_block_size,physical_block_size,write_cache} device/wwid | xargs";

            assertThat(Shell.run(facts, durable))
                    .isEqualTo(
                            "524288 512 4096 write through naa." + volume(name).wwid());
            assertThat(Shell.run(facts, writeBack))
                    .isEqualTo("524288 4096 4096 write back naa."
                            + volume(name + "-wb").wwid());
        }

        @Test
        void carriesAFileSystemAndGivesSpaceBack() {
            Shell.run("mkfs.ext4 -qF $1; mount $1 /mnt; cp -r docs scripts proto/src /mnt", durable);
            Shell.run(
                    FIO
                            + "--name=large --filename=/mnt/fio --size=16M --bsrange=512-1M --name=small --filename=/mnt/small --size=1M --bsrange=512-8k");
            long before = volume(name).live();
            Shell.run("rm /mnt/fio; sync -f /mnt; fstrim /mnt; umount /mnt");

            assertThat(before - volume(name).live()).isGreaterThan(14 << 20);
            Shell.run(
                    "e2fsck -fn $1; mount $1 /mnt; diff -r docs /mnt/docs; diff -r proto/src /mnt/src; umount /mnt",
                    durable);
        }

        @Test
        void linuxAndTheJavaClientReadEachOthersWrites(@TempDir Path directory) throws IOException {
            byte[] fromLinux = Noise.bytes(1, 2 << 20);
            byte[] fromJava = Noise.bytes(2, 2 << 20);
            Path file = Files.write(directory.resolve("data"), fromLinux);
            try (Mount mount = Mount.open(export.uris().get(name))) {
                Shell.run("dd if=$1 of=$2 bs=1M seek=100 oflag=direct", file, writeBack);
                assertThat(Noise.read(mount, 100 << 20, fromLinux.length)).isEqualTo(fromLinux);

                Noise.write(mount, 100 << 20, fromJava);
                Shell.run("dd if=$2 of=$1 bs=1M skip=100 count=2 iflag=direct", file, writeBack);
                assertThat(Files.readAllBytes(file)).isEqualTo(fromJava);
            }
        }

        @Test
        void survivesADeviceReset() {
            Shell.run("sg_reset --no-esc --device $1; dd if=$1 of=/dev/null count=1 iflag=direct", durable);
        }
    }

    @Nested
    class Srp extends Checks {
        @Override
        String attach() {
            return Shell.run(
                    "attach_srp 5555 $1 $2 2 ch_count=2,max_sect=2048",
                    export.srp().idExt(),
                    export.srp().iocGuid());
        }

        @Override
        void detach() {
            Shell.run("detach_srp");
        }

        @Test
        void aVolumeGrowsUnderLinux() {
            server.cli.run("volume resize srp-wb --size 512M");
            String size = Shell.run(
                    "dd if=$1 of=/dev/null bs=4k count=1 iflag=direct status=none; dmesg | grep -c 'Capacity data has changed'; echo 1 > /sys/block/${1#/dev/}/device/rescan; blockdev --getsize64 $1",
                    writeBack);
            server.cli.run("volume resize srp-wb --size 256M --force");
            Shell.run("echo 1 > /sys/block/${1#/dev/}/device/rescan", writeBack);
            assertThat(size).endsWith("\n" + (512 << 20));
        }

        @Test
        void benchMeasuresReadsAndWrites() throws IOException {
            Shell.Result result = Cli.execute(
                    "bench",
                    export.uris().get("srp"),
                    "--rw=randrw",
                    "--bs=8k",
                    "--iodepth=4",
                    "--runtime=2",
                    "--force",
                    "--output=/run/bench.json",
                    "--output-format=json");

            assertThat(result.status()).as(result.output()).isZero();
            for (String direction : List.of("read", "write")) {
                assertThat(Api.JSON
                                .readTree(new File("/run/bench.json"))
                                .at("/jobs/0/" + direction + "/clat_ns/percentile/99.000000")
                                .asLong())
                        .isPositive();
            }
        }
    }

    abstract static class OverIscsi extends Checks {
        @Override
        void detach() {
            Shell.run("detach_iscsi");
        }

        @Test
        void discoveryFindsTheTargetButNotWithoutChap() {
            String discover = """
                    db() { iscsiadm -m discoverydb -t st -p $LAB_IP:$port -I $interface "$@"; }
                    interface=$1 port=$2; db -o new; shift 2
                    for setting; do
                      setting=${setting/node.session/discovery.sendtargets}
                      db -o update -n ${setting%%=*} -v ${setting#*=}
                    done
                    db --discover -o nonpersistent
                    """;
            int port = Lab.port(export.uris().get(name));
            String arguments = (name.equals("iser") ? "iser " : "default ") + port;

            assertThat(Shell.attempt("set -- $1; " + discover, arguments).output())
                    .contains("authorization failure");
            assertThat(Shell.run("set -- $1; " + discover, arguments + CHAP))
                    .contains(Lab.ADDRESS + ":" + port + ",1 " + export.iqn());
        }
    }

    @Nested
    class Iser extends OverIscsi {
        @Override
        String attach() {
            return Shell.run("attach_iscsi iser " + ISER_PORT + " $1 2" + CHAP, export.iqn());
        }
    }

    @Nested
    @RxeOnly
    class Iscsi extends OverIscsi {
        @Override
        String attach() {
            return Shell.run(
                    "attach_iscsi tcp 3260 $1 2 'node.conn[0].iscsi.'{Header,Data}Digest=CRC32C" + CHAP, export.iqn());
        }
    }

    /** {@code scripts/install-test} pastes the others. */
    @Nested
    class Printed {
        @Test
        void theCommandsForAHostWithMutualChapAttachTheVolume() {
            server.cli.run("volume create pasted --size 1M");
            server.cli.run("export create pasted --host linux");
            String commands = server.cli.run("export show pasted --for iser");

            Shell.run(
                    "start_iscsid; export CHAP_SECRET=initiator-secret MUTUAL_CHAP_SECRET=target-secret; disk=$(new_disks_after 1 bash -c \"$1\"); dd if=$disk of=/dev/null count=1 iflag=direct; detach_iscsi",
                    commands);
        }
    }

    /** One restart serves all four, since the emulated guest is slow at it. */
    @Nested
    class Kill {
        private final StringJoiner jobs = new StringJoiner(" ");
        private final Map<String, String> fileSystems = new LinkedHashMap<>();
        private final Map<String, Long> usedBefore = new HashMap<>();

        private Api.ExportView export(String name) {
            server.cli.serve(name, "--size 64M");
            server.cli.run("volume create " + name + "-wb --size 64M --write-back --block-size 4096");
            return server.cli.json("export create " + name + "-wb --any-host --target " + name, Api.ExportView.class);
        }

        private void prepare(String name, String attached) {
            List<String> disks =
                    attached.lines().filter(line -> line.startsWith("/dev/")).toList();
            Shell.run(
                    "mkfs.ext4 -qF $1; mkdir /run/$2; mount $1 /run/$2; cp -r docs /run/$2; sync -f /run/$2",
                    disks.get(0),
                    name);
            fileSystems.put(name, disks.get(0));
            usedBefore.put(name, volume(name).live());
            jobs.add("--name=" + name + " --filename=/run/" + name + "/fio --bsrange=512-1M");
            if (disks.size() > 1) {
                usedBefore.put(name + "-wb", 0L);
                jobs.add("--name=raw --filename=" + disks.get(1) + " --bsrange=4k-128k");
            }
        }

        @Test
        void everyInitiatorReconnectsAndNoWriteIsLost(@TempDir Path directory) throws IOException {
            Api.SrpView srp = export("kill-srp").srp();
            prepare(
                    "kill-srp",
                    Shell.run("attach_srp 5555 $1 $2 2 ch_count=2,max_sect=2048", srp.idExt(), srp.iocGuid()));
            prepare(
                    "kill-iser",
                    Shell.run(
                            "attach_iscsi iser " + ISER_PORT + " $1 2" + CHAP,
                            export("kill-iser").iqn()));
            // What does not depend on the provider runs on one of them.
            if (Lab.isIwarp()) {
                killUnderLoad();
                return;
            }
            prepare(
                    "kill-tcp",
                    Shell.run(
                            "attach_iscsi tcp 3260 $1 2" + CHAP,
                            export("kill-tcp").iqn()));
            Map<String, String> uris =
                    server.cli.serve("kill-nbd", "--size 64M").uris();
            Shell.run("modprobe nbd");
            try (Daemon attach = new Daemon(
                    "attach",
                    uris.get("srp"),
                    uris.get("iser"),
                    uris.get("iscsi"),
                    "--socket=" + directory.resolve("s"))) {
                assertThat(attach.output()).contains(" /dev/nbd0");
                server.cli.run("volume resize kill-nbd --size 96M");
                await().atMost(Duration.ofMinutes(1))
                        .until(() -> Shell.run("blockdev --getsize64 /dev/nbd0").equals(Integer.toString(96 << 20)));
                Shell.run("dd if=/dev/nbd0 of=/dev/null bs=4k skip=24000 count=1 iflag=direct");
                prepare("kill-nbd", "/dev/nbd0");
                killUnderLoad();
            }
            assertThat(Shell.run("cat /sys/block/nbd0/size")).isEqualTo("0");
        }

        private void killUnderLoad() throws IOException {
            CompletableFuture<Void> load = Background.start(() -> Shell.run(FIO + "--size=8M --rate=,256k " + jobs));
            await().atMost(Duration.ofMinutes(2))
                    .pollInterval(Duration.ofSeconds(1))
                    .failFast(() -> assertThat(load).as("the load").isNotDone())
                    .untilAsserted(() -> assertThat(server.cli.json("volume list", Api.VolumeView[].class))
                            .allMatch(volume -> volume.live()
                                    > usedBefore.getOrDefault(volume.name(), Long.MIN_VALUE) + (1 << 19)));
            server.kill();
            assertThat(load).as("still running at the kill").isNotDone();
            server.start();
            load.join();

            assertThat(server.output()).contains("Recovered");
            fileSystems.forEach((name, disk) ->
                    Shell.run("umount $1; e2fsck -fn $1; mount $1 /mnt; diff -r docs /mnt/docs; umount /mnt", disk));
        }

        @AfterEach
        void detach() {
            Shell.attempt("umount /run/kill-* || true; detach_iscsi; detach_srp");
        }
    }

    @Nested
    @RxeOnly
    class Multipath {
        @AfterEach
        void detach() {
            Shell.attempt("nft flush ruleset; dmsetup --noudevsync remove_all; detach_iscsi; detach_srp");
        }

        @Test
        void joinsAllThreeTransportsAndLosesNoIoWhenTwoAreCut() {
            Api.ExportView export = server.cli.serve("shared", "--size 64M --write-back");
            String patience = " node.session.timeo.replacement_timeout=1";
            List<String> paths = Stream.of(
                            Shell.run(
                                    "attach_srp 5555 $1 $2 1 ch_count=1",
                                    export.srp().idExt(),
                                    export.srp().iocGuid()),
                            Shell.run("attach_iscsi iser 3260 $1 1" + patience + CHAP, export.iqn()),
                            Shell.run("attach_iscsi tcp 3260 $1 1" + patience + CHAP, export.iqn()))
                    .map(output -> output.substring(output.lastIndexOf('/') + 1))
                    .toList();
            String device =
                    Shell.run("join_paths 3$1", volume("shared").wwid()).lines().reduce("", (first, last) -> last);
            assertThat(Shell.run("ls /sys/block/${1#/dev/}/slaves", device).lines())
                    .containsExactlyInAnyOrderElementsOf(paths);

            CompletableFuture<String> load = CompletableFuture.supplyAsync(
                    () -> Shell.run(FIO + "--name=paths --filename=$1 --size=32M --bsrange=4k-64k --rate=,2m", device));
            await().atMost(Duration.ofMinutes(1)).until(() -> paths.stream().allMatch(path -> writesTo(path) > 20));
            // TCP is cut on the wire, with writes in flight. SRP goes as it does when a port is lost for good.
            Shell.run("cut_tcp 3260; detach_srp");
            assertThat(load).as("still running at the cut").isNotDone();

            load.join();
            assertThat(Shell.run("dmsetup status --target multipath")).contains(" F 1 ", " A 0 ");
        }

        private static long writesTo(String disk) {
            return Long.parseLong(Shell.run("awk '{print $5}' /sys/block/$1/stat", disk));
        }
    }
}
