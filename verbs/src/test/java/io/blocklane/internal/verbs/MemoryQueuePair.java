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
 *
 * <p>As iWARP it does what siw does. A SEND or a WRITE completes at once, whether or not the peer is there, and a READ
 * gets its data only some polls later. Like some cards, it also sends nothing before the connecting side has.
 */
final class MemoryQueuePair implements QueuePair {
    private static final AtomicInteger NEXT_KEY = new AtomicInteger(1);

    private static final int POLLS_PER_READ = 3;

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
    private final boolean iwarp;
    private final SendProgress progress;
    private final Request[] sends;
    /** An NVMe admin queue stays below this, and needs all of its data. */
    private static final int BUSY_REQUESTS = 1000;

    private final Request[] receives;
    private final AtomicBoolean armed = new AtomicBoolean();
    /** Held while this end copies, so that nothing is copied once either end is destroyed. */
    private final Object copying = new Object();

    private volatile Region[] regions = {};
    private volatile MemoryQueuePair peer;
    private volatile String failure;
    private volatile boolean destroyed;
    private volatile boolean withholdsReads;
    private boolean accepting;
    /** How many requests the device has started. On iWARP the READs among them may be unfinished. */
    private long executed;

    private long reported;
    private long readsScanned;
    private int polls;
    private long receivesQueued;
    private volatile long receivesPosted;
    private volatile long receivesFilled;
    private long receivesPolled;

    MemoryQueuePair(int sendDepth, int receiveDepth, boolean iwarp) {
        this.iwarp = iwarp;
        progress = new SendProgress(sendDepth, iwarp);
        sends = Stream.generate(Request::new).limit(sendDepth).toArray(Request[]::new);
        receives = Stream.generate(Request::new).limit(receiveDepth).toArray(Request[]::new);
        try {
            event = new EventFd();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void join(MemoryQueuePair accepting, MemoryQueuePair connecting) {
        accepting.accepting = true;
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
        return progress.room();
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

    @Override
    public void probe(MemoryRegion region) {
        queue(iwarp ? Opcode.READ : Opcode.WRITE, region, 0, 0, 0, 0);
    }

    private void queue(Opcode opcode, MemoryRegion region, int offset, int length, long remoteAddress, int remoteKey) {
        Request request = entry(sends, progress.add(opcode == Opcode.READ) - 1).describe(region, offset, length);
        request.opcode = opcode;
        request.remoteAddress = remoteAddress;
        request.remoteKey = remoteKey;
    }

    @Override
    public long queued() {
        return progress.queued();
    }

    @Override
    public long completed() {
        return progress.completed();
    }

    @Override
    public long delivered() {
        return progress.delivered();
    }

    @Override
    public boolean awaitsFirstMessage() {
        return iwarp && accepting && receivesFilled == 0;
    }

    @Override
    public void post() {
        receivesPosted = receivesQueued;
        if (executed == queued() || awaitsFirstMessage()) {
            return;
        }
        synchronized (copying) {
            while (executed < queued() && failure == null) {
                Request request = entry(sends, executed);
                boolean leftToTcp = iwarp && (request.opcode == Opcode.READ || peer.destroyed);
                String fault = leftToTcp ? null : execute(request);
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

    /** Reports what has completed, and returns whether there was anything, or soon will be. */
    private boolean reportSends() {
        boolean any = reported < executed;
        for (; reported < executed; reported++) {
            if (!iwarp || entry(sends, reported).opcode != Opcode.READ) {
                progress.onCompletion(reported + 1);
            }
        }
        return (iwarp && advanceOldestRead()) || any;
    }

    private boolean advanceOldestRead() {
        while (readsScanned < executed && entry(sends, readsScanned).opcode != Opcode.READ) {
            readsScanned++;
        }
        if (readsScanned == executed || peer.destroyed || peer.withholdsReads || failure != null) {
            return false;
        }
        if (++polls % POLLS_PER_READ == 0) {
            String fault;
            synchronized (copying) {
                fault = execute(entry(sends, readsScanned));
            }
            if (fault == null) {
                progress.onCompletion(++readsScanned);
            } else {
                failure = fault;
            }
        }
        return true;
    }

    void withholdReads(boolean withhold) {
        withholdsReads = withhold;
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
            int length = executed < BUSY_REQUESTS ? request.length : Math.min(request.length, MemoryFabric.copiedBytes);
            if (write) {
                remote.memory().put((int) at, local, request.offset, length);
            } else {
                local.put(request.offset, remote.memory(), (int) at, length);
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
        int count = reportSends() ? 1 : 0;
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
