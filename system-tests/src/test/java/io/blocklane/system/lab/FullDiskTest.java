package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Mounts;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real file system that fills up. The guest only provides the right to mount one. */
@InLab
@RxeOnly
class FullDiskTest {
    private static final byte[] DATA = Noise.bytes(1, 1 << 20);

    @TempDir
    Path disk;

    private TestServer server;
    private Mount mount;

    @BeforeEach
    void start() throws IOException {
        Shell.run("mount -t tmpfs -o size=96M small $1", disk);
        server = new TestServer(disk.resolve("data"));
        server.cli.run("volume create spare --size 1M");
        mount = Mounts.open(
                server.cli.serve("disk", "--size 1G").uris().get("srp"), MountOptions.defaults(), server.fabric);
        Noise.write(mount, 0, DATA);
    }

    @AfterEach
    void stop() throws IOException {
        mount.close();
        server.close();
        Shell.run("umount $1", disk);
    }

    @Test
    void filledByItsOwnVolumes() {
        assertThatThrownBy(() -> IntStream.range(1, 200).forEach(i -> Noise.write(mount, (long) i << 20, DATA)))
                .hasMessageContaining("07/27/07");
        assertThat(Noise.read(mount, 0, DATA.length)).isEqualTo(DATA);
        server.cli.run("volume delete spare");

        mount.discardAsync(1 << 20, 200 << 20).join();
        awaitWritable();
    }

    @Test
    void filledByAnotherProgram() throws IOException {
        Shell.run("(cat /dev/zero > $1/filler) || true", disk);
        // Enough records to use up whatever RocksDB had set aside for its log.
        for (int i = 0; i < 200; i++) {
            mount.discardAsync(100 << 20, 4096).join();
        }
        assertThatThrownBy(() -> IntStream.range(1, 200).forEach(i -> Noise.write(mount, (long) i << 20, DATA)))
                .hasMessageContaining("07/27/07");
        assertThat(Noise.read(mount, 0, DATA.length)).isEqualTo(DATA);
        server.cli.run("volume delete spare");

        Files.delete(disk.resolve("filler"));
        awaitWritable();
    }

    private void awaitWritable() {
        await().atMost(Duration.ofMinutes(1)).ignoreExceptions().untilAsserted(() -> Noise.write(mount, 1 << 20, DATA));
        assertThat(Noise.read(mount, 0, DATA.length)).isEqualTo(DATA);
    }
}
