package io.blocklane.internal.verbs.rdmacore;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.rdmacore.Abi.AsyncEvent;
import io.blocklane.internal.verbs.rdmacore.Abi.CmId;
import io.blocklane.internal.verbs.rdmacore.Abi.ConnParam;
import io.blocklane.internal.verbs.rdmacore.Abi.Event;
import java.lang.ref.Reference;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One {@code rdma_cm_id}. */
final class NativeEndpoint implements Endpoint {
    private static final int WANTED_READS = 16;
    private static final byte TRANSPORT_RETRIES = 7;
    /** The peer's sends retry without limit while no receive is posted. Higher layers time out a stall. */
    private static final byte RNR_RETRIES = 7;

    private static final Ending DEVICE_REMOVED = new Ending("the RDMA device was removed", false);

    private final RdmaCore fabric;
    private final long id;
    private final @Nullable CmEvent request;
    private final BlockingQueue<CmEvent> progress = new LinkedBlockingQueue<>();
    private final CompletableFuture<Ending> ended = new CompletableFuture<>();
    private volatile @Nullable NativeQueuePair queuePair;
    private boolean closed;

    /** @param request the peer's request, on the accepting side */
    NativeEndpoint(RdmaCore fabric, long id, @Nullable CmEvent request) {
        this.fabric = fabric;
        this.id = id;
        this.request = request;
    }

    void resolve(InetSocketAddress peer, int typeOfService, Duration timeout) throws RdmaException {
        // If the option is not set, the port's default type of service applies, as the administrator set it.
        if (typeOfService != 0) {
            Check.call(
                    LibRdmacm.CALLS.rdma_set_option(
                            id,
                            CmId.OPTION_LEVEL,
                            CmId.OPTION_TYPE_OF_SERVICE,
                            direct(new byte[] {(byte) typeOfService}),
                            1),
                    "set the type of service");
        }
        int millis = (int) timeout.toMillis();
        String what = "reach " + Addresses.format(peer) + " through an RDMA device";
        Check.call(LibRdmacm.CALLS.rdma_resolve_addr(id, 0, SocketAddresses.toNative(peer), millis), what);
        expect(Event.ADDRESS_RESOLVED, timeout, what);
        Check.call(LibRdmacm.CALLS.rdma_resolve_route(id, millis), what);
        expect(Event.ROUTE_RESOLVED, timeout, what);
    }

    @Override
    public InetSocketAddress localAddress() {
        return SocketAddresses.fromNative(id + CmId.LOCAL_ADDRESS);
    }

    @Override
    public InetSocketAddress peerAddress() {
        return SocketAddresses.fromNative(id + CmId.PEER_ADDRESS);
    }

    @Override
    public QueuePair createQueuePair(int sendDepth, int receiveDepth) throws RdmaException {
        NativeQueuePair created =
                new NativeQueuePair(id, device(), request != null, sendDepth, receiveDepth, this::onDisconnected);
        queuePair = created;
        return created;
    }

    @Override
    public CompletableFuture<Ending> ended() {
        return ended;
    }

    @Override
    public void accept(byte[] privateData) throws RdmaException {
        CmEvent offer = requireNonNull(request);
        if (offer.initiatorReads() == 0) {
            throw new RdmaException("the peer allows no RDMA READ (its responder_resources is 0)");
        }
        ByteBuffer data = direct(privateData);
        ByteBuffer parameters = parameters(data, offer.responderReads(), offer.initiatorReads());
        try {
            Check.call(LibRdmacm.CALLS.rdma_accept(id, parameters), "accept the connection");
        } finally {
            Reference.reachabilityFence(data);
        }
    }

    @Override
    public void reject(byte[] privateData) {
        LibRdmacm.CALLS.rdma_reject(id, direct(privateData), (byte) privateData.length);
    }

    @Override
    public byte[] connect(byte[] privateData, Duration timeout) throws RdmaException {
        String what = "connect to " + Addresses.format(peerAddress());
        ByteBuffer data = direct(privateData);
        try {
            Check.call(LibRdmacm.CALLS.rdma_connect(id, parameters(data, WANTED_READS, WANTED_READS)), what);
        } finally {
            Reference.reachabilityFence(data);
        }
        return expect(Event.ESTABLISHED, timeout, what).data();
    }

    private static ByteBuffer direct(byte[] bytes) {
        return NativeMemory.struct(bytes.length).put(0, bytes);
    }

    private ByteBuffer parameters(ByteBuffer data, int responderReads, int initiatorReads) throws RdmaException {
        Device device = device();
        return NativeMemory.struct(ConnParam.SIZE)
                .putLong(ConnParam.DATA, NativeMemory.addressOf(data))
                .put(ConnParam.DATA_LENGTH, (byte) data.capacity())
                .put(ConnParam.RESPONDER_RESOURCES, (byte) Math.min(responderReads, device.maxResponderReads))
                .put(ConnParam.INITIATOR_DEPTH, (byte) Math.min(initiatorReads, device.maxInitiatorReads))
                .put(ConnParam.RETRY_COUNT, TRANSPORT_RETRIES)
                .put(ConnParam.RNR_RETRY_COUNT, RNR_RETRIES);
    }

    private Device device() throws RdmaException {
        return fabric.deviceOf(id);
    }

    private CmEvent expect(int type, Duration timeout, String what) throws RdmaException {
        CmEvent event;
        try {
            event = progress.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new RdmaException("interrupted while trying to " + what);
        }
        if (event == null) {
            throw new RdmaException("cannot " + what + ": no answer within " + timeout.toSeconds() + " s");
        }
        if (event.type() == Event.REJECTED) {
            throw Rejections.explain(what, event.status(), event.data());
        }
        if (event.type() != type) {
            throw new RdmaException("cannot " + what + ": " + event.describe());
        }
        return event;
    }

    void onEvent(CmEvent event) {
        switch (event.type()) {
            case Event.ADDRESS_CHANGE, Event.TIMEWAIT_EXIT -> {
                return;
            }
            case Event.ADDRESS_RESOLVED, Event.ROUTE_RESOLVED, Event.ESTABLISHED -> {}
            case Event.DISCONNECTED -> onDisconnected();
            case Event.DEVICE_REMOVAL -> ended.complete(DEVICE_REMOVED);
            default -> ended.complete(new Ending("the connection failed: " + event.describe(), false));
        }
        progress.add(event);
    }

    void onDeviceRemoved(Device device) {
        NativeQueuePair ours = queuePair;
        if (ours != null && ours.isOn(device)) {
            ended.complete(DEVICE_REMOVED);
        }
    }

    /** Called before the event is acknowledged, so the event's queue pair, and hence this id, still exist. */
    void onAsyncEvent(Device source, int type, long element) {
        NativeQueuePair ours = queuePair;
        if (ours == null) {
            return;
        }
        boolean concernsUs =
                switch (type) {
                    case AsyncEvent.DEVICE_FATAL -> ours.isOn(source);
                    case AsyncEvent.CQ_ERROR -> element == ours.completions.pointer;
                    default -> element == ours.pointer;
                };
        if (concernsUs && type == AsyncEvent.COMMUNICATION_ESTABLISHED) {
            // Data arrived before the last handshake message, which may have been lost and may never arrive.
            LibRdmacm.CALLS.rdma_notify(id, type);
        } else if (concernsUs) {
            ended.complete(new Ending(source.name + " reported: " + LibIbverbs.CALLS.ibv_event_type_str(type), false));
        }
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        fabric.destroy(id, () -> {
            NativeQueuePair ours = queuePair;
            if (ours != null) {
                LibRdmacm.CALLS.rdma_disconnect(id);
                ours.destroy();
            }
        });
    }

    private void onDisconnected() {
        ended.complete(new Ending("the peer disconnected", true));
    }
}
