package io.blocklane.internal.verbs;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A fabric inside one process, for fast tests and fault injection. It proves nothing about interoperability. */
public final class MemoryFabric implements Fabric {
    static volatile int copiedBytes = Integer.MAX_VALUE;

    /**
     * Has each later RDMA READ and WRITE of a busy queue pair move only its first bytes. A benchmark thereby leaves out the
     * copy that a card would make, once its logins are over.
     */
    public static void copyAtMost(int bytes) {
        copiedBytes = bytes;
    }

    private final DeviceType type;
    private final Map<InetSocketAddress, MemoryListener> listeners = new ConcurrentHashMap<>();
    /** Besides loopback, which always has a device here. */
    private final Set<InetAddress> devices = ConcurrentHashMap.newKeySet();

    private final Set<MemoryEndpoint> open = ConcurrentHashMap.newKeySet();
    private final Set<Integer> cutPorts = ConcurrentHashMap.newKeySet();
    private final AtomicInteger nextPort = new AtomicInteger(40_000);

    private volatile InetAddress source;

    public MemoryFabric() {
        this(DeviceType.INFINIBAND);
    }

    public MemoryFabric(DeviceType type) {
        this.type = type;
    }

    /** Later connections come from this address, and not from the one that they go to. */
    public void connectFrom(InetAddress address) {
        source = address;
    }

    public void addDevice(InetAddress address) {
        devices.add(address);
    }

    public void removeDevice(InetAddress address) {
        devices.remove(address);
        orphanListeners(address);
    }

    /** The listeners at the address are told, and accept no more, as after a bond's failover. */
    public void orphanListeners(InetAddress address) {
        listeners.values().stream()
                .filter(listener -> listener.address().getAddress().equals(address))
                .forEach(listener -> listener.lost().complete("its RDMA device was removed"));
    }

    @Override
    public Optional<DeviceType> deviceAt(InetAddress address) {
        return Optional.of(type).filter(any -> address.isLoopbackAddress() || devices.contains(address));
    }

    @Override
    public synchronized Listener listen(InetSocketAddress wanted, Acceptor acceptor) throws RdmaException {
        if (deviceAt(wanted.getAddress()).isEmpty()) {
            throw new RdmaException.Unavailable(
                    "no RDMA device has the address " + wanted.getAddress().getHostAddress());
        }
        InetSocketAddress address = wanted.getPort() == 0 ? freshAddress(wanted) : wanted;
        if (listeners.keySet().stream().anyMatch(taken -> collide(taken, address))) {
            throw new RdmaException.InUse(address);
        }
        MemoryListener listener = new MemoryListener(address, acceptor, new CompletableFuture<>(), this);
        listeners.put(address, listener);
        return listener;
    }

    /** As in Linux, a loopback address takes its port on every device. Two may share one, as the nodes of a test's cluster do. */
    private static boolean collide(InetSocketAddress one, InetSocketAddress other) {
        return one.equals(other)
                || (one.getPort() == other.getPort()
                        && one.getAddress().isLoopbackAddress()
                                != other.getAddress().isLoopbackAddress());
    }

    private record MemoryListener(
            InetSocketAddress address, Acceptor acceptor, CompletableFuture<String> lost, MemoryFabric fabric)
            implements Listener {
        @Override
        public void close() {
            fabric.listeners.remove(address, this);
        }
    }

    @Override
    public Endpoint resolve(InetSocketAddress peer, int typeOfService, Duration timeout) {
        return new MemoryEndpoint(freshAddress(source == null ? peer : new InetSocketAddress(source, 0)), peer);
    }

    @Override
    public void requireLockable(long bytes) {}

    private InetSocketAddress freshAddress(InetSocketAddress sameHost) {
        return new InetSocketAddress(sameHost.getAddress(), nextPort.getAndIncrement());
    }

    /** Breaks the connections to a port, and refuses new ones until {@link #mend}. */
    public void cut(int port) {
        cutPorts.add(port);
        open.stream()
                .filter(endpoint -> endpoint.peer.getPort() == port)
                .forEach(endpoint -> endpoint.ended.complete(new Endpoint.Ending("the link is cut", false)));
    }

    public void mend(int port) {
        cutPorts.remove(port);
    }

    /** Endpoints that nobody has closed yet, on either side. */
    public int openEndpoints() {
        return open.size();
    }

    /** Makes an endpoint disappear without a word to its peer, as a power cut does. */
    public static void vanish(Endpoint endpoint) {
        ((MemoryEndpoint) endpoint).other = null;
        endpoint.close();
    }

    /** On iWARP, has the endpoint's device leave the peer's READs unanswered, while all else flows. */
    public static void withholdReads(Endpoint endpoint, boolean withhold) {
        ((MemoryEndpoint) endpoint).queuePair.withholdReads(withhold);
    }

    private final class MemoryEndpoint implements Endpoint {
        private final InetSocketAddress local;
        private final InetSocketAddress peer;
        private final CompletableFuture<Ending> ended = new CompletableFuture<>();
        private final CompletableFuture<byte[]> answer = new CompletableFuture<>();
        private volatile MemoryEndpoint other;
        private volatile MemoryQueuePair queuePair;

        MemoryEndpoint(InetSocketAddress local, InetSocketAddress peer) {
            this.local = local;
            this.peer = peer;
            open.add(this);
        }

        @Override
        public InetSocketAddress localAddress() {
            return local;
        }

        @Override
        public InetSocketAddress peerAddress() {
            return peer;
        }

        @Override
        public QueuePair createQueuePair(int sendDepth, int receiveDepth) {
            queuePair = new MemoryQueuePair(sendDepth, receiveDepth, type == DeviceType.IWARP);
            return queuePair;
        }

        @Override
        public CompletableFuture<Ending> ended() {
            return ended;
        }

        @Override
        public void accept(byte[] privateData) {
            MemoryQueuePair.join(queuePair, other.queuePair);
            other.answer.complete(privateData);
        }

        @Override
        public void reject(byte[] privateData) {
            other.answer.completeExceptionally(new RdmaException.Rejected(privateData));
        }

        @Override
        public byte[] connect(byte[] privateData, Duration timeout) throws RdmaException {
            MemoryListener listener = listeners.get(peer);
            if (listener == null || listener.lost().isDone() || cutPorts.contains(peer.getPort())) {
                throw new RdmaException("cannot connect to " + Addresses.format(peer) + ": nothing listens there");
            }
            MemoryEndpoint accepting = new MemoryEndpoint(/* local= */ peer, /* peer= */ local);
            accepting.other = this;
            other = accepting;
            listener.acceptor().onConnectRequest(accepting, privateData);
            try {
                return answer.orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                        .join();
            } catch (CompletionException e) {
                throw e.getCause() instanceof RdmaException refusal ? refusal : new RdmaException("no answer");
            }
        }

        @Override
        public void close() {
            if (queuePair != null) {
                queuePair.destroy();
            }
            if (open.remove(this) && other != null) {
                other.ended.complete(new Ending("the peer disconnected", true));
            }
        }
    }
}
