package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Copy;
import io.blocklane.internal.proto.scsi.Copy.Parameters;
import io.blocklane.internal.proto.scsi.Copy.Status;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.scsi.command.CopyPlan.Extent;
import io.blocklane.internal.server.scsi.core.Busy;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CopyDevice;
import io.blocklane.internal.server.scsi.core.CopyProgress;
import io.blocklane.internal.server.scsi.core.LunPath;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.scsi.core.TaskAborted;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import java.nio.ByteBuffer;

/** EXTENDED COPY between the volumes of this server, and RECEIVE COPY RESULTS. */
final class CopyCommands {
    private static final int MAX_CONCURRENT = 255;

    private CopyCommands() {}

    static void extendedCopy(ScsiTask task) throws CheckCondition {
        if (task.cdb().count() == 0) {
            return;
        }
        CopyPlan plan = CopyPlan.parse(task.parameters(task.cdb().count()), task.nexus());
        for (Extent extent : plan.extents()) {
            admit(extent, task);
            requireOneGroup(extent, task);
        }
        new Job(plan, task.path()).next(task);
    }

    /**
     * Refuses a copy that involves another replication group, whose leader may be another node. No sense code says
     * that, so the reason is logged.
     */
    private static void requireOneGroup(Extent extent, ScsiTask task) throws CheckCondition {
        int group = task.path().unit().exported().group();
        if (extent.source().unit().exported().group() != group
                || extent.destination().unit().exported().group() != group) {
            task.nexus()
                    .core()
                    .exports()
                    .refusals()
                    .refused(
                            "an EXTENDED COPY",
                            task.nexus().initiator().describe(),
                            "its volumes are in different groups, so the host has to copy by itself; see --group-with");
            throw new CheckCondition(Sense.COPY_TARGET_DEVICE_NOT_REACHABLE);
        }
    }

    /** Checks the source and the destination against the initiator's current access rights. */
    private static void admit(Extent extent, ScsiTask task) throws CheckCondition {
        renew(extent.source(), task).admit(CommandKind.READ);
        renew(extent.destination(), task).admit(CommandKind.WRITE);
    }

    private static CopyDevice renew(CopyDevice earlier, ScsiTask task) throws CheckCondition {
        return task.nexus()
                .core()
                .findCopyDevice(task.nexus(), earlier.unit().wwid())
                .filter(now -> now.unit() == earlier.unit())
                .orElseThrow(() -> new CheckCondition(Sense.COPY_TARGET_DEVICE_NOT_REACHABLE));
    }

    private static final class Job {
        private final CopyPlan plan;
        private final LunPath path;
        private int segment;
        private int done;
        private long total;

        Job(CopyPlan plan, LunPath path) {
            this.plan = plan;
            this.path = path;
        }

        void next(ScsiTask task) throws CheckCondition {
            while (segment < plan.extents().size()
                    && done == plan.extents().get(segment).length()) {
                segment++;
                done = 0;
            }
            if (segment == plan.extents().size()) {
                leave(task);
                task.onEnd(null);
                note(Status.SUCCEEDED);
                return;
            }
            note(Status.IN_PROGRESS);
            task.onEnd(() -> {
                leave(task);
                note(Status.FAILED);
            });
            Extent extent = plan.extents().get(segment);
            extent.destination().unit().copies().put(task, extent.destination());
            int length = Math.min(extent.length() - done, ScsiTask.SCRATCH_BYTES);
            // Copy backwards if the destination offset is higher, so that overlapping ranges come out as if the whole
            // source had been read first.
            int skip = extent.to() > extent.from() ? extent.length() - done - length : done;
            task.submitScratch(extent.source().unit(), Op.READ, extent.from() + skip, length, read -> {
                // Check access again, because the host may have been fenced during the copy.
                try {
                    admit(extent, read);
                } catch (Busy e) {
                    // BUSY implies that the command had no effect, so it is right only if nothing was copied.
                    throw total == 0 ? e : new TaskAborted();
                }
                done += length;
                total += length;
                read.submitScratch(extent.destination().unit(), Op.WRITE, extent.to() + skip, length, this::next);
            });
        }

        private void leave(ScsiTask task) {
            plan.extents()
                    .forEach(extent -> extent.destination().unit().copies().remove(task));
        }

        private void note(int state) {
            plan.listId().ifPresent(id -> path.copies().put(id, new CopyProgress(state, segment, total)));
        }
    }

    static void receiveStatus(ScsiTask task) throws CheckCondition {
        int id = task.cdb().getInt(Copy.REQUESTED_LIST);
        CopyProgress progress = task.path().copies().get(id);
        if (progress == null) {
            throw CheckCondition.invalid(Copy.REQUESTED_LIST);
        }
        if (progress.state() != Status.IN_PROGRESS) {
            task.path().copies().remove(id, progress);
        }
        ByteBuffer reply = ByteBuffer.allocate(Status.SIZE);
        Status.AVAILABLE.putLengthOfRest(reply);
        Status.STATE.put(reply, progress.state());
        Status.SEGMENTS.put(reply, progress.segments());
        Status.BYTES.put(reply, progress.bytes());
        task.reply(reply, task.cdb().count());
    }

    static void receiveOperatingParameters(ScsiTask task) throws CheckCondition {
        ByteBuffer reply = ByteBuffer.allocate(Parameters.SIZE);
        Parameters.AVAILABLE.putLengthOfRest(reply);
        Parameters.WITHOUT_LIST_ID.put(reply, true);
        Parameters.MAX_DEVICES.put(reply, CopyPlan.MAX_DEVICES);
        Parameters.MAX_SEGMENTS.put(reply, CopyPlan.MAX_SEGMENTS);
        Parameters.MAX_DESCRIPTOR_BYTES.put(reply, CopyPlan.MAX_DESCRIPTOR_BYTES);
        Parameters.MAX_SEGMENT_BYTES.put(reply, CopyPlan.MAX_SEGMENT_BYTES);
        Parameters.TOTAL_CONCURRENT.put(reply, MAX_CONCURRENT);
        Parameters.MAX_CONCURRENT.put(reply, MAX_CONCURRENT);
        Parameters.GRANULARITY_EXPONENT.put(reply, Integer.numberOfTrailingZeros(task.blockSize()));
        Parameters.DESCRIPTOR_TYPES_LENGTH.putLengthOfRest(reply);
        reply.position(Parameters.DESCRIPTOR_TYPES_LENGTH.end())
                .put((byte) Copy.Segment.BLOCK_TO_BLOCK)
                .put((byte) Copy.Device.IDENTIFICATION);
        task.reply(reply, task.cdb().count());
    }
}
