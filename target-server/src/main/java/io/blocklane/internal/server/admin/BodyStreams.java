package io.blocklane.internal.server.admin;

import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Adapts HTTP bodies to blocking streams, for threads other than the event loop. Both directions apply backpressure,
 * and buffer only a bounded number of chunks.
 */
final class BodyStreams {
    private static final int WRITE_BYTES = 256 * 1024;
    private static final int CHUNKS_AHEAD = 64;

    private BodyStreams() {}

    /**
     * Returns the request body as a stream. Call this on the event loop. Closing the stream discards the rest of the
     * body, so that the client can go on to read the response.
     */
    static InputStream of(HttpServerRequest request) {
        BlockingQueue<Future<Buffer>> chunks = new LinkedBlockingQueue<>();
        AtomicBoolean closed = new AtomicBoolean();
        request.pause()
                .handler(chunk -> {
                    if (!closed.get()) {
                        chunks.add(Future.succeededFuture(chunk));
                    }
                })
                .endHandler(end -> chunks.add(Future.succeededFuture()))
                .exceptionHandler(cause -> chunks.add(Future.failedFuture(cause)))
                .fetch(CHUNKS_AHEAD);
        return new InputStream() {
            private @Nullable Buffer chunk = Buffer.buffer();
            private int position;

            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
                while (length > 0 && chunk != null && position == chunk.length()) {
                    try {
                        chunk = await(chunks.take());
                    } catch (InterruptedException e) {
                        throw new InterruptedIOException("the server is stopping");
                    }
                    position = 0;
                    request.fetch(1);
                }
                if (chunk == null) {
                    return length == 0 ? 0 : -1;
                }
                int count = Math.min(length, chunk.length() - position);
                chunk.getBytes(position, position + count, into, offset);
                position += count;
                return count;
            }

            @Override
            public void close() {
                closed.set(true);
                request.resume();
            }
        };
    }

    static OutputStream of(HttpServerResponse response) {
        return new BufferedOutputStream(
                new OutputStream() {
                    @Override
                    public void write(int value) throws IOException {
                        write(new byte[] {(byte) value}, 0, 1);
                    }

                    @Override
                    public void write(byte[] bytes, int offset, int length) throws IOException {
                        await(response.write(Buffer.buffer(length).appendBytes(bytes, offset, length)));
                    }
                },
                WRITE_BYTES);
    }

    private static <T> @Nullable T await(Future<T> future) throws IOException {
        try {
            return future.toCompletionStage().toCompletableFuture().join();
        } catch (CompletionException e) {
            throw new IOException("the client's connection broke", e);
        }
    }
}
