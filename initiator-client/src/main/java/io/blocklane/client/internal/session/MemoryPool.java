package io.blocklane.client.internal.session;

import io.blocklane.internal.os.BufferPool;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A mount's pool of zero-copy buffers. A returned buffer keeps its RDMA registrations, and is reused for the next
 * allocation of its size. Once the pool is full, returned buffers are retired instead. The pool is thread-safe.
 */
public final class MemoryPool {
    private static final int MAX_CAPACITY = 1 << 30;
    private static final long MAX_IDLE_BYTES = 64 << 20;
    private static final byte[] ZEROS = new byte[BufferPool.PAGE];

    public static final class Memory {
        /** The garbage collector frees this memory, so no view of it can outlive it. */
        public final ByteBuffer bytes;

        private volatile boolean retired;

        private Memory(int size) {
            bytes = ByteBuffer.allocateDirect(size + BufferPool.PAGE)
                    .alignedSlice(BufferPool.PAGE)
                    .slice(0, size);
        }

        public boolean isRetired() {
            return retired;
        }
    }

    private final Map<Integer, Deque<Memory>> idleBySize = new HashMap<>();
    private long idleBytes;

    /** Returns zeroed memory of at least {@code capacity} bytes. */
    public Memory take(int capacity) {
        if (capacity < 1 || capacity > MAX_CAPACITY) {
            throw new IllegalArgumentException("a buffer holds from 1 byte to 1 GiB, not " + capacity);
        }
        int size = BufferPool.pagesFor(capacity) * BufferPool.PAGE;
        Memory memory = takeIdle(size);
        if (memory == null) {
            return new Memory(size);
        }
        for (int at = 0; at < size; at += ZEROS.length) {
            memory.bytes.put(at, ZEROS);
        }
        return memory;
    }

    private synchronized @Nullable Memory takeIdle(int size) {
        Deque<Memory> idle = idleBySize.get(size);
        if (idle == null) {
            return null;
        }
        idleBytes -= size;
        if (idle.size() == 1) {
            idleBySize.remove(size);
        }
        return idle.pop();
    }

    public synchronized void release(Memory memory) {
        int size = memory.bytes.capacity();
        if (idleBytes + size > MAX_IDLE_BYTES) {
            memory.retired = true;
        } else {
            idleBytes += size;
            idleBySize.computeIfAbsent(size, unused -> new ArrayDeque<>()).push(memory);
        }
    }
}
