package io.blocklane.internal.os;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

class CachedReaderTest {
    private static final int LENGTH = 64 * 1024;

    @Test
    void aMissStartsNoRead() throws IOException {
        // Not in the temporary folder, which may be tmpfs.
        Path file =
                Files.write(Path.of("target/cached-reader"), "a".repeat(LENGTH).getBytes(UTF_8));
        int fd = Libc.CALLS.open((file + "\0").getBytes(UTF_8), Libc.O_RDONLY, 0);
        try {
            CachedReader reader = new CachedReader();
            BufferSlice into = BufferSlice.allocate(LENGTH);
            assertThat(reader.tryRead(fd, 0, into.address(0, LENGTH), LENGTH)).isTrue();
            assertThat(into.slice(0, LENGTH)).isEqualTo(ByteBuffer.wrap(Files.readAllBytes(file)));
            Assumptions.assumeTrue(reader.canAsk(), "needs Linux 6.5");
            Libc.CALLS.fdatasync(fd);
            Libc.CALLS.posix_fadvise(fd, 0, 0, Libc.FADV_DONTNEED);
            String before = bytesReadFromDisk();

            assertThat(reader.tryRead(fd, 0, into.address(0, LENGTH), LENGTH)).isFalse();

            assertThat(bytesReadFromDisk()).isEqualTo(before);
        } finally {
            Libc.CALLS.close(fd);
        }
    }

    private static String bytesReadFromDisk() throws IOException {
        return Files.readAllLines(Path.of("/proc/thread-self/io")).stream()
                .filter(line -> line.startsWith("read_bytes"))
                .findAny()
                .orElseThrow();
    }
}
