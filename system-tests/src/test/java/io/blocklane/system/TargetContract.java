package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.lab.Lab;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** A server with one 64 MiB disk, which has to get every connection back after each test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class TargetContract {
    protected TestServer server;
    protected String uri;
    protected LogCapture log;

    protected abstract String scheme();

    protected Fabric fabric() throws IOException {
        return new MemoryFabric();
    }

    protected Config settings(Config config) {
        return config;
    }

    @BeforeAll
    void start(@TempDir Path directory) throws IOException {
        server = new TestServer(directory, fabric(), this::settings);
        uri = server.cli.serve("disk", "--size 64M").uris().get(scheme());
    }

    @AfterAll
    void stop() throws IOException {
        server.close();
    }

    @BeforeEach
    void captureLog() {
        log = new LogCapture();
    }

    @AfterEach
    void everyConnectionIsGivenBack() {
        log.close();
        await().atMost(Duration.ofMinutes(1)).pollDelay(Duration.ZERO).until(() -> server.connections() == 0);
        if (server.fabric instanceof MemoryFabric fabric) {
            await().pollDelay(Duration.ZERO).until(() -> fabric.openEndpoints() == 0);
        } else {
            Lab.assertNoRdmaResourcesAreHeld();
        }
        assertThat(log.warnings()).noneMatch(line -> line.contains("a bug") || line.contains("unexpectedly"));
    }

    /** Small writes travel inside their commands, and their answers overtake the RDMA READs of the large ones. */
    protected final void assertMixedWritesArriveIntact() throws IOException {
        try (Mount mount = server.mount(uri, MountOptions.defaults())) {
            for (int round = 0; round < 3; round++) {
                List<byte[]> blocks = new ArrayList<>();
                List<CompletableFuture<Void>> work = new ArrayList<>();
                for (int i = 0; i < 24; i++) {
                    blocks.add(Noise.bytes(round * 100 + i, i % 3 == 0 ? 128 << 10 : 4096));
                    work.add(mount.writeAsync((long) i << 17, ByteBuffer.wrap(blocks.get(i))));
                    work.add(mount.readAsync(32 << 20, ByteBuffer.allocate(4096)));
                }
                Background.joinAll(work.stream());
                for (int i = 0; i < blocks.size(); i++) {
                    assertThat(Arrays.mismatch(Noise.read(mount, (long) i << 17, blocks.get(i).length), blocks.get(i)))
                            .as("where write %d differs", i)
                            .isEqualTo(-1);
                }
            }
        }
    }
}
