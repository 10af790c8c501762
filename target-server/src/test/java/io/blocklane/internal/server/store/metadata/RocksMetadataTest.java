package io.blocklane.internal.server.store.metadata;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RocksMetadataTest {
    private static final int KEYS = 64;
    private static final int VALUE_BYTES = 16 * 1024;
    private static final long LIVE_BYTES = KEYS * VALUE_BYTES;

    @Test
    void theCacheForgetsFilesThatCompactionHasDeleted(@TempDir Path directory) throws IOException {
        try (RocksMetadata metadata = new RocksMetadata(directory, true, () -> {})) {
            // Enough for 16 files, each with every key. Four of them start a compaction.
            for (int round = 0; round < 256; round++) {
                MetadataBatch changes = new MetadataBatch();
                for (byte key = 0; key < KEYS; key++) {
                    changes.put(new byte[] {key}, new byte[VALUE_BYTES]);
                }
                metadata.write(changes);
                metadata.scan(new byte[] {0}, new byte[] {KEYS}, (key, value) -> true);
            }
            await().untilAsserted(() -> assertThat(metadata.cachedBytes()).isLessThan(6 * LIVE_BYTES));
        }
    }
}
