package io.blocklane.client.internal.multipath;

import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Geometry;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.internal.os.BufferPool;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One operation that a caller asked for. A request is split into commands as the paths have room, and completes once
 * all of its commands have completed.
 */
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

    /** Sets the deadline to {@code limit} from now, and sets the completion callback. */
    public Request withDeadline(Duration limit, Completion then) {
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
    abstract QueuedCommand next(int fragmentBytes);

    /** Returns the number of bytes that have not yet been put into commands. */
    int remainingBytes() {
        return 0;
    }

    /** Records a failure. Only the first failure is reported to the caller. */
    void fail(@Nullable IOException cause) {
        if (failure == null) {
            failure = cause;
        }
    }

    void end() {
        completion.ended(failure);
    }

    static Request of(QueuedCommand command) {
        return new Single(command);
    }

    private static final class Single extends Request {
        private final QueuedCommand command;
        private boolean taken;

        Single(QueuedCommand command) {
            this.command = command;
        }

        @Override
        boolean hasMore() {
            return !taken;
        }

        @Override
        QueuedCommand next(int fragmentBytes) {
            taken = true;
            return command;
        }
    }

    static final class Transfer extends Request {
        private final Geometry geometry;
        private final Operation operation;
        private final long offset;
        private final CommandData data;
        private final int length;
        private int done;

        Transfer(Geometry geometry, Operation operation, long offset, CommandData data) {
            geometry.check(offset, data.length());
            this.geometry = geometry;
            this.operation = operation;
            this.offset = offset;
            this.data = data;
            length = data.length();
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
        QueuedCommand next(int fragmentBytes) {
            int limit = Math.min(
                    geometry.maxTransfer(), data.pooled() == null ? CommandData.MAX_COPIED_BYTES : fragmentBytes);
            // Split on page boundaries of the volume, so that no physical block is written in two parts.
            int spill = limit > BufferPool.PAGE
                    ? (int) ((offset + done + limit) % Math.max(BufferPool.PAGE, geometry.blockSize()))
                    : 0;
            int bytes = length - done <= limit ? length - done : limit - spill;
            QueuedCommand command = new QueuedCommand(operation, offset + done, bytes, data.slice(done, bytes));
            done += bytes;
            return command;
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
        QueuedCommand next(int fragmentBytes) {
            long bytes = Math.min(end - offset, geometry.maxDiscard());
            QueuedCommand command = new QueuedCommand(Operation.DISCARD, offset, bytes, CommandData.NONE);
            offset += bytes;
            return command;
        }
    }
}
