package io.blocklane.internal.server.cluster.replica;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations;
import org.jspecify.annotations.Nullable;

/**
 * A view of one entry of a group's log: a {@link BlockBatch} of writes, a {@link ControlEntry}, the start of a round of
 * digests, or a resignation.
 */
public record LogEntry(ByteString bytes) {
    private static final int KIND = 0;
    private static final int TERM = 1;
    private static final int BODY = 9;
    private static final byte BATCH = 'B';
    private static final byte CONTROL = 'S';
    private static final byte DIGEST = 'D';
    private static final byte RESIGNATION = 'R';

    public static LogEntry of(long term, BlockBatch batch) {
        return of(BATCH, term, batch.records());
    }

    public static LogEntry of(long term, ControlEntry entry) throws IOException {
        return of(CONTROL, term, ByteBuffer.wrap(Replica.JSON.writeValueAsBytes(entry)));
    }

    /** An entry that makes every replica compute its digests. Needs the feature {@code REPLICA_DIGESTS}. */
    public static LogEntry digest(long term) {
        return of(DIGEST, term, ByteBuffer.allocate(0));
    }

    /** An entry by which a leader says that its lease has ended. Needs the feature {@code RESIGNATION}. */
    public static LogEntry resignation(long term) {
        return of(RESIGNATION, term, ByteBuffer.allocate(0));
    }

    public boolean isResignation() {
        return bytes.byteAt(KIND) == RESIGNATION;
    }

    boolean isDigest() {
        return bytes.byteAt(KIND) == DIGEST;
    }

    private static LogEntry of(byte kind, long term, ByteBuffer body) {
        return new LogEntry(UnsafeByteOperations.unsafeWrap(ByteBuffer.allocate(BODY + body.limit())
                .put(KIND, kind)
                .putLong(TERM, term)
                .put(BODY, body, 0, body.limit())
                .array()));
    }

    /**
     * The term in which the leader built the entry. An entry that reached the log in a later term is void, and is not
     * applied.
     */
    long term() {
        return bytes.substring(TERM, BODY).asReadOnlyByteBuffer().getLong();
    }

    /**
     * Decodes the control entry, or returns null for a batch. A digest entry decodes as a control entry that changes
     * nothing, and a resignation as an empty batch.
     */
    @Nullable
    ControlEntry controlEntry() throws IOException {
        return switch (bytes.byteAt(KIND)) {
            case BATCH, RESIGNATION -> null;
            case DIGEST -> new ControlEntry(List.of(), List.of());
            case CONTROL -> Replica.JSON.readValue(body().newInput(), ControlEntry.class);
            default -> throw new IOException("the log has an entry of a newer format: upgrade this node");
        };
    }

    ByteString body() {
        return bytes.substring(BODY);
    }
}
