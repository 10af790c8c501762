package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.rdmacore.Abi.AsyncEvent;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The devices that librdmacm has open, as they come and go.
 *
 * <p>librdmacm frees a removed device's context whenever it notices, and the next context may get the same address. So
 * this class holds librdmacm's device list, which keeps every context in it alive, and swaps that list under its lock.
 * The swap also matters to the kernel: removing an rxe or siw device blocks until every process has closed it.
 */
final class Devices {
    private static final Logger LOG = LoggerFactory.getLogger(Devices.class);

    interface AsyncEventHandler {
        void onAsyncEvent(Device source, int type, long element);
    }

    private final Map<Long, Device> byContext = new HashMap<>();
    private final ByteBuffer asyncEvent = NativeMemory.struct(AsyncEvent.SIZE);
    private final Runnable onChange;
    private long heldList;

    Devices(Runnable onChange) {
        this.onChange = onChange;
    }

    /**
     * @param context the device context of an {@code rdma_cm_id}, which keeps the context alive during the call
     */
    synchronized Device get(long context) throws RdmaException {
        if (!byContext.containsKey(context)) {
            relist();
        }
        Device device = byContext.get(context);
        if (device == null) {
            throw new RdmaException("the RDMA device was removed");
        }
        return device;
    }

    synchronized List<Device> all() {
        return List.copyOf(byContext.values());
    }

    /**
     * Closes the devices that the kernel no longer lists, once their connections are gone.
     *
     * @param idle whether the process has no endpoint at all
     * @param onRemoved must end the device's connections, because the kernel may hold back its own removal event until
     *     they are gone
     */
    synchronized void closeRemoved(boolean idle, Consumer<Device> onRemoved) {
        if (byContext.isEmpty()) {
            return;
        }
        // Unlike rdma_get_devices, this call opens no device. rdma_get_devices permanently skips a device whose
        // permissions udev has not set yet.
        long list = LibIbverbs.CALLS.ibv_get_device_list(0);
        if (list == 0) {
            return;
        }
        List<Long> present = entries(list);
        LibIbverbs.CALLS.ibv_free_device_list(list);
        List<Device> removed = byContext.values().stream()
                .filter(device -> !present.contains(device.listing))
                .toList();
        removed.forEach(onRemoved);
        if (present.isEmpty() && idle) {
            // librdmacm closes nothing while the machine has no device at all.
            byContext.values().forEach(Device::detach);
            byContext.clear();
        } else if (!removed.isEmpty()) {
            relist();
        }
    }

    private void relist() {
        long list = LibRdmacm.CALLS.rdma_get_devices(0);
        if (list == 0) {
            return;
        }
        List<Long> contexts = entries(list);
        byContext.keySet().retainAll(contexts);
        if (heldList != 0) {
            LibRdmacm.CALLS.rdma_free_devices(heldList);
        }
        heldList = list;
        for (long context : contexts) {
            try {
                if (!byContext.containsKey(context)) {
                    byContext.put(context, new Device(context));
                }
            } catch (RdmaException e) {
                LOG.warn("An RDMA device is left out: {}", e.getMessage());
            }
        }
        onChange.run();
    }

    /** Reads a null-terminated array of pointers. */
    private static List<Long> entries(long array) {
        return LongStream.iterate(array, at -> at + Long.BYTES)
                .map(at -> NativeMemory.view(at, Long.BYTES).getLong(0))
                .takeWhile(pointer -> pointer != 0)
                .boxed()
                .toList();
    }

    /**
     * Delivers one asynchronous event. Returns false if the device will never have another event, even though its
     * descriptor stays readable.
     */
    synchronized boolean deliverAsyncEvent(Device device, AsyncEventHandler handler) {
        long address = NativeMemory.addressOf(asyncEvent);
        if (byContext.get(device.context) != device) {
            return false;
        }
        if (LibIbverbs.CALLS.ibv_get_async_event(device.context, address) != 0) {
            return Libc.errno() == Errno.EAGAIN;
        }
        int type = asyncEvent.getInt(AsyncEvent.TYPE);
        try {
            switch (type) {
                case AsyncEvent.PORT_ERROR -> LOG.warn("A port of {} went down", device.name);
                case AsyncEvent.PORT_ACTIVE -> LOG.info("A port of {} came up", device.name);
                case AsyncEvent.CQ_ERROR,
                        AsyncEvent.QP_FATAL,
                        AsyncEvent.QP_REQUEST_ERROR,
                        AsyncEvent.QP_ACCESS_ERROR,
                        AsyncEvent.COMMUNICATION_ESTABLISHED,
                        AsyncEvent.DEVICE_FATAL ->
                    handler.onAsyncEvent(device, type, asyncEvent.getLong(AsyncEvent.ELEMENT));
                default -> LOG.debug("{} reported: {}", device.name, LibIbverbs.CALLS.ibv_event_type_str(type));
            }
        } finally {
            LibIbverbs.CALLS.ibv_ack_async_event(address);
        }
        return true;
    }
}
