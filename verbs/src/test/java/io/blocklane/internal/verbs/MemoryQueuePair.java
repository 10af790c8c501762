package io.blocklane.internal.verbs;

import io.blocklane.internal.os.EventFd;
import io.blocklane.internal.os.NativeMemory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A queue pair that copies between buffers when work is posted. It is as strict as the strictest fabric: keys, bounds
 * and access rights are checked, and, as on iWARP, a send that finds no receive ends the connection. It
 * allocates nothing for a request, so that it can stand in for a card when the target's own cost is measured.
 */
final class MemoryQueuePair implements QueuePair {
    private static final AtomicInteger NEXT_KEY = new AtomicInteger(1);

    private enum Opcode {
        SEND,
        WRITE,
        READ
    }

    /** An entry of either queue. */
    private static final class Request {
        Opcode opcode;
        int id;
        Region region;
        int offset;
        int length;
        long remoteAddress;
        int remoteKey;

        Request describe(MemoryRegion memory, int at, int bytes) {
            region = (Region) memory;
            offset = at;
            length = bytes;
            return this;
        }
    }

    private final EventFd event;
    private final Request[] sends;
    private final Request[] receives;
    private final AtomicBoolean armed = new AtomicBoolean();
    /** Held while this end copies, so that nothing is copied once either end is destroyed. */
    private final Object copying = new Object();

    private volatile Region[] regions = {};
    private volatile MemoryQueuePair peer;
    private volatile String failure;
    private volatile boolean destroyed;
    private long queued;
    private long executed;
    private long completed;
    private long receivesQueued;
    private volatile long receivesPosted;
    private volatile long receivesFilled;
    private long receivesPolled;

    MemoryQueuePair(int sendDepth, int receiveDepth) {
        sends = Stream.generate(Request::new).limit(sendDepth).toArray(Request[]::new);
        receives = Stream.generate(Request::new).limit(receiveDepth).toArray(Request[]::new);
        try {
            event = new EventFd();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void join(MemoryQueuePair accepting, MemoryQueuePair connecting) {

        accepting.peer = connecting;
        connecting.peer = accepting;
    }

    @Override
    public MemoryRegion register(ByteBuffer memory, MemoryRegion.Access access) {
        Region region = new Region(memory, NativeMemory.addressOf(memory), NEXT_KEY.getAndIncrement(), access, this);
        changeRegions(all -> Stream.concat(all, Stream.of(region)));
        return region;
    }

    private synchronized void changeRegions(UnaryOperator<Stream<Region>> change) {
        regions = change.apply(Stream.of(regions)).toArray(Region[]::new);
    }

    private Region regionOf(int key) {
        for (Region region : regions) {
            if (region.remoteKey() == key) {
                return region;
            }
        }
        return null;
    }

    private static Request entry(Request[] queue, long number) {
        return queue[(int) (number % queue.length)];
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new AssertionError(otherwise);
        }
    }

    @Override
    public void receive(int id, MemoryRegion region, int offset, int length) {
        require(receivesQueued - receivesPolled < receives.length, "the receive queue is full");
        entry(receives, receivesQueued++).describe(region, offset, length).id = id;
    }

    @Override
    public int sendRoom() {
        return sends.length - (int) (queued - completed);
    }

    @Override
    public void send(MemoryRegion region, int offset, int length) {
        queue(Opcode.SEND, region, offset, length, 0, 0);
    }

    @Override
    public void write(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        queue(Opcode.WRITE, region, offset, length, remoteAddress, remoteKey);
    }

    @Override
    public void read(MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        require(((Region) region).access() == MemoryRegion.Access.READ_SINK, "the region is no sink for reads");
        queue(Opcode.READ, region, offset, length, remoteAddress, remoteKey);
    }

    private void queue(Opcode opcode, MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        require(sendRoom() > 0, "the send queue is full");
        Request request = entry(sends, queued++).describe(region, offset, length);
        request.opcode = opcode;
        request.remoteAddress = remoteAddress;
        request.remoteKey = remoteKey;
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
        receivesPosted = receivesQueued;
        if (executed == queued) {
            return;
        }
        synchronized (copying) {
            while (executed < queued && failure == null) {
                String fault = execute(entry(sends, executed));
                if (fault == null) {
                    executed++;
                } else {
                    failure = fault;
                }
            }
        }
        raiseEvent();
        peer.raiseEvent();
    }

    /** Returns why the request failed, or null. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // only this end fills the peer's receives
    private String execute(Request request) {
        if (destroyed || peer.destroyed) {
            return "the peer stopped answering";
        }
        ByteBuffer local = request.region.memory();
        if (request.opcode == Opcode.SEND) {
            Request receive =
                    peer.receivesFilled < peer.receivesPosted ? entry(peer.receives, peer.receivesFilled) : null;
            if (receive == null || receive.length < request.length) {
                peer.failure = receive == null ? "no receive was posted" : "the peer sent a message longer than agreed";
                return "the peer could not receive";
            }
            receive.region.memory().put(receive.offset, local, request.offset, request.length);
            receive.length = request.length;
            peer.receivesFilled++;
        } else if (request.length > 0) {
            boolean write = request.opcode == Opcode.WRITE;
            Region remote = peer.regionOf(request.remoteKey);
            long at = remote == null ? -1 : request.remoteAddress - remote.address();
            if (at < 0
                    || at > remote.length() - request.length
                    || remote.access()
                            != (write ? MemoryRegion.Access.REMOTE_WRITE : MemoryRegion.Access.REMOTE_READ)) {
                return "the peer refused access to its memory (a bad rkey, address or length)";
            }
            if (write) {
                remote.memory().put((int) at, local, request.offset, request.length);
            } else {
                local.put(request.offset, remote.memory(), (int) at, request.length);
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
        for (long filled = receivesFilled; receivesPolled < filled; count++) {
            Request arrival = entry(receives, receivesPolled++);
            receiver.onReceive(arrival.id, arrival.length);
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
        synchronized (copying) {
            destroyed = true;
        }
        MemoryQueuePair other = peer == null ? this : peer;
        synchronized (other.copying) {
            regions = new Region[0];
        }
        event.close();
    }

    private record Region(ByteBuffer memory, long address, int localKey, Access access, MemoryQueuePair owner)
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
            owner.changeRegions(all -> all.filter(region -> region.localKey() != localKey));
        }
    }
}
