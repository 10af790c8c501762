package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.Reservations;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.system.Background;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.nvme.TestKeys;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Linux's own NVMe hosts against a server process. */
@InLab
class LinuxNvmeTest {
    private static final String HOST_NQN = "nqn.2026-12.test.lab:host";
    /** An emulated server stalls for longer than Linux's default of 5 s, and needs minutes to restart. */
    private static final String PATIENCE = " --keep-alive-tmo=60 --reconnect-delay=2";

    private static ServerProcess server;

    @BeforeAll
    static void start() throws IOException {
        server = new ServerProcess(Lab.directoryOnDisk(), "--listen=" + Lab.ADDRESS);
        server.cli.run("host create linux --nqn " + HOST_NQN);
        Shell.run("start_nvme");
    }

    @AfterAll
    static void stop() throws IOException {
        Shell.attempt("umount /run/nvme-* || true; detach_nvme");
        server.close();
    }

    private static Api.ExportView serve(String name, String options) {
        server.cli.run("volume create " + name + " " + options);
        return server.cli.json("export create " + name + " --host linux", Api.ExportView.class);
    }

    private static int portOf(Api.ExportView export, String transport) {
        return Lab.port(export.uris().get("nvme-" + transport));
    }

    private static String lastLine(String output) {
        return output.substring(output.lastIndexOf('\n') + 1);
    }

    private static String attach(Api.ExportView export, String transport, String options) {
        return lastLine(Shell.run(
                "attach_nvme $1 $2 $3" + PATIENCE + options, transport, portOf(export, transport), export.nqn()));
    }

    /** Namespace 1 is durable with 512-byte blocks. */
    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Checks {
        final String name = getClass().getSimpleName().toLowerCase(Locale.ROOT);
        Api.ExportView export;
        String disk;

        @BeforeAll
        void connectToAllThatDiscoveryShows() {
            export = serve(name, "--size 256M");
            server.cli.run("host create not-" + name + " --nqn nqn.2026-12.test.lab:not-" + name);
            server.cli.run("volume create hidden-" + name + " --size 1M");
            server.cli.run("export create hidden-" + name + " --host not-" + name);
            Shell.run(
                    "nvme connect-all -t $1 -a $LAB_IP -s $2" + PATIENCE
                            + (name.equals("tcp") ? " --hdr-digest --data-digest" : ""),
                    name,
                    portOf(export, name));
            disk = Shell.run("nvme_disk $1 1", export.nqn());
            assertThat(Shell.run("cat /sys/class/nvme/*/subsysnqn")).isEqualTo(export.nqn());
        }

        @AfterAll
        void detach() {
            Shell.attempt("umount /mnt || true; detach_nvme");
            server.cli.run("export delete " + name);
            server.cli.attempt("export delete " + name + "-added");
        }

        @Test
        void linuxSeesTheTruthAboutTheDisk() {
            assertThat(Shell.run(
                            "cd /sys/block/${1#/dev/}; cat queue/{logical_block_size,physical_block_size} wwid | xargs",
                            disk))
                    .isEqualTo("512 4096 eui."
                            + VolumeEntry.nguidOf(server.cli.volume(name).wwid()));
            assertThat(Shell.run(
                            "nvme smart-log $1; nvme error-log $1 -e 1; nvme fw-log $1; "
                                    + "nvme effects-log --csi=0 $1; nvme get-feature $1 -f 7",
                            disk))
                    .containsPattern("critical_warning\\s+: 0")
                    .contains("Write Zeroes", "0x00030003");
        }

        @Test
        void carriesAFileSystemAndGivesSpaceBack() {
            Shell.run("mkfs.ext4 -qF $1; mount $1 /mnt; cp -r docs /mnt", disk);
            Shell.run(
                    LinuxInitiatorTest.FIO
                            + "--name=large --filename=/mnt/fio --size=8M --bsrange=512-1M --name=small --filename=/mnt/small --size=512k --bsrange=512-8k");
            long before = server.cli.volume(name).live();
            Shell.run("rm /mnt/fio; sync -f /mnt; fstrim /mnt; umount /mnt");
            assertThat(before - server.cli.volume(name).live()).isGreaterThan(6 << 20);
            Shell.run("e2fsck -fn $1; mount $1 /mnt; diff -r docs /mnt/docs; umount /mnt", disk);
        }

        /** Linux would write the zeros itself if the command were refused, so nvme-cli sends it. */
        @Test
        void comparesAndWritesZeroes() {
            assertThat(Shell.run("""
                    head -c 4096 /dev/urandom >/run/block
                    nvme write $1 -s 8 -c 7 -z 4096 -d /run/block --force-unit-access; nvme flush $1
                    nvme compare $1 -s 8 -c 7 -z 4096 -d /run/block
                    nvme write-zeroes $1 -s 8 -c 7
                    dd if=$1 bs=4k skip=1 count=1 iflag=direct status=none | cmp -n 4096 - /dev/zero
                    ! nvme compare $1 -s 8 -c 7 -z 4096 -d /run/block""", disk)).contains("Compare Failure");
        }

        @Test
        void linuxHearsOfAResizeAndOfANewNamespace() {
            server.cli.run("volume resize " + name + " --size 300M");
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> Shell.run("blockdev --getsize64 $1", disk).equals("" + (300 << 20)));
            server.cli.run("volume create " + name + "-added --size 4M --block-size 4096");
            server.cli.run("export create " + name + "-added --host linux --read-only --lun 6 --target " + name);
            assertThat(Shell.run("blockdev --getss --getro $(nvme_disk $1 7) | xargs", export.nqn()))
                    .isEqualTo("4096 1");
        }

        @Test
        void aReservationFromNvmeCliFencesAScsiHostAndIsPreemptedByIt() throws IOException {
            String write = "dd if=/dev/zero of=$1 bs=4k count=1 oflag=direct";
            server.cli.run("export create " + name + " --any-host");
            try (Mount scsi = Mount.open(export.uris().get("iscsi"))) {
                Shell.run(
                        "nvme resv-register $1 --nrkey=10 --rrega=0; nvme resv-acquire $1 --crkey=10 --rtype=1 --racqa=0; "
                                + write,
                        disk);
                assertThatThrownBy(() -> scsi.write(0, ByteBuffer.allocate(512)))
                        .hasMessageContaining("reservation conflict");
                scsi.reservations().register(11);
                scsi.reservations().preempt(10, Reservations.Type.EXCLUSIVE_ACCESS);
                assertThat(Shell.attempt(write, disk).status()).isNotZero();
                assertThat(Shell.run("nvme resv-report $1 --eds --numd=63", disk))
                        .containsPattern("rtype +: 2")
                        .containsPattern("rkey +: b");
                Shell.run(
                        "nvme resv-register $1 --nrkey=12 --rrega=0; nvme resv-release $1 --crkey=12 --rrela=1; "
                                + write,
                        disk);
            }
        }

        @Test
        void survivesAControllerReset() {
            Shell.run("nvme reset /dev/$(ls /sys/class/nvme); dd if=$1 of=/dev/null count=1 iflag=direct", disk);
        }
    }

    @Nested
    class Rdma extends Checks {}

    /** It runs beside {@link Keys}, whose guest has time to spare. */
    @Nested
    @Tag("new-kernel")
    class Tcp extends Checks {}

    @Nested
    class Kill {
        private final Map<String, Long> usedBefore = new HashMap<>();

        /** Mounts a new file system, and returns the fio job for it. */
        private String prepare(String transport, String fileSystem) {
            String name = transport + "-" + fileSystem;
            String disk = attach(
                    serve(name, "--size 320M" + (fileSystem.equals("xfs") ? " --write-back" : "")), transport, "");
            Shell.run(
                    "mkfs.$2 -q $1; mkdir /run/nvme-$3; mount $1 /run/nvme-$3; cp -r docs /run/nvme-$3; sync -f /run/nvme-$3",
                    disk,
                    fileSystem,
                    name);
            usedBefore.put(name, server.cli.volume(name).live());
            return " --name=" + name + " --filename=/run/nvme-" + name + "/fio";
        }

        @Test
        void linuxReconnectsAndExt4AndXfsLoseNoWrite() throws IOException {
            // What does not depend on the provider runs on one of them.
            String jobs = (Lab.isIwarp() ? Stream.of("rdma", "tcp") : Stream.of("rdma"))
                    .flatMap(transport -> Stream.of(prepare(transport, "ext4"), prepare(transport, "xfs")))
                    .collect(Collectors.joining());
            CompletableFuture<Void> load = Background.start(
                    () -> Shell.run(LinuxInitiatorTest.FIO + "--size=6M --rate=,256k --bsrange=4k-256k" + jobs));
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
            usedBefore.keySet().forEach(name -> Shell.run("""
                    disk=$(findmnt -no SOURCE /run/nvme-$1); umount $disk
                    case $1 in *xfs) xfs_repair -n $disk;; *) e2fsck -fn $disk;; esac
                    mount $disk /mnt; diff -r docs /mnt/docs; umount /mnt""", name));
        }

        @AfterEach
        void detach() {
            Shell.attempt("umount /run/nvme-* || true; detach_nvme");
            usedBefore.keySet().forEach(name -> server.cli.attempt("export delete " + name));
        }
    }

    @Nested
    class Printed {
        @AfterEach
        void detach() {
            Shell.attempt("detach_nvme; rm -f /etc/systemd/system/blocklane-nvme-*");
            server.cli.run("export delete pasted");
        }

        @Test
        void theCommandsAttachTheVolumeAndCanBeRunAgain() {
            Api.ExportView export = serve("pasted", "--size 1M");
            Shell.run(
                    "bash -c \"$1\"; dd if=$(nvme_disk $2 1) of=/dev/null count=1 iflag=direct; bash -c \"$1\"",
                    server.cli.run("export show pasted --for nvme-rdma"),
                    export.nqn());
        }
    }

    /** Debian's default kernel has no DH-HMAC-CHAP, so {@code scripts/lib/lab-tests} runs this on a newer one. */
    @Nested
    @Tag("new-kernel")
    class Keys {
        @AfterEach
        void detach() {
            Shell.attempt("detach_nvme; rm -f /etc/systemd/system/blocklane-nvme-*");
            server.cli.run("host update linux --clear dhchap");
        }

        @ParameterizedTest
        @ValueSource(strings = {"tcp", "rdma"})
        void onlyTheRightKeysConnect(String transport) throws IOException {
            // nvme-cli fails in silence while the kernel has no randomness yet.
            String generate = "head -c1 /dev/random >/dev/null; nvme gen-dhchap-key ";
            String hostKey = Shell.run(generate + "--hmac=1 --nqn=" + HOST_NQN);
            String controllerKey = Shell.run(generate + "--key-length=64");
            server.cli.run("host update linux " + TestKeys.option(server.cli, hostKey, controllerKey));
            Api.ExportView export = serve("keyed-" + transport, "--size 4M");
            String connect = "nvme connect -t " + transport + " -a $LAB_IP -s " + portOf(export, transport) + " -n "
                    + export.nqn() + PATIENCE;
            for (String keys : List.of("", " -S " + TestKeys.WRONG, " -S " + hostKey + " -C " + TestKeys.WRONG)) {
                assertThat(Shell.attempt(connect + keys).status()).as(keys).isNotZero();
            }
            assertThat(server.output())
                    .contains("did not authenticate", "key is not the one", "expects another controller key")
                    .doesNotContain("DHHC");
            Shell.run(
                    "dd if=$1 of=/dev/null count=1 iflag=direct; detach_nvme",
                    attach(export, transport, " -S " + hostKey));
            Shell.run(
                    "DHCHAP_SECRET=$1 MUTUAL_DHCHAP_SECRET=$2 bash -c \"$3\"; dd if=$(nvme_disk $4 1) of=/dev/null count=1 iflag=direct",
                    hostKey,
                    controllerKey,
                    server.cli.run("export show keyed-" + transport + " --for nvme-" + transport),
                    export.nqn());
            assertThat(Shell.run("dmesg")).contains("dhgroup ffdhe2048", "controller authenticated");
            server.cli.run("export delete keyed-" + transport);
        }
    }
}
