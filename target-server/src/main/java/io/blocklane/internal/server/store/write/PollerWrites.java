package io.blocklane.internal.server.store.write;

import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.StallWatch;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.space.SlotSupply;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * The pollers' part of the write path. A poller checksums an aligned write while its data is in that core's cache,
 * takes slots from the {@link SlotSupply}, and has the device write from the connection's own buffer. The writer thread
 * then only commits the records. If a transfer fails, the writer has the change staged again, by a thread that may
 * wait.
 */
public final class PollerWrites {
    private final SlotDevice device;
    private final BlockMap map;
    private final SlotSupply supply;
    private final Stager stager;
    private final InlinePolicy inline;
    private final StallWatch watch;
    private final Consumer<PendingWrite> writer;

    public PollerWrites(
            SlotDevice device,
            BlockMap map,
            SlotSupply supply,
            Stager stager,
            InlinePolicy inline,
            StallWatch watch,
            Consumer<PendingWrite> writer) {
        this.device = device;
        this.map = map;
        this.supply = supply;
        this.stager = stager;
        this.inline = inline;
        this.watch = watch;
        this.writer = writer;
    }

    /**
     * Takes every request that is bound for the writer thread. It stages the request first if the calling thread can do
     * that, and otherwise passes it on at once.
     */
    public void stageOrPassOn(VolumeIo io) {
        PendingWrite write = PendingWrite.of(io);
        if (io.op() != VolumeIo.Op.WRITE
                || !io.isAligned()
                || io.length() == 0
                || !device.canQueue()
                || inline.wantsInline(write)) {
            writer.accept(write);
            return;
        }
        // Begin the watch before taking slots, so that a writer that is stopping waits for this write.
        write.ticket = watch.begin();
        write.queuedBy = this;
        // The count starts at 1, which finishQueuing takes away, so it cannot reach 0 before all transfers are queued.
        write.transfers = 1;
        boolean queued = false;
        try {
            // Checking the map cache here saves that work on the writer thread, which all pollers share.
            write.prefetchHandled = map.isReadyToChange(write.volume(), write.firstBlock(), write.blocks());
            queued = supply.tryTake(write.blocks(), write.slots)
                    && stager.stage(write, write.records, Stager.Mode.QUEUED) == VolumeIo.Status.OK;
        } catch (IOException | RuntimeException | Error e) {
            // The buffer may be in use by the device, so the request must not fail here.
            LoggerFactory.getLogger(PollerWrites.class).error("A write could not be queued", e);
        }
        write.finishQueuing(queued);
    }

    void handOver(PendingWrite write) {
        int ticket = write.ticket;
        writer.accept(write);
        watch.end(ticket);
    }
}
