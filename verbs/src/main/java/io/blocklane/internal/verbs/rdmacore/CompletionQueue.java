package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.rdmacore.Abi.CompChannel;
import io.blocklane.internal.verbs.rdmacore.Abi.Wc;
import java.nio.ByteBuffer;

/** A completion queue, its channel, and a view of the last batch of completions (CQEs) polled. */
final class CompletionQueue implements AutoCloseable {
    private static final int BATCH = 64;
    private static final int EVENT_OUT = BATCH * Wc.SIZE;

    final long pointer;
    final int eventFd;

    private final Device device;
    private final long channel;
    private final ByteBuffer entries = NativeMemory.struct(EVENT_OUT + 2 * Long.BYTES);
    private final long address = NativeMemory.addressOf(entries);
    private boolean armed;

    CompletionQueue(Device device, int capacity) throws RdmaException {
        this.device = device;
        channel =
                Check.pointer(LibIbverbs.CALLS.ibv_create_comp_channel(device.context), "create a completion channel");
        pointer = LibIbverbs.CALLS.ibv_create_cq(device.context, capacity, 0, channel, device.nextCompletionVector());
        if (pointer == 0) {
            int errno = Libc.errno();
            LibIbverbs.CALLS.ibv_destroy_comp_channel(channel);
            throw Check.failure("create a completion queue on " + device.name, errno);
        }
        eventFd = NativeMemory.view(channel, CompChannel.SIZE).getInt(CompChannel.FD);
        Libc.CALLS.fcntl(eventFd, Libc.F_SETFL, Libc.O_NONBLOCK);
    }

    int poll() throws RdmaException {
        int count = device.poll(pointer, BATCH, address);
        if (count < 0) {
            throw new RdmaException("polling the completion queue failed");
        }
        return count;
    }

    long id(int entry) {
        return entries.getLong(entry * Wc.SIZE + Wc.ID);
    }

    int status(int entry) {
        return entries.getInt(entry * Wc.SIZE + Wc.STATUS);
    }

    int length(int entry) {
        return entries.getInt(entry * Wc.SIZE + Wc.LENGTH);
    }

    void arm() throws RdmaException {
        if (!armed) {
            int error = device.requestNotification(pointer);
            if (error != 0) {
                throw Check.failure("arm the completion queue", error);
            }
            armed = true;
        }
    }

    void consumeEvent() {
        if (LibIbverbs.CALLS.ibv_get_cq_event(channel, address + EVENT_OUT, address + EVENT_OUT + Long.BYTES) == 0) {
            // Destroying the queue blocks until every event is acknowledged.
            LibIbverbs.CALLS.ibv_ack_cq_events(pointer, 1);
            armed = false;
        }
    }

    @Override
    public void close() {
        LibIbverbs.CALLS.ibv_destroy_cq(pointer);
        LibIbverbs.CALLS.ibv_destroy_comp_channel(channel);
    }
}
