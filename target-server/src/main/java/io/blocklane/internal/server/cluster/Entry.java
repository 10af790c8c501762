package io.blocklane.internal.server.cluster;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations;
import org.jspecify.annotations.Nullable;

/** A view of one entry of a group's log: a {@link Batch} of writes, a {@link Step}, or the start of a round of digests. */
record Entry(ByteString bytes) {
    private static final int KIND = 0;
    private static final int TERM = 1;
    private static final int BODY = 9;
    private static final byte BATCH = 'B';
    private static final byte STEP = 'S';
    private static final byte DIGEST = 'D';

    static Entry of(long term, Batch batch) {
        return of(BATCH, term, batch.records());
    }

    static Entry of(long term, Step step) throws IOException {
        return of(STEP, term, ByteBuffer.wrap(Replica.JSON.writeValueAsBytes(step)));
    }

    /** It takes {@link Feature#REPLICA_DIGESTS}. */
    static Entry digest(long term) {
        return of(DIGEST, term, ByteBuffer.allocate(0));
    }

    boolean isDigest() {
        return bytes.byteAt(KIND) == DIGEST;
    }

    private static Entry of(byte kind, long term, ByteBuffer body) {
        return new Entry(UnsafeByteOperations.unsafeWrap(ByteBuffer.allocate(BODY + body.limit())
                .put(KIND, kind)
                .putLong(TERM, term)
                .put(BODY, body, 0, body.limit())
                .array()));
    }

    /** The term in which its leader made it. One that reached the log in a later term is void. */
    long term() {
        return bytes.substring(TERM, BODY).asReadOnlyByteBuffer().getLong();
    }

    /** Null for a batch. To the store, a digest entry is a step that changes nothing. */
    @Nullable
    Step step() throws IOException {
        return switch (bytes.byteAt(KIND)) {
            case BATCH -> null;
            case DIGEST -> new Step(List.of(), List.of());
            case STEP -> Replica.JSON.readValue(body().newInput(), Step.class);
            default -> throw new IOException("the log has an entry of a newer format: upgrade this node");
        };
    }

    ByteString body() {
        return bytes.substring(BODY);
    }
}
