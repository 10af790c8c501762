package io.blocklane.internal.target.backup;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.target.volume.Volume;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;

/** A volume's bytes as they are, through a stream that has no holes. */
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

    public static ExtentSink.Source reader(InputStream in, long bytes) {
        return sink -> {
            byte[] piece = new byte[Volume.MAX_TRANSFER];
            for (long offset = 0; offset < bytes; offset += piece.length) {
                int length = (int) Math.min(piece.length, bytes - offset);
                if (in.readNBytes(piece, 0, length) < length) {
                    throw new MalformedException("the image is shorter than announced");
                }
                sink.data(offset, ByteBuffer.wrap(piece, 0, length));
            }
            sink.end();
        };
    }
}
