package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.rdmacore.Abi.Mr;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A protection domain and the memory registered in it. */
final class ProtectionDomain implements AutoCloseable {
    final long pointer;

    private final Device device;
    private final Set<Region> regions = ConcurrentHashMap.newKeySet();

    ProtectionDomain(Device device) throws RdmaException {
        this.device = device;
        pointer = Check.pointer(LibIbverbs.CALLS.ibv_alloc_pd(device.context), "allocate a protection domain");
    }

    MemoryRegion register(ByteBuffer memory, MemoryRegion.Access access) throws RdmaException {
        int flags =
                switch (access) {
                    case LOCAL -> Mr.LOCAL_WRITE;
                    case READ_SINK -> Mr.LOCAL_WRITE | (device.iwarp ? Mr.REMOTE_WRITE : 0);
                    case REMOTE_READ -> Mr.REMOTE_READ;
                    case REMOTE_WRITE -> Mr.LOCAL_WRITE | Mr.REMOTE_WRITE;
                };
        long handle = LibIbverbs.CALLS.ibv_reg_mr(pointer, NativeMemory.addressOf(memory), memory.capacity(), flags);
        if (handle == 0) {
            int errno = Libc.errno();
            boolean overLimit = errno == Errno.ENOMEM || errno == Errno.EPERM;
            throw overLimit
                    ? new RdmaException(Memlock.explain(memory.capacity()))
                    : Check.failure("register memory", errno);
        }
        Region region = new Region(handle, memory);
        regions.add(region);
        return region;
    }

    @Override
    public void close() {
        regions.forEach(Region::close);
        LibIbverbs.CALLS.ibv_dealloc_pd(pointer);
    }

    private final class Region implements MemoryRegion {
        private final long handle;
        /** Referenced so that the garbage collector cannot free memory that the device may still access. */
        private final ByteBuffer memory;

        private final long address;
        private final int localKey;
        private final int remoteKey;

        Region(long handle, ByteBuffer memory) {
            this.handle = handle;
            this.memory = memory;
            address = NativeMemory.addressOf(memory);
            ByteBuffer struct = NativeMemory.view(handle, Mr.SIZE);
            localKey = struct.getInt(Mr.LKEY);
            remoteKey = struct.getInt(Mr.RKEY);
        }

        @Override
        public long address() {
            return address;
        }

        @Override
        public int length() {
            return memory.capacity();
        }

        @Override
        public int localKey() {
            return localKey;
        }

        @Override
        public int remoteKey() {
            return remoteKey;
        }

        @Override
        public void close() {
            if (regions.remove(this)) {
                LibIbverbs.CALLS.ibv_dereg_mr(handle);
            }
        }
    }
}
