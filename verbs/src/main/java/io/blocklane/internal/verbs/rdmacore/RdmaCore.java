package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.EventFd;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.os.PollSet;
import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.rdmacore.Abi.AsyncEvent;
import io.blocklane.internal.verbs.rdmacore.Abi.CmId;
import io.blocklane.internal.verbs.rdmacore.Abi.Event;
import io.blocklane.internal.verbs.rdmacore.Abi.EventChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The machine's RDMA stack. There is one per process, because librdmacm opens each device once and shares it. Its
 * thread delivers connection manager events and the devices' asynchronous events.
 */
public final class RdmaCore implements Fabric {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaCore.class);
    private static final int BACKLOG = 256;
    private static @Nullable RdmaCore instance;

    private final long channel;
    private final int channelFd;
    private final EventFd deviceAdded;
    private final Map<Long, Device> devices = new ConcurrentHashMap<>();
    private final Map<Long, NativeEndpoint> endpoints = new ConcurrentHashMap<>();
    private final Map<Long, Acceptor> acceptors = new ConcurrentHashMap<>();

    private RdmaCore(long channel) throws IOException {
        this.channel = channel;
        channelFd = NativeMemory.view(channel, EventChannel.SIZE).getInt(EventChannel.FD);
        Libc.CALLS.fcntl(channelFd, Libc.F_SETFL, Libc.O_NONBLOCK);
        deviceAdded = new EventFd();
    }

    /** @throws RdmaException.Unavailable if the machine lacks the libraries or a device */
    public static synchronized Fabric open() throws IOException {
        if (instance == null) {
            instance = new RdmaCore(openChannel());
            Thread thread = new Thread(instance::deliverEvents, "rdma-events");
            thread.setDaemon(true);
            thread.start();
        }
        return instance;
    }

    public static boolean hasLibraries() {
        try {
            return Stream.of(LibRdmacm.CALLS, LibIbverbs.CALLS).allMatch(Objects::nonNull);
        } catch (LinkageError e) {
            return false;
        }
    }

    private static long openChannel() throws RdmaException {
        if (!hasLibraries()) {
            throw new RdmaException.Unavailable(
                    "the RDMA libraries are missing: install librdmacm1 and ibverbs-providers (rdma-core)");
        }
        long channel = LibRdmacm.CALLS.rdma_create_event_channel();
        if (channel != 0) {
            return channel;
        }
        if (Libc.errno() == Errno.EACCES) {
            throw new RdmaException.Unavailable("this user may not open /dev/infiniband/rdma_cm: grant access to it");
        }
        throw new RdmaException.Unavailable(
                "this machine has no RDMA device: load the card's driver and rdma_ucm, or try RDMA in `scripts/lab`");
    }

    @Override
    public Listener listen(InetSocketAddress address, Acceptor acceptor) throws RdmaException {
        long id = createId();
        acceptors.put(id, acceptor);
        Listener listener = new NativeListener(id);
        // Lets a restarted server bind while connections of the old one are still winding down.
        ByteBuffer enabled = NativeMemory.struct(Integer.BYTES).putInt(0, 1);
        LibRdmacm.CALLS.rdma_set_option(id, CmId.OPTION_LEVEL, CmId.OPTION_REUSE_ADDRESS, enabled, Integer.BYTES);
        if (LibRdmacm.CALLS.rdma_bind_addr(id, SocketAddresses.toNative(address)) == 0
                && LibRdmacm.CALLS.rdma_listen(id, BACKLOG) == 0) {
            return listener;
        }
        int errno = Libc.errno();
        listener.close();
        String host = address.getAddress().getHostAddress();
        throw switch (errno) {
            case Errno.EADDRINUSE ->
                new RdmaException("RDMA port " + Addresses.format(address)
                        + " is in use: stop the program that holds it, or choose another port");
            case Errno.ENODEV, Errno.EADDRNOTAVAIL ->
                new RdmaException.Unavailable(
                        "no RDMA device has the address " + host + ": listen on the address of an RDMA interface");
            default -> Check.failure("listen on " + Addresses.format(address), errno);
        };
    }

    @Override
    public Endpoint resolve(InetSocketAddress peer, int typeOfService, Duration timeout) throws RdmaException {
        long id = createId();
        NativeEndpoint endpoint = new NativeEndpoint(this, id, null);
        endpoints.put(id, endpoint);
        try {
            endpoint.resolve(peer, typeOfService, timeout);
            return endpoint;
        } catch (RdmaException e) {
            endpoint.close();
            throw e;
        }
    }

    @Override
    public void requireLockable(long bytes) throws IOException {
        Memlock.require(bytes);
    }

    private long createId() throws RdmaException {
        ByteBuffer id = NativeMemory.struct(Long.BYTES);
        Check.call(LibRdmacm.CALLS.rdma_create_id(channel, id, 0, CmId.PORT_SPACE_TCP), "create an RDMA endpoint");
        return id.getLong(0);
    }

    synchronized Device device(long context) throws RdmaException {
        Device device = devices.get(context);
        if (device == null) {
            device = new Device(context);
            devices.put(context, device);
            deviceAdded.signal();
        }
        return device;
    }

    void forget(long id) {
        endpoints.remove(id);
    }

    private void deliverEvents() {
        PollSet sleep = new PollSet();
        ByteBuffer eventOut = NativeMemory.struct(AsyncEvent.SIZE);
        while (true) {
            List<Device> watched = List.copyOf(devices.values());
            sleep.clear();
            watched.forEach(device -> sleep.add(device.asyncFd));
            sleep.add(channelFd);
            sleep.add(deviceAdded.fd());
            sleep.await(-1);
            deviceAdded.clear();
            for (int i = 0; i < watched.size(); i++) {
                if (sleep.isReady(i)) {
                    Device device = watched.get(i);
                    guard(() -> deliverAsyncEvent(device, eventOut));
                }
            }
            while (LibRdmacm.CALLS.rdma_get_cm_event(channel, eventOut) == 0) {
                guard(() -> deliverCmEvent(eventOut.getLong(0)));
            }
        }
    }

    /** Without this thread, no connection of the process would be made, or hear of its end. */
    private static void guard(Runnable delivery) {
        try {
            delivery.run();
        } catch (RuntimeException | Error e) {
            LOG.error("An RDMA event could not be delivered", e);
        }
    }

    private void deliverCmEvent(long pointer) {
        CmEvent event = CmEvent.copyOf(pointer);
        // Looked up before the acknowledgement, after which the id may be destroyed and its address reused.
        NativeEndpoint endpoint = endpoints.get(event.id());
        Acceptor acceptor = acceptors.get(event.listenerId());
        LibRdmacm.CALLS.rdma_ack_cm_event(pointer);
        if (event.type() != Event.CONNECT_REQUEST) {
            if (endpoint != null) {
                endpoint.onEvent(event);
            }
        } else if (acceptor == null) {
            LibRdmacm.CALLS.rdma_destroy_id(event.id());
        } else {
            NativeEndpoint accepted = new NativeEndpoint(this, event.id(), event);
            endpoints.put(event.id(), accepted);
            acceptor.onConnectRequest(accepted, event.data());
        }
    }

    private void deliverAsyncEvent(Device device, ByteBuffer event) {
        long address = NativeMemory.addressOf(event);
        if (LibIbverbs.CALLS.ibv_get_async_event(device.context, address) != 0) {
            if (Libc.errno() != Errno.EAGAIN) {
                // A removed device's descriptor stays readable for ever.
                devices.remove(device.context);
            }
            return;
        }
        int type = event.getInt(AsyncEvent.TYPE);
        switch (type) {
            case AsyncEvent.PORT_ERROR -> LOG.warn("A port of {} went down", device.name);
            case AsyncEvent.PORT_ACTIVE -> LOG.info("A port of {} came up", device.name);
            case AsyncEvent.CQ_ERROR,
                    AsyncEvent.QP_FATAL,
                    AsyncEvent.QP_REQUEST_ERROR,
                    AsyncEvent.QP_ACCESS_ERROR,
                    AsyncEvent.COMMUNICATION_ESTABLISHED,
                    AsyncEvent.DEVICE_FATAL -> {
                long element = event.getLong(AsyncEvent.ELEMENT);
                endpoints.values().forEach(endpoint -> endpoint.onAsyncEvent(device, type, element));
            }
            default -> LOG.debug("{} reported: {}", device.name, LibIbverbs.CALLS.ibv_event_type_str(type));
        }
        LibIbverbs.CALLS.ibv_ack_async_event(address);
    }

    private final class NativeListener implements Listener {
        private final long id;
        private final AtomicBoolean closed = new AtomicBoolean();

        NativeListener(long id) {
            this.id = id;
        }

        @Override
        public InetSocketAddress address() {
            return SocketAddresses.fromNative(id + CmId.LOCAL_ADDRESS);
        }

        @Override
        public void close() {
            if (closed.compareAndSet(false, true)) {
                acceptors.remove(id);
                LibRdmacm.CALLS.rdma_destroy_id(id);
            }
        }
    }
}
