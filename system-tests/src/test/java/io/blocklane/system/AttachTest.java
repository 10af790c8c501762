package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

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
