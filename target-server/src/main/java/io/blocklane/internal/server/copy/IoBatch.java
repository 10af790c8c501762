package io.blocklane.internal.server.copy;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs several requests at once, on parts of one buffer, and waits for all of them. One thread uses a batch. */
public final class IoBatch {
    private final BufferSlice memory;
    private final List<VolumeIo> requests = new ArrayList<>();
    private final AtomicInteger unanswered = new AtomicInteger();
    private volatile CompletableFuture<Boolean> answered = new CompletableFuture<>();
    private int added;

    public IoBatch(int bytes) {
        memory = BufferSlice.allocateAligned(bytes);
    }

    public BufferSlice memory() {
        return memory;
    }

    /** Adds a request whose data is at {@code at} in the batch's memory. */
    public void add(Volume volume, VolumeIo.Op op, long offset, int length, int at, boolean durable) {
        if (added == requests.size()) {
            requests.add(new VolumeIo(new BufferSlice(memory.buffer()), this::countAnswer));
        }
        VolumeIo io = requests.get(added);
        io.data().moveTo(at, op == VolumeIo.Op.DISCARD ? 0 : length);
        io.prepare(volume, op, offset, length, durable);
        added++;
    }

    /** Runs the requests that have been added, and returns them. They are valid until the next {@link #add}. */
    public List<VolumeIo> run() {
        List<VolumeIo> running = List.copyOf(requests.subList(0, added));
        added = 0;
        if (!running.isEmpty()) {
            answered = new CompletableFuture<>();
            unanswered.set(running.size());
            running.forEach(io -> io.volume().submit(io));
            running.get(0).volume().await(answered);
        }
        return running;
    }

    private void countAnswer() {
        if (unanswered.decrementAndGet() == 0) {
            answered.complete(true);
        }
    }

    public void runOrThrow() throws IOException {
        for (VolumeIo io : run()) {
            BlockingIo.requireSuccess(io);
        }
    }
}
