package io.blocklane.internal.server.store.write;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.WriteBehind;
import io.blocklane.internal.server.store.journal.ChangeRecords;
import io.blocklane.internal.server.store.journal.JournalRecord;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Stages a change: puts its payload into the slots that have been taken for it, and builds its journal records. Blocks
 * of zeros become holes, and a write to part of a block becomes a read-modify-write of the whole block. Safe for any
 * thread. Staging may be repeated, because nothing refers to the slots yet.
 */
public final class Stager {
    /** How the calling thread may use the device. */
    enum Mode {
        /** A poller queues the payload of an aligned write. {@link PendingWrite#transferred} hears of each transfer. */
        QUEUED,
        /** The writer thread writes to the page cache, and reads only from memory. */
        CACHED,
        /** As {@link #CACHED}, but the records carry the payload. With direct I/O, the slots are written later. */
        INLINE,
        BLOCKING
    }

    private static final ThreadLocal<BufferSlice> MERGED =
            ThreadLocal.withInitial(() -> BufferSlice.allocateAligned(Block.SIZE));

    private final SlotDevice device;
    private final WriteBehind writeBehind;
    private final BlockReader reader;

    public Stager(SlotDevice device, WriteBehind writeBehind, BlockReader reader) {
        this.device = device;
        this.writeBehind = writeBehind;
        this.reader = reader;
    }

    /**
     * Returns null if old content has to be read from the disk, which only {@link Mode#BLOCKING} allows. The caller
     * then stages the change again in that mode.
     */
    VolumeIo.@Nullable Status stage(PendingWrite write, ChangeRecords records, Mode mode) throws IOException {
        VolumeIo io = write.io;
        records.clear();
        write.slots.rewind();
        // The part of the last block beyond the volume's end is always zeros. So a change that reaches the end need not
        // read that block: a discard is rounded up to cover it, and a write is padded with zeros.
        boolean reachesEnd = io.offset() + io.length() == write.volume().spec().size();
        int discardRounding = write.isDiscard() && reachesEnd ? Block.SIZE - 1 : 0;
        for (int done = 0; done < io.length(); ) {
            long block = Block.containing(io.offset() + done);
            int skip = Block.offsetIn(io.offset() + done);
            int whole =
                    skip == 0 && !io.isReadModifyWriteOp() ? (io.length() - done + discardRounding) / Block.SIZE : 0;
            if (whole == 0) {
                BufferSlice merged = MERGED.get();
                int count = Math.min(io.length() - done, Block.SIZE - skip);
                if (io.op() == VolumeIo.Op.WRITE && skip == 0 && reachesEnd) {
                    merged.zero(0, Block.SIZE);
                } else {
                    VolumeIo.Status readStatus = readOld(write.volume(), block, merged, mode);
                    if (readStatus != VolumeIo.Status.OK) {
                        return readStatus;
                    }
                }
                if (!io.mergeInto(merged, skip, done, count)) {
                    return VolumeIo.Status.MISCOMPARE;
                }
                stageBlocks(write, records, mode, block, 1, merged, 0);
                done += count;
            } else {
                if (write.isDiscard()) {
                    records.addHole(write.volume().spec().id(), block, whole);
                } else {
                    stageBlocks(write, records, mode, block, whole, io.data(), done);
                }
                done += whole * Block.SIZE;
            }
        }
        return VolumeIo.Status.OK;
    }

    private VolumeIo.@Nullable Status readOld(StoredVolume volume, long block, BufferSlice into, Mode mode) {
        if (mode == Mode.BLOCKING) {
            return reader.read(volume, block * Block.SIZE, Block.SIZE, into);
        }
        return reader.tryRead(volume, block * Block.SIZE, Block.SIZE, into) ? VolumeIo.Status.OK : null;
    }

    private void stageBlocks(
            PendingWrite write, ChangeRecords records, Mode mode, long block, int count, BufferSlice data, int at)
            throws IOException {
        long volume = write.volume().spec().id();
        JournalRecord.Kind kind = mode == Mode.INLINE ? JournalRecord.Kind.INLINE : JournalRecord.Kind.STORED;
        for (int done = 0; done < count; ) {
            boolean zero = data.isZero(at + done * Block.SIZE, Block.SIZE);
            int end = done + 1;
            while (end < count && data.isZero(at + end * Block.SIZE, Block.SIZE) == zero) {
                end++;
            }
            if (zero) {
                records.addHole(volume, block + done, end - done);
                done = end;
            }
            while (done < end) {
                long slot = write.slots.nextSlot();
                int run = write.slots.use(end - done);
                int payloadAt = at + done * Block.SIZE;
                records.addBlocks(kind, volume, block + done, slot, run, data, payloadAt);
                if (mode == Mode.QUEUED) {
                    write.transfers++;
                    device.queueWrite(slot, run, data, payloadAt, write);
                } else if (mode != Mode.INLINE || !writeBehind.isUsed()) {
                    device.write(slot, run, data, payloadAt);
                }
                done += run;
            }
        }
    }
}
