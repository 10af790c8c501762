package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.server.backup.ExtentSink;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Raw images in files, whose holes are neither read nor written. */
final class SparseFile {
    private SparseFile() {}

    static ExtentSink writer(FileChannel file, long size) {
        return new ExtentSink() {
            @Override
            public void data(long offset, ByteBuffer bytes) throws IOException {
                for (file.position(offset); bytes.hasRemaining(); ) {
                    file.write(bytes);
                }
            }

            @Override
            public void end() throws IOException {
                if (file.size() < size) {
                    file.write(ByteBuffer.allocate(1), size - 1);
                }
            }
        };
    }

    static ExtentSink.Source reader(Path path, FileChannel file) {
        return sink -> {
            // Java has no SEEK_DATA, so the file is also opened through libc.
            int fd = Libc.CALLS.open((path + "\0").getBytes(UTF_8), Libc.O_RDONLY | Libc.O_CLOEXEC, 0);
            try {
                long size = file.size();
                ByteBuffer piece = ByteBuffer.allocate(Volume.MAX_TRANSFER);
                ByteBuffer zeros = ByteBuffer.allocate(Volume.MAX_TRANSFER);
                for (long offset = nextData(fd, 0, size);
                        offset < size;
                        offset = nextData(fd, offset + piece.capacity(), size)) {
                    for (piece.clear().limit((int) Math.min(piece.capacity(), size - offset)); piece.hasRemaining(); ) {
                        if (file.read(piece, offset + piece.position()) < 0) {
                            throw new IOException(path + " has shrunk meanwhile");
                        }
                    }
                    // Sending zeros as a hole still reports progress, and keeps the connection alive.
                    if (piece.flip().equals(zeros.limit(piece.limit()))) {
                        sink.hole(offset, piece.limit());
                    } else {
                        sink.data(offset, piece);
                    }
                }
                sink.end();
            } finally {
                Libc.CALLS.close(fd);
            }
        };
    }

    /** Returns the offset of the next data. A device cannot report holes, so all of it counts as data. */
    private static long nextData(int fd, long from, long size) {
        long found = Libc.CALLS.lseek(fd, from, Libc.SEEK_DATA);
        return found >= 0
                ? Math.max(from, found - found % Volume.PHYSICAL_BLOCK)
                : Libc.errno() == Errno.ENXIO ? size : from;
    }
}
