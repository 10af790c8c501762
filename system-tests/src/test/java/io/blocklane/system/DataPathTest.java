package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real server picks its data path, names it, and keeps data on each. */
class DataPathTest {
    private static final String LOAD =
            " --rw=randwrite --bssplit=512/10:4k/50:64k/30:1m/10 --iodepth=16 --size=32M --verify=crc32c";

    @TempDir
    Path folder;

    private static void assertWorks(ServerProcess server, String dataPath) {
        assertThat(server.cli.json("status", Api.StatusView.class).dataPath()).isEqualTo(dataPath);
        for (String options : List.of("", "--write-back ")) {
            String uri = server.serve(options.isEmpty() ? "durable" : "cached", options + "--size 32M");
            Shell.Result run = Cli.execute(("bench " + uri + LOAD).split(" ", -1));
            assertThat(run.status()).as(run.output()).isZero();
        }
    }

    private void requireDirectIo() throws IOException {
        Assumptions.assumeTrue(Files.getFileStore(folder).type().matches("ext4|xfs"), "it needs ext4 or XFS");
    }

    @Test
    void onADiskThePollersUseAsynchronousDirectIo() throws IOException {
        requireDirectIo();
        try (ServerProcess server = ServerProcess.overTcp(folder)) {
            assertWorks(server, "asynchronous direct I/O");
            assertThat(Shell.run(" grep -c '\\[aio]' /proc/$1/maps", server.pid()))
                    .as("the rings: the probe's, and one for each poller that has been used")
                    .isNotEqualTo("1");
        }
    }

    @Test
    void whereTheKernelRefusesAsynchronousIoItUsesThePageCache() throws IOException {
        requireDirectIo();
        Tools.requirePrograms("gcc");
        Path launcher = folder.resolve("without-aio");
        Shell.run("gcc -Wall -Werror -o \"$1\" system-tests/src/test/c/without-aio.c", launcher);
        try (ServerProcess server = ServerProcess.overTcp(folder.resolve("data"), launcher.toString())) {
            assertWorks(
                    server,
                    "through the page cache, because the kernel refuses asynchronous I/O: Operation not permitted");
        }
    }

    @Test
    void anAdminCanChooseThePageCache() throws IOException {
        requireDirectIo();
        Path config = Files.writeString(folder.resolve("blocklane.yaml"), "store.use-page-cache: true");
        try (ServerProcess server =
                new ServerProcess(folder.resolve("data"), "--iscsi-port=0", "--srp-port=0", "--config=" + config)) {
            assertWorks(server, "through the page cache");
        }
    }

    @Test
    void onTmpfsItCopies() throws IOException {
        Path memory = Files.createTempDirectory(Path.of("/dev/shm"), "blocklane");
        try (ServerProcess server = ServerProcess.overTcp(memory)) {
            assertWorks(server, "in memory, on tmpfs");
        } finally {
            Shell.run("rm -r \"$1\"", memory);
        }
    }
}
