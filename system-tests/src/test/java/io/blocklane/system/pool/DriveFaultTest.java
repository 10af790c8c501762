package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.Noise;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.disk.FaultyDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@InjectsFaults
class DriveFaultTest {
    /** Each fault of {@code scripts/torture drives} once. */
    @Test
    void mirrorsSeeNoErrorWhenADriveVanishesFillsUpFailsHangsOrRots(@TempDir Path folder) throws IOException {
        try (DriveFaults faults = new DriveFaults(folder, "stall-millis: 2000")) {
            for (int turn = 0; turn < DriveFaults.Fault.values().length; turn++) {
                faults.survive(turn);
            }
        }
    }

    @Test
    void aReadDoesNotShowAWriteThatOneCurrentCopyLacks(@TempDir Path folder) throws IOException {
        FaultyDisk disk = new FaultyDisk(folder.resolve("disks"));
        Path config = Files.writeString(
                folder.resolve("blocklane.yaml"), "store: {reserve: 8M, witness-dir: witness, stall-millis: 2000}\n");
        try (ServerProcess server = new ServerProcess(
                List.of(disk.launcher()),
                disk.root().resolve("first"),
                "--iscsi-port=0",
                "--srp-port=0",
                "--nvme-port=0",
                "--config=" + config)) {
            server.cli.run("drive add b " + disk.root().resolve("b"));
            String uri = server.serve("mirror", "--size 4M --drive first --drive b");
            byte[] data = Noise.bytes(1, 4096);
            try (Mount writer = Mount.open(uri);
                    Mount reader = Mount.open(uri);
                    FaultyDisk.Fault hung = disk.hangWrites("b/*")) {
                CompletableFuture<Void> written = writer.writeAsync(0, ByteBuffer.wrap(data));
                PoolCli.soon().until(() -> Arrays.equals(Noise.read(reader, 0, data.length), data));

                assertThat(new PoolCli(server.cli).copies("mirror").current()).containsExactly("first");
                written.join();
            }
        }
    }
}
