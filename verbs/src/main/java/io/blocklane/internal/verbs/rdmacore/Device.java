package io.blocklane.internal.verbs.rdmacore;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.Type;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.rdmacore.Abi.Context;
import io.blocklane.internal.verbs.rdmacore.Abi.DeviceAttr;
import io.blocklane.internal.verbs.rdmacore.Abi.DeviceInfo;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * An open RDMA device: its limits, and the four data-path verbs. In C those verbs are inline functions that call
 * through the provider's table, so they have no symbol and are invoked here by address.
 */
final class Device {
    private static final Invoker INVOKER = Invoker.getInstance();
    private static final CallContext POST = signature(Type.POINTER, Type.POINTER, Type.POINTER);
    private static final CallContext POLL = signature(Type.POINTER, Type.SINT32, Type.POINTER);
    private static final CallContext NOTIFY = signature(Type.POINTER, Type.SINT32);

    final long context;
    /** The {@code ibv_device} pointer, which identifies the device in libibverbs's device list. */
    final long listing;

    final String name;
    final boolean iwarp;
    /**
     * Whether Send With Invalidate is used. Software iWARP offers it, but its library takes the key from the wrong
     * field and its driver refuses to send it inline. A plain send only costs the peer one more work request.
     */
    final boolean invalidates;

    final int asyncFd;
    final int maxWorkRequests;
    final int maxCompletions;
    final int maxResponderReads;
    final int maxInitiatorReads;

    private final long postSend;
    private final long postReceive;
    private final long pollQueue;
    private final long requestNotify;
    private final int vectors;
    private final AtomicInteger nextVector = new AtomicInteger();

    Device(long context) throws RdmaException {
        this.context = context;
        ByteBuffer struct = NativeMemory.view(context, Context.SIZE);
        listing = struct.getLong(Context.DEVICE);
        name = LibIbverbs.CALLS.ibv_get_device_name(listing);
        iwarp = NativeMemory.view(listing, DeviceInfo.SIZE).getInt(DeviceInfo.TRANSPORT) == DeviceInfo.IWARP;
        asyncFd = struct.getInt(Context.ASYNC_FD);
        vectors = Math.max(1, struct.getInt(Context.COMPLETION_VECTORS));
        postSend = struct.getLong(Context.POST_SEND);
        postReceive = struct.getLong(Context.POST_RECV);
        pollQueue = struct.getLong(Context.POLL_CQ);
        requestNotify = struct.getLong(Context.REQ_NOTIFY_CQ);

        ByteBuffer attributes = NativeMemory.struct(DeviceAttr.SIZE);
        int error = LibIbverbs.CALLS.ibv_query_device(context, attributes);
        if (error != 0) {
            throw Check.failure("query " + name, error);
        }
        invalidates = !iwarp && (attributes.getInt(DeviceAttr.CAPABILITIES) & DeviceAttr.MEMORY_EXTENSIONS) != 0;
        maxWorkRequests = attributes.getInt(DeviceAttr.MAX_QP_WR);
        maxCompletions = attributes.getInt(DeviceAttr.MAX_CQE);
        maxResponderReads = attributes.getInt(DeviceAttr.MAX_RESPONDER_READS);
        maxInitiatorReads = attributes.getInt(DeviceAttr.MAX_INITIATOR_READS);
        Libc.CALLS.fcntl(asyncFd, Libc.F_SETFL, Libc.O_NONBLOCK);
    }

    private static CallContext signature(Type... parameters) {
        return CallContext.getCallContext(Type.SINT32, parameters, CallingConvention.DEFAULT, false);
    }

    /**
     * Releases the device to the kernel, by redirecting its descriptors to /dev/null. The descriptors must stay open,
     * because librdmacm will close them later.
     */
    void detach() {
        int nothing = Libc.CALLS.open("/dev/null\0".getBytes(US_ASCII), Libc.O_RDONLY | Libc.O_CLOEXEC, 0);
        Libc.CALLS.dup3(nothing, NativeMemory.view(context, Context.SIZE).getInt(Context.COMMAND_FD), Libc.O_CLOEXEC);
        Libc.CALLS.dup3(nothing, asyncFd, Libc.O_CLOEXEC);
        Libc.CALLS.close(nothing);
    }

    /** Spreads completion queues over the device's interrupts. */
    int nextCompletionVector() {
        return Math.floorMod(nextVector.getAndIncrement(), vectors);
    }

    int postSend(long queuePair, long chain, long badRequestOut) {
        return (int) INVOKER.invokeN3(POST, postSend, queuePair, chain, badRequestOut);
    }

    int postReceive(long queuePair, long chain, long badRequestOut) {
        return (int) INVOKER.invokeN3(POST, postReceive, queuePair, chain, badRequestOut);
    }

    int poll(long completionQueue, int maxEntries, long entries) {
        return (int) INVOKER.invokeN3(POLL, pollQueue, completionQueue, maxEntries, entries);
    }

    int requestNotification(long completionQueue) {
        return (int) INVOKER.invokeN2(NOTIFY, requestNotify, completionQueue, 0);
    }
}
