package io.blocklane.client.internal;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Unmap;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What a caller asked for. It is cut into commands as the paths have room, and ends once they all have. */
public abstract sealed class Request {
    static final int ANY_RAIL = -1;

    public interface Completion {
        void ended(@Nullable IOException failure);
    }

    int rail = ANY_RAIL;
    long deadline;
    int commandsOut;

    @Nullable
    IOException failure;

    private Duration patience = Duration.ZERO;
    private Completion completion = unused -> {};

    /** Starts the clock. */
    public Request within(Duration limit, Completion then) {
        patience = limit;
        deadline = System.nanoTime() + limit.toNanos();
        completion = then;
        return this;
    }

    Duration patience() {
        return patience;
    }

    abstract boolean hasMore();

    /** @param fragmentBytes the most data that the command should move */
    abstract Command next(int fragmentBytes);

    /** How much data is left to move. */
    int remainingBytes() {
        return 0;
    }

    @Nullable
    IOException check(Command answered) {
        return answered.failure();
    }

    /** The first failure is the one that the caller hears of. */
    void fail(@Nullable IOException cause) {
        if (failure == null) {
            failure = cause;
        }
    }

    void end() {
        completion.ended(failure);
    }

    static Request of(Command command) {
        return new Single(command);
    }

    private static final class Single extends Request {
        private final Command command;
        private boolean taken;

        Single(Command command) {
            this.command = command;
        }

        @Override
        boolean hasMore() {
            return !taken;
        }

        @Override
        Command next(int fragmentBytes) {
            taken = true;
            return command;
        }
    }

    static final class Transfer extends Request {
        private final Geometry geometry;
        private final Direction direction;
        private final long offset;
        private final ByteBuffer memory;
        private final MemoryPool.@Nullable Memory pooled;
        private final int start;
        private final int length;
        private int done;

        Transfer(
                Geometry geometry,
                Direction direction,
                long offset,
                ByteBuffer memory,
                MemoryPool.@Nullable Memory pooled,
                int start,
                int length) {
            geometry.check(offset, length);
            this.geometry = geometry;
            this.direction = direction;
            this.offset = offset;
            this.memory = memory;
            this.pooled = pooled;
            this.start = start;
            this.length = length;
        }

        @Override
        boolean hasMore() {
            return done < length;
        }

        @Override
        int remainingBytes() {
            return length - done;
        }

        @Override
        Command next(int fragmentBytes) {
            int limit = Math.min(geometry.maxTransfer(), pooled == null ? Multipath.FRAGMENT_BYTES : fragmentBytes);
            // Cuts fall on page boundaries of the volume, so that no physical block is written in two parts.
            int spill = limit > BufferPool.PAGE
                    ? (int) ((offset + done + limit) % Math.max(BufferPool.PAGE, geometry.blockSize()))
                    : 0;
            int bytes = length - done <= limit ? length - done : limit - spill;
            Cdb cdb = Cdb.of(direction == Direction.IN ? Opcode.READ_16 : Opcode.WRITE_16)
                    .withLba((offset + done) / geometry.blockSize())
                    .withCount(bytes / geometry.blockSize());
            Command command = new Command(cdb, direction, memory, start + done, bytes);
            command.pooled = pooled;
            command.effect = direction == Direction.IN ? Command.Effect.NONE : Command.Effect.REPEATABLE;
            done += bytes;
            return command;
        }

        @Override
        @Nullable
        IOException check(Command answered) {
            IOException refusal = answered.failure();
            return refusal != null || answered.residual() == 0
                    ? refusal
                    : new IOException("the target moved " + (answered.length - answered.residual()) + " of "
                            + answered.length + " bytes");
        }
    }

    static final class Discard extends Request {
        private final Geometry geometry;
        private final long end;
        private long offset;

        Discard(Geometry geometry, long offset, long length) {
            geometry.check(offset, length);
            this.geometry = geometry;
            this.offset = offset;
            end = offset + length;
        }

        @Override
        boolean hasMore() {
            return offset < end;
        }

        @Override
        Command next(int fragmentBytes) {
            long bytes = Math.min(end - offset, geometry.maxDiscard());
            ByteBuffer list = ByteBuffer.allocate(Unmap.HEADER_SIZE + Unmap.DESCRIPTOR_SIZE);
            Unmap.DATA_LENGTH.putLengthOfRest(list);
            Unmap.DESCRIPTORS_LENGTH.put(list, Unmap.DESCRIPTOR_SIZE);
            ByteBuffer descriptor = list.slice(Unmap.HEADER_SIZE, Unmap.DESCRIPTOR_SIZE);
            Unmap.LBA.put(descriptor, offset / geometry.blockSize());
            Unmap.BLOCKS.put(descriptor, bytes / geometry.blockSize());
            offset += bytes;
            return Command.out(Cdb.of(Opcode.UNMAP).withCount(list.limit()), list, Command.Effect.REPEATABLE);
        }
    }
}
