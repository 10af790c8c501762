package io.blocklane.internal.server.admin;

import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A response body. A short body is sent in one piece with its length, which any thread may do. A long body is sent in
 * chunks at the client's pace, so that a large catalog is never on the heap as text. Sending chunks blocks, so it must
 * not happen on the event loop.
 */
final class JsonBody extends OutputStream {
    private static final int MAX_WHOLE_BYTES = 1 << 20;

    private final HttpServerResponse response;
    private final Buffer start = Buffer.buffer();
    private @Nullable OutputStream chunks;

    JsonBody(HttpServerResponse response) {
        this.response = response;
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        if (chunks == null && start.length() + length > MAX_WHOLE_BYTES) {
            chunks = BodyStreams.of(response.setChunked(true));
            chunks.write(start.getBytes());
        }
        if (chunks == null) {
            start.appendBytes(bytes, offset, length);
        } else {
            chunks.write(bytes, offset, length);
        }
    }

    /** Completes the response. {@link #close} cannot do this, because Jackson also calls it after a failure. */
    void end() throws IOException {
        if (chunks != null) {
            chunks.flush();
        }
        var unused = chunks == null ? response.end(start) : response.end();
    }
}
