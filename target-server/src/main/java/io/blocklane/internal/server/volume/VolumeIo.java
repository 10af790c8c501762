package io.blocklane.internal.server.volume;

import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.os.BufferSlice;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A reusable request to a volume. Its owner must not touch it or its data between submission and completion. */
public final class VolumeIo {
    public enum Op {
        READ,
        WRITE,
        /**
         * Atomically compares the range with the first half of the data and, if they match, writes the second half. The
         * range must lie within one physical block.
         */
        COMPARE_AND_WRITE,
        /** Atomically ORs the data into the range. */
        OR,
        /** Finds the {@link #extent} at the offset, looking no further than the length. */
        FIND_EXTENT,
        /** Afterwards the range reads as zeros. */
        DISCARD,
        /** Puts every acknowledged write on disk. */
        FLUSH
    }

    public enum Status {
        @JsonProperty("OK")
        OK,
        /** Stored data or its map failed a checksum, or the disk could not read it. */
        @JsonProperty("DAMAGED")
        DAMAGED,
        @JsonProperty("NO_SPACE")
        NO_SPACE,
        /** A compare-and-write found other content. {@link #difference} gives the position. */
        @JsonProperty("MISCOMPARE")
        MISCOMPARE,
        /** The store has failed or is closing, or the volume was deleted. */
        @JsonProperty("UNAVAILABLE")
        UNAVAILABLE,
        /** This node does not lead the volume's group, and has done nothing. */
        @JsonProperty("NOT_LEADER")
        NOT_LEADER,
        /**
         * This node lost leadership meanwhile. The change takes effect before any that a later leader accepts, or
         * never.
         */
        @JsonProperty("IN_DOUBT")
        IN_DOUBT
    }

    /** A run of bytes that all take up space, or are all a hole. */
    public record Extent(int length, boolean hole) {}

    private final BufferSlice data;
    private final Runnable onComplete;
    private @Nullable Volume volume;
    private Op op = Op.FLUSH;
    private long offset;
    private int length;
    private boolean forceDurable;
    private Status status = Status.OK;
    private @Nullable Extent extent;
    private int difference;
    private @Nullable Object readState;
    private @Nullable Object changeState;
    private @Nullable Object routingState;

    // While the request is forwarded: the volume that it was prepared for, and what to run when it ends.
    private @Nullable Volume addressee;
    private @Nullable Runnable onForwardingEnd;

    public VolumeIo(BufferSlice data, Runnable onComplete) {
        this.data = data;
        this.onComplete = onComplete;
    }

    /** @param forceDurable whether the change must be on disk before it completes, even on a write-back volume */
    public VolumeIo prepare(Volume volume, Op op, long offset, int length, boolean forceDurable) {
        Objects.checkFromIndexSize(offset, length, volume.spec().size());
        Objects.checkFromToIndex(
                0,
                length,
                op == Op.DISCARD || op == Op.FIND_EXTENT
                        ? Volume.MAX_DISCARD
                        : Math.min(Volume.MAX_TRANSFER, data.length()));
        this.volume = volume;
        this.op = op;
        this.offset = offset;
        this.length = length;
        this.forceDurable = forceDurable;
        status = Status.OK;
        return this;
    }

    /** Prepares this request to do what another does, on a copy of that request's volume. */
    public VolumeIo prepareLike(VolumeIo model, Volume copy) {
        volume = copy;
        op = model.op;
        offset = model.offset;
        length = model.length;
        forceDurable = model.forceDurable;
        status = Status.OK;
        return this;
    }

    /** Turns a compare-and-write whose comparison has been made into the write of its second half. */
    public void becomeItsWrite() {
        op = Op.WRITE;
        data.moveTo(data.start() + length, length);
    }

    /** Submits the request to the volume behind its own. {@code onEnd} runs just before the owner's callback. */
    public void forwardTo(Volume backing, Runnable onEnd) {
        addressee = volume;
        onForwardingEnd = onEnd;
        volume = backing;
        backing.submit(this);
    }

    public Volume volume() {
        return requireNonNull(volume);
    }

    public Op op() {
        return op;
    }

    public long offset() {
        return offset;
    }

    public int length() {
        return length;
    }

    /** The payload, from position 0. */
    public BufferSlice data() {
        return data;
    }

    public boolean mustBeDurable() {
        return forceDurable || !volume().spec().writeBack();
    }

    /** Whether this is a COMPARE AND WRITE or an ORWRITE, whose result depends on the old content. */
    public boolean isReadModifyWriteOp() {
        return op == Op.COMPARE_AND_WRITE || op == Op.OR;
    }

    /**
     * Merges {@code count} bytes of this request, from offset {@code at}, into a block's old content at offset
     * {@code skip}. Returns false on a miscompare.
     */
    public boolean mergeInto(BufferSlice block, int skip, int at, int count) {
        switch (op) {
            case DISCARD -> block.zero(skip, count);
            case OR -> block.or(skip, data, at, count);
            case COMPARE_AND_WRITE -> {
                int mismatch = block.slice(skip, count).mismatch(data.slice(at, count));
                if (mismatch >= 0) {
                    difference = at + mismatch;
                    return false;
                }
                block.put(skip, data, length + at, count);
            }
            default -> block.put(skip, data, at, count);
        }
        return true;
    }

    public Status status() {
        return status;
    }

    public Extent extent() {
        return requireNonNull(extent);
    }

    public void setExtent(Extent found) {
        extent = found;
    }

    /** The offset in the data of the first byte that a comparison found different. */
    public int difference() {
        return difference;
    }

    /** How many bytes of {@link #data} the request uses. */
    public int dataBytes() {
        return switch (op) {
            case READ, WRITE, OR -> length;
            case COMPARE_AND_WRITE -> 2 * length;
            case FIND_EXTENT, DISCARD, FLUSH -> 0;
        };
    }

    public void complete(Status result) {
        status = result;
        Runnable onEnd = onForwardingEnd;
        if (onEnd != null) {
            onForwardingEnd = null;
            volume = addressee;
            onEnd.run();
        }
        onComplete.run();
    }

    /** Takes over what another request has found, apart from its status and its data. */
    public void takeFindingsOf(VolumeIo other) {
        extent = other.extent;
        difference = other.difference;
    }

    /** As {@link #state}, for the layer that routes requests to drives. */
    public <T> T routingState(Class<T> type, Function<VolumeIo, T> create) {
        routingState = routingState == null ? create.apply(this) : routingState;
        return type.cast(routingState);
    }

    /**
     * Returns the store's working state for this request, which is of one type for reads and of another for changes.
     * It is created on first use and then kept, so that a reused request allocates nothing.
     */
    public <T> T state(Class<T> type, Function<VolumeIo, T> create) {
        if (op == Op.READ) {
            readState = readState == null ? create.apply(this) : readState;
            return type.cast(readState);
        }
        changeState = changeState == null ? create.apply(this) : changeState;
        return type.cast(changeState);
    }

    /** Whether the request covers only whole physical blocks. */
    public boolean isAligned() {
        return offset % Volume.PHYSICAL_BLOCK == 0 && length % Volume.PHYSICAL_BLOCK == 0;
    }
}
