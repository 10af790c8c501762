package io.blocklane.internal.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.EventFd;
import io.blocklane.internal.os.NativeMemory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A queue pair that copies between buffers when work is posted. It is as strict as the strictest fabric: keys, bounds
 * and access rights are checked, and, as on iWARP, a send that finds no receive ends the connection.
 */
final class MemoryQueuePair implements QueuePair {
    private static final AtomicInteger NEXT_KEY = new AtomicInteger(1);

    private enum Opcode {
        SEND,
        WRITE,
        READ
    }

    private record Request(Opcode opcode, Region region, int offset, int length, long remoteAddress, int remoteKey) {}

    private record Receive(int id, Region region, int offset, int length) {}

    private record Arrival(int id, int length) {}

    private final int sendDepth;
    private final int receiveDepth;
    private final EventFd event;
    private final Map<Integer, Region> regions = new ConcurrentHashMap<>();
    private final List<Request> unpostedSends = new ArrayList<>();
    private final List<Receive> unpostedReceives = new ArrayList<>();
    private final Queue<Receive> receives = new ConcurrentLinkedQueue<>();
    private final Queue<Arrival> arrivals = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean armed = new AtomicBoolean();
    private volatile MemoryQueuePair peer;
    private volatile String failure;
    /** Shared by both ends, so that nothing is copied once either is destroyed. */
    private volatile Object wire = new Object();

    private boolean destroyed;
    private long queued;
    private long executed;
    private long completed;

    MemoryQueuePair(int sendDepth, int receiveDepth) {
        this.sendDepth = sendDepth;
        this.receiveDepth = receiveDepth;
        try {
            event = new EventFd();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void join(MemoryQueuePair accepting, MemoryQueuePair connecting) {
        accepting.wire = connecting.wire;
        accepting.peer = connecting;
        connecting.peer = accepting;
    }

    @Override
    public MemoryRegion register(ByteBuffer memory, MemoryRegion.Access access) {
        Region region = new Region(memory, NativeMemory.addressOf(memory), NEXT_KEY.getAndIncrement(), access, regions);
        regions.put(region.localKey(), region);
        return region;
    }

    @Override
    public void receive(int id, MemoryRegion region, int offset, int length) {
        assertThat(receives.size() + unpostedReceives.size()).isLessThan(receiveDepth);
        unpostedReceives.add(new Receive(id, (Region) region, offset, length));
    }

    @Override
    public int sendRoom() {
        return sendDepth - (int) (queued - completed);
    }

    @Override
    public void send(MemoryRegion region, int offset, int length) {
        queue(new Request(Opcode.SEND, (Region) region, offset, length, 0, 0));
    }

    @Override
    public void write(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        queue(new Request(Opcode.WRITE, (Region) region, offset, length, remoteAddress, remoteKey));
    }

    @Override
    public void read(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        assertThat(((Region) region).access()).isEqualTo(MemoryRegion.Access.READ_SINK);
        queue(new Request(Opcode.READ, (Region) region, offset, length, remoteAddress, remoteKey));
    }

    private void queue(Request request) {
        assertThat(sendRoom()).isPositive();
        queued++;
        unpostedSends.add(request);
    }

    @Override
    public long queued() {
        return queued;
    }

    @Override
    public long completed() {
        return completed;
    }

    @Override
    public boolean maySend() {
        return true;
    }

    @Override
    public void post() {
        receives.addAll(unpostedReceives);
        unpostedReceives.clear();
        if (unpostedSends.isEmpty()) {
            return;
        }
        Object lock = wire;
        synchronized (lock) {
            for (Request request : unpostedSends) {
                if (failure == null) {
                    failure = execute(request);
                    executed += failure == null ? 1 : 0;
                }
            }
        }
        unpostedSends.clear();
        raiseEvent();
        peer.raiseEvent();
    }

    /** Returns why the request failed, or null. */
    private String execute(Request request) {
        if (peer.destroyed) {
            return "the peer stopped answering";
        }
        ByteBuffer local = request.region().memory();
        if (request.opcode() == Opcode.SEND) {
            Receive receive = peer.receives.poll();
            if (receive == null || receive.length() < request.length()) {
                peer.failure = receive == null ? "no receive was posted" : "the peer sent a message longer than agreed";
                return "the peer could not receive";
            }
            receive.region().memory().put(receive.offset(), local, request.offset(), request.length());
            peer.arrivals.add(new Arrival(receive.id(), request.length()));
        } else if (request.length() > 0) {
            boolean write = request.opcode() == Opcode.WRITE;
            Region remote = peer.regions.get(request.remoteKey());
            long at = remote == null ? -1 : request.remoteAddress() - remote.address();
            if (at < 0
                    || at > remote.length() - request.length()
                    || remote.access()
                            != (write ? MemoryRegion.Access.REMOTE_WRITE : MemoryRegion.Access.REMOTE_READ)) {
                return "the peer refused access to its memory (a bad rkey, address or length)";
            }
            if (write) {
                remote.memory().put((int) at, local, request.offset(), request.length());
            } else {
                local.put(request.offset(), remote.memory(), (int) at, request.length());
            }
        }
        return null;
    }

    private void raiseEvent() {
        if (armed.getAndSet(false)) {
            event.signal();
        }
    }

    @Override
    public int poll(Receiver receiver) throws IOException {
        int count = completed == executed ? 0 : 1;
        completed = executed;
        String failed = failure;
        for (Arrival arrival = arrivals.poll(); arrival != null; arrival = arrivals.poll()) {
            receiver.onReceive(arrival.id(), arrival.length());
            count++;
        }
        if (failed != null) {
            throw new RdmaException(failed);
        }
        return count;
    }

    @Override
    public int eventFd() {
        return event.fd();
    }

    @Override
    public void arm() {
        armed.set(true);
    }

    @Override
    public void consumeEvent() {
        event.clear();
    }

    @Override
    public String describeRoute() {
        return "in memory";
    }

    void destroy() {
        Object lock = wire;
        synchronized (lock) {
            destroyed = true;
        }
        event.close();
    }

    private record Region(ByteBuffer memory, long address, int localKey, Access access, Map<Integer, Region> owner)
            implements MemoryRegion {
        @Override
        public int length() {
            return memory.capacity();
        }

        @Override
        public int remoteKey() {
            return localKey;
        }

        @Override
        public void close() {
            owner.remove(localKey);
        }
    }
}
