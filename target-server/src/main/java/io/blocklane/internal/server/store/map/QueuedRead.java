package io.blocklane.internal.server.store.map;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Serves a read on a poller thread, through that thread's {@link DiskQueue}. All of the read's runs go to the device at
 * once, and their data lands in the request's own buffer. No other thread takes part, unless something is amiss: then
 * the whole read is repeated by a {@link BlockReader} on a thread that may wait, which also reports any damage.
 */
public final class QueuedRead implements DiskQueue.Completion {
    private final VolumeIo io;
    private @Nullable BlockSources sources;
    private @Nullable BlockRead read;
    private Consumer<VolumeIo> fallback = unused -> {};
    private int transfers;
    private boolean failed;

    private QueuedRead(VolumeIo io) {
        this.io = io;
    }

    /** Starts the read, or passes it to {@code fallback}. */
    public static void start(VolumeIo io, BlockSources sources, Consumer<VolumeIo> fallback) {
        if (io.isAligned() && sources.slots().canQueue()) {
            io.state(QueuedRead.class, QueuedRead::new).start(sources, fallback);
        } else {
            fallback.accept(io);
        }
    }

    @SuppressWarnings("ReferenceEquality") // each store has one instance
    private void start(BlockSources store, Consumer<VolumeIo> blocking) {
        if (read == null || sources != store) {
            sources = store;
            read = new BlockRead(store, io.data());
            fallback = blocking;
        }
        // This one count stands for the loop below, so that the read cannot finish before all runs are queued.
        transfers = 1;
        failed = false;
        boolean started = lookUp(read);
        for (int i = 0, run; started && i < read.missing(); i += run) {
            run = read.runLength(i);
            transfers++;
            store.slots().queueRead(read.slot(i), run, io.data(), read.offset(i), this);
        }
        transferred(started);
    }

    private boolean lookUp(BlockRead blocks) {
        try {
            return blocks.start(volume(), Block.containing(io.offset()), io.length() / Block.SIZE, 0, false);
        } catch (IOException | RuntimeException | Error e) {
            return false;
        }
    }

    @Override
    public void transferred(boolean succeeded) {
        failed |= !succeeded;
        if (--transfers > 0) {
            return;
        }
        if (!failed && isIntact(requireNonNull(read))) {
            io.complete(VolumeIo.Status.OK);
        } else {
            fallback.accept(io);
        }
    }

    private boolean isIntact(BlockRead blocks) {
        try {
            // Any failure is met again, and reported, by the blocking read.
            // Check for deletion last: a deleted volume's slots may already have been reused.
            return blocks.verify(false) && blocks.missing() == 0 && !volume().isDeleted();
        } catch (IOException | RuntimeException | Error e) {
            return false;
        }
    }

    private StoredVolume volume() {
        return (StoredVolume) io.volume();
    }
}
