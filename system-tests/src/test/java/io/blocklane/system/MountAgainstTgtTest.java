package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MountAgainstTgtTest extends MountContract {
    private Tgt tgt;

    @BeforeAll
    void start(@TempDir Path directory) throws IOException {
        tgt = Tgt.withChap(directory);
    }

    @AfterAll
    void stop() {
        if (tgt != null) {
            tgt.close();
        }
    }

    @Override
    protected String uri() {
        return tgt.uri;
    }

    @Override
    protected MountOptions options() {
        return MountOptions.defaults()
                .withMutualChap("host", "initiator-secret", "target", "target-secret")
                .withDigests(true);
    }

    /** tgt announces a limit for the command, and then does not know it. */
    @Test
    @Override
    protected void compareAndWriteWritesOnlyOverWhatItExpects() throws IOException {
        try (Mount mount = open(uri())) {
            assertThatThrownBy(() -> mount.compareAndWrite(0, ByteBuffer.allocate(512), ByteBuffer.allocate(512)))
                    .hasMessageContaining("invalid command operation code");
        }
    }

    @Test
    void hearsOfANewSize() throws IOException {
        Queue<Long> sizes = new ConcurrentLinkedQueue<>();
        try (Mount mount = Mount.open(uri(), options().withResizeListener(sizes::add))) {
            tgt.resize("65M");
            assertThat(mount.refreshSize()).isEqualTo(65 << 20);
            mount.read(64 << 20, ByteBuffer.allocate(512));
            await().until(() -> sizes.contains(65L << 20));
        } finally {
            tgt.resize("64M");
        }
    }
}
