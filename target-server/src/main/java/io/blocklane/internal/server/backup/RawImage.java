package io.blocklane.internal.server.backup;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import java.util.Arrays;

/** Reads and writes raw images: a volume's bytes as a plain stream, in which holes are zeros. */
public final class RawImage {
    private RawImage() {}

    public static ExtentSink writer(OutputStream out, long size) {
        WritableByteChannel channel = Channels.newChannel(out);
        return new ExtentSink() {
            private final byte[] zeros = new byte[Volume.MAX_TRANSFER];
            private long position;

            @Override
            public void data(long offset, ByteBuffer bytes) throws IOException {
                fillTo(offset);
                position += channel.write(bytes);
            }

            @Override
            public void end() throws IOException {
                fillTo(size);
                out.flush();
            }

            private void fillTo(long offset) throws IOException {
                while (position < offset) {
                    position +=
                            channel.write(ByteBuffer.wrap(zeros, 0, (int) Math.min(zeros.length, offset - position)));
                }
            }
        };
    }

    /**
     * Reads a raw image to the end of its stream. If the upload breaks off, the stream throws, so a partial image is
     * not mistaken for a whole one.
     */
    public static final class Reader implements ExtentSink.Source {
        private final InputStream in;
        private final long limit;
        private long length;

        public Reader(InputStream in, long limit) {
            this.in = in;
            this.limit = limit;
        }

        @Override
        public void copyTo(ExtentSink sink) throws IOException {
            byte[] piece = new byte[Volume.MAX_TRANSFER];
            byte[] zeros = new byte[Volume.MAX_TRANSFER];
            for (int count; (count = in.readNBytes(piece, 0, piece.length)) > 0; length += count) {
                if (length + count > limit) {
                    throw new MalformedException("the image is larger than a volume can be");
                }
                if (!Arrays.equals(piece, 0, count, zeros, 0, count)) {
                    sink.data(length, ByteBuffer.wrap(piece, 0, count));
                }
            }
            sink.end();
        }

        /** The number of bytes read so far. */
        long length() {
            return length;
        }
    }
}
