package io.blocklane.internal.server.cluster.raft;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogFormat;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What becomes of a segment's file before its sync. The tests write the files as Ratis does. */
class LogSyncTest {
    private static final int SEGMENT = 8 << 20;
    private static final int LARGE = 1 << 20;
    private static final int HEADER = SegmentedRaftLogFormat.getHeaderLength();

    private Path folder;
    private LogSync sync;

    @BeforeEach
    void finishASegment(@TempDir Path temporary) throws IOException {
        folder = temporary;
        sync = new LogSync(folder, SEGMENT);
        Path first = Files.write(folder.resolve("log_inprogress_0"), content(100, LogSync.PREALLOCATED_BYTES));
        sync.flush(0).join();
        Files.move(first, folder.resolve("log_0-0"));
    }

    private static byte[] content(int entryBytes, int fileBytes) {
        byte[] bytes = new byte[fileBytes];
        Arrays.fill(bytes, 0, HEADER + entryBytes, (byte) 1);
        return bytes;
    }

    private byte[] afterSync(byte[] content) throws IOException {
        Path segment = Files.write(folder.resolve("log_inprogress_1"), content);
        sync.flush(1).join();
        return Files.readAllBytes(segment);
    }

    @Test
    void smallEntriesKeepTheirZeros() throws IOException {
        byte[] content = content(0, LogSync.PREALLOCATED_BYTES);
        assertThat(afterSync(content)).isEqualTo(content);
    }

    @Test
    void aLargeEntryGetsTheWholeSegment() throws IOException {
        assertThat(afterSync(content(0, LARGE))).isEqualTo(content(0, SEGMENT));
    }

    @Test
    void entriesThatHaveLeftTheBufferStay() throws IOException {
        assertThat(afterSync(content(LARGE, 2 * LARGE))).isEqualTo(content(LARGE, SEGMENT));
    }

    @Test
    void aMemberThatHasLeftChangesNoFile() throws IOException {
        sync.close();
        assertThat(afterSync(content(0, LARGE))).hasSize(LARGE);
    }
}
