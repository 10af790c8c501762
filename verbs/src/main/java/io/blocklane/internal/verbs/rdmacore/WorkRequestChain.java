package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.rdmacore.Abi.SendWr;
import io.blocklane.internal.verbs.rdmacore.Abi.Sge;
import io.blocklane.internal.verbs.rdmacore.Abi.Wr;
import java.nio.ByteBuffer;
import java.util.Objects;

/** Work requests (WQEs) laid out once in native memory, then patched and linked for each post. */
final class WorkRequestChain {
    private final ByteBuffer requests;
    private final long address;
    private final int requestSize;
    private final int stride;
    private int count;

    /** Each request is followed by its one scatter-gather element, which is all that iWARP allows an RDMA READ. */
    WorkRequestChain(int capacity, int requestSize) {
        this.requestSize = requestSize;
        stride = requestSize + Sge.SIZE;
        requests = NativeMemory.struct(capacity * stride + Long.BYTES);
        address = NativeMemory.addressOf(requests);
        for (int at = 0; at < capacity * stride; at += stride) {
            requests.putLong(at + Wr.SG_LIST, address + at + requestSize);
        }
    }

    boolean isEmpty() {
        return count == 0;
    }

    void add(long id, MemoryRegion region, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, region.length());
        int at = count++ * stride;
        int element = at + requestSize;
        requests.putLong(at + Wr.ID, id)
                .putLong(at + Wr.NEXT, address + at + stride)
                // Some devices read an element of length 0 as 2 GiB.
                .putInt(at + Wr.SGE_COUNT, length == 0 ? 0 : 1)
                .putLong(element + Sge.ADDRESS, region.address() + offset)
                .putInt(element + Sge.LENGTH, length)
                .putInt(element + Sge.LKEY, region.localKey());
    }

    /** Fills in the send-queue fields of the most recently added request. */
    void describeSend(int opcode, int flags, long remoteAddress, int remoteKey) {
        int at = last();
        requests.putInt(at + SendWr.OPCODE, opcode)
                .putInt(at + SendWr.FLAGS, flags)
                .putLong(at + SendWr.REMOTE_ADDRESS, remoteAddress)
                .putInt(at + SendWr.RKEY, remoteKey);
    }

    void keepEmptyElement() {
        requests.putInt(last() + Wr.SGE_COUNT, 1);
    }

    void setKeyToInvalidate(int remoteKey) {
        requests.putInt(last() + SendWr.KEY_TO_INVALIDATE, remoteKey);
    }

    void signalLast() {
        int at = last() + SendWr.FLAGS;
        requests.putInt(at, requests.getInt(at) | SendWr.SIGNALLED);
    }

    /** Terminates the chain and returns its address, which is valid until the next {@link #add}. */
    long take() {
        requests.putLong(last() + Wr.NEXT, 0);
        count = 0;
        return address;
    }

    /** Where a provider may store the pointer to a request that it refused. */
    long badRequestOut() {
        return address + requests.capacity() - Long.BYTES;
    }

    private int last() {
        return (count - 1) * stride;
    }
}
