package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code attach}, through outside NBD clients. The kernel's is tried in the lab. */
class AttachTest extends TargetContract {
    private static final String FIO =
            "fio --name=verify --ioengine=nbd --uri=\"nbd+unix:///?socket=$1\" --size=32M --iodepth=16 --verify_state_save=0 ";

    @Override
    protected String scheme() {
        return "iscsi";
    }

    @Test
    void fioVerifiesThroughTwoRailsAndQemuReadsTheSame(@TempDir Path directory) throws IOException {
        Tools.requirePrograms("fio", "qemu-img");
        Path socket = directory.resolve("nbd");
        try (Daemon attach = new Daemon("attach", uri, uri, "--no-device", "--socket=" + socket)) {
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(socket)))
                    .isEqualTo("rw-------");
            Shell.run(FIO + "--rw=randwrite --bsrange=512-1M --fsync=50 --verify=crc32c --verify_fatal=1", socket);
            Shell.run("qemu-img compare -f raw -F raw \"nbd+unix:///?socket=$1\" $2", socket, uri);
            assertThat(server.cli.volume("disk").live()).isPositive();

            Shell.run(FIO + "--rw=trim --bs=1M", socket);
            assertThat(server.cli.volume("disk").live()).isZero();
            assertThat(Shell.attempt(FIO + "--rw=write --bs=100", socket).output())
                    .contains("Invalid argument");
        }
        assertThat(socket).doesNotExist();
    }

    @Test
    void qemuSeesTheHolesAndANewSize(@TempDir Path directory) throws IOException {
        Tools.requirePrograms("qemu-img", "qemu-io");
        String nbd = "nbd+unix:///?socket=" + directory.resolve("nbd");
        try (Daemon attach = new Daemon("attach", uri, "--no-device", "--socket=" + directory.resolve("nbd"))) {
            Shell.run("qemu-io -f raw -c 'write -P 7 1M 8k' -c 'write -P 9 3M 4k' \"$1\"", nbd);
            assertThat(Api.JSON.readTree(Shell.run("qemu-img map -f raw --output=json \"$1\"", nbd)))
                    .filteredOn(extent -> !extent.path("zero").asBoolean())
                    .map(extent -> extent.path("start") + "+" + extent.path("length"))
                    .containsExactly("1048576+8192", "3145728+4096");

            server.cli.run("volume resize disk --size 8G");
            await().until(() -> attach.output().contains("The volume now has 8 GiB"));
            Shell.run("qemu-io -f raw -c 'write -P 5 7G 4k' -c 'read -P 5 7G 4k' \"$1\"", nbd);
            assertThat(Shell.run("qemu-img map -f raw \"$1\" --output=json | grep -c '\"data\": true'", nbd))
                    .isEqualTo("3");
        }
    }

    @Test
    void aSocketIsTakenOverFromADeadProcessOnlyAndReadOnlyHolds(@TempDir Path directory) throws IOException {
        Tools.requirePrograms("qemu-io");
        Path socket = directory.resolve("nbd");
        try (Daemon attach = new Daemon("attach", uri, "--no-device", "--read-only", "--socket=" + socket)) {
            assertThat(Shell.attempt("bin/blocklane attach $1 --no-device --socket $2", uri, socket)
                            .output())
                    .hasLineCount(1)
                    .contains("it is in use");
            attach.kill();
            attach.start();

            Shell.run("qemu-io -r -f raw -c 'read 0 512' \"nbd+unix:///?socket=$1\"", socket);
            assertThat(Shell.attempt("qemu-io -f raw -c 'write 0 512' \"nbd+unix:///?socket=$1\"", socket)
                            .status())
                    .isNotZero();
        }
    }
}
