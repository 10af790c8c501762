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
import io.blocklane.internal.verbs.rdmacore.Abi.CmId;
import io.blocklane.internal.verbs.rdmacore.Abi.Event;
import io.blocklane.internal.verbs.rdmacore.Abi.EventChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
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
    /**
     * The interval of the check for removed devices. A process gets no removal event for a device on which it has no
     * listener or connection.
     */
    private static final int DEVICE_CHECK_MILLIS = 2000;

    private static @Nullable RdmaCore instance;

    private final long channel;
    private final int channelFd;
    private final EventFd devicesChanged;
    private final Devices devices;
    private final Map<Long, NativeEndpoint> endpoints = new ConcurrentHashMap<>();
    private final Map<Long, NativeListener> listeners = new ConcurrentHashMap<>();
    /** Unlike {@link #endpoints}, this counts an endpoint until its teardown is over. */
    private final AtomicInteger liveEndpoints = new AtomicInteger();

    private RdmaCore(long channel) throws IOException {
        this.channel = channel;
        channelFd = NativeMemory.view(channel, EventChannel.SIZE).getInt(EventChannel.FD);
        Libc.CALLS.fcntl(channelFd, Libc.F_SETFL, Libc.O_NONBLOCK);
        devicesChanged = new EventFd();
        devices = new Devices(devicesChanged::signal);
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
        throw new RdmaException.Unavailable("this machine has no RDMA device: load the card's driver and rdma_ucm");
    }

    @Override
    public Optional<DeviceType> deviceAt(InetAddress address) {
        try {
            long id = createId();
            try {
                return LibRdmacm.CALLS.rdma_bind_addr(id, SocketAddresses.toNative(new InetSocketAddress(address, 0)))
                                        != 0
                                || contextOf(id) == 0
                        ? Optional.empty()
                        : Optional.of(deviceOf(id).iwarp ? DeviceType.IWARP : DeviceType.INFINIBAND);
            } finally {
                LibRdmacm.CALLS.rdma_destroy_id(id);
            }
        } catch (RdmaException e) {
            LOG.debug("Cannot tell which device has {}: {}", address, e.getMessage());
            return Optional.empty();
        }
    }

    @Override
    public Listener listen(InetSocketAddress address, Acceptor acceptor) throws RdmaException {
        long id = createId();
        NativeListener listener = new NativeListener(id, acceptor);
        listeners.put(id, listener);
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
            case Errno.EADDRINUSE -> new RdmaException.InUse(address);
            case Errno.ENODEV, Errno.EADDRNOTAVAIL ->
                new RdmaException.Unavailable(
                        "no RDMA device has the address " + host + ": listen on the address of an RDMA interface");
            default -> Check.failure("listen on " + Addresses.format(address), errno);
        };
    }

    @Override
    public Endpoint resolve(InetSocketAddress peer, int typeOfService, Duration timeout) throws RdmaException {
        NativeEndpoint endpoint = adopt(createId(), null);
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

    private static long contextOf(long id) {
        return NativeMemory.view(id, CmId.SIZE).getLong(CmId.VERBS);
    }

    Device deviceOf(long id) throws RdmaException {
        return devices.get(contextOf(id));
    }

    private NativeEndpoint adopt(long id, @Nullable CmEvent request) {
        NativeEndpoint endpoint = new NativeEndpoint(this, id, request);
        liveEndpoints.incrementAndGet();
        endpoints.put(id, endpoint);
        return endpoint;
    }

    /** Stops delivering an endpoint's events, runs {@code teardown}, and destroys the endpoint's id. */
    void destroy(long id, Runnable teardown) {
        endpoints.remove(id);
        teardown.run();
        LibRdmacm.CALLS.rdma_destroy_id(id);
        liveEndpoints.decrementAndGet();
    }

    private void deliverEvents() {
        PollSet sleep = new PollSet();
        ByteBuffer eventOut = NativeMemory.struct(Long.BYTES);
        Set<Device> mute = new HashSet<>();
        long lastCheck = System.nanoTime();
        while (true) {
            mute.retainAll(devices.all());
            List<Device> watched = devices.all().stream()
                    .filter(device -> !mute.contains(device))
                    .toList();
            sleep.clear();
            watched.forEach(device -> sleep.add(device.asyncFd));
            sleep.add(channelFd);
            sleep.add(devicesChanged.fd());
            sleep.await(DEVICE_CHECK_MILLIS);
            devicesChanged.clear();
            for (int i = 0; i < watched.size(); i++) {
                Device device = watched.get(i);
                if (sleep.isReady(i)) {
                    guard(() -> {
                        if (!devices.deliverAsyncEvent(device, this::onAsyncEvent)) {
                            mute.add(device);
                        }
                    });
                }
            }
            while (LibRdmacm.CALLS.rdma_get_cm_event(channel, eventOut) == 0) {
                guard(() -> deliverCmEvent(eventOut.getLong(0)));
            }
            if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastCheck) >= DEVICE_CHECK_MILLIS) {
                lastCheck = System.nanoTime();
                guard(() -> devices.closeRemoved(liveEndpoints.get() == 0, this::onDeviceRemoved));
            }
        }
    }

    /**
     * Keeps the event thread alive after a failure. Without that thread, no connection of the process could be
     * established or learn of its end.
     */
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
        NativeListener listener =
                listeners.get(event.type() == Event.CONNECT_REQUEST ? event.listenerId() : event.id());
        LibRdmacm.CALLS.rdma_ack_cm_event(pointer);
        if (event.type() == Event.CONNECT_REQUEST) {
            NativeEndpoint accepted = adopt(event.id(), event);
            if (listener == null) {
                accepted.close();
            } else {
                listener.acceptor.onConnectRequest(accepted, event.data());
            }
        } else if (endpoint != null) {
            endpoint.onEvent(event);
        } else if (listener != null && event.type() == Event.DEVICE_REMOVAL) {
            listener.lost.complete("its RDMA device was removed");
        } else if (listener != null && event.type() == Event.ADDRESS_CHANGE) {
            listener.lost.complete("its address moved to another RDMA port");
        }
    }

    private void onDeviceRemoved(Device device) {
        endpoints.values().forEach(endpoint -> endpoint.onDeviceRemoved(device));
    }

    private void onAsyncEvent(Device source, int type, long element) {
        endpoints.values().forEach(endpoint -> endpoint.onAsyncEvent(source, type, element));
    }

    private final class NativeListener implements Listener {
        private final long id;
        private final Acceptor acceptor;
        private final CompletableFuture<String> lost = new CompletableFuture<>();
        private final AtomicBoolean closed = new AtomicBoolean();

        NativeListener(long id, Acceptor acceptor) {
            this.id = id;
            this.acceptor = acceptor;
        }

        @Override
        public CompletableFuture<String> lost() {
            return lost;
        }

        @Override
        public InetSocketAddress address() {
            return SocketAddresses.fromNative(id + CmId.LOCAL_ADDRESS);
        }

        @Override
        public void close() {
            if (closed.compareAndSet(false, true)) {
                listeners.remove(id);
                LibRdmacm.CALLS.rdma_destroy_id(id);
            }
        }
    }
}
