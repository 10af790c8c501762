package io.blocklane.internal.verbs;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A fabric inside one process, for fast tests and fault injection. It proves nothing about interoperability. */
public final class MemoryFabric implements Fabric {
    private final Map<InetSocketAddress, Acceptor> acceptors = new ConcurrentHashMap<>();
    private final Set<MemoryEndpoint> open = ConcurrentHashMap.newKeySet();
    private final Set<Integer> cutPorts = ConcurrentHashMap.newKeySet();
    private final AtomicInteger nextPort = new AtomicInteger(40_000);

    @Override
    public Listener listen(InetSocketAddress wanted, Acceptor acceptor) throws RdmaException {
        if (!wanted.getAddress().isLoopbackAddress()) {
            throw new RdmaException.Unavailable(
                    "no RDMA device has the address " + wanted.getAddress().getHostAddress());
        }
        InetSocketAddress address = wanted.getPort() == 0 ? freshAddress(wanted) : wanted;
        if (acceptors.putIfAbsent(address, acceptor) != null) {
            throw new RdmaException("RDMA port " + Addresses.format(address) + " is in use");
        }
        return new Listener() {
            @Override
            public InetSocketAddress address() {
                return address;
            }

            @Override
            public void close() {
                acceptors.remove(address);
            }
        };
    }

    @Override
    public Endpoint resolve(InetSocketAddress peer, int typeOfService, Duration timeout) {
        return new MemoryEndpoint(freshAddress(peer), peer);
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
            queuePair = new MemoryQueuePair(sendDepth, receiveDepth);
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
            Acceptor acceptor = acceptors.get(peer);
            if (acceptor == null || cutPorts.contains(peer.getPort())) {
                throw new RdmaException("cannot connect to " + Addresses.format(peer) + ": nothing listens there");
            }
            MemoryEndpoint accepting = new MemoryEndpoint(/* local= */ peer, /* peer= */ local);
            accepting.other = this;
            other = accepting;
            acceptor.onConnectRequest(accepting, privateData);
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
