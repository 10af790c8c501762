package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.VolumeFrontend;
import io.blocklane.internal.server.export.reservation.NexusId;
import io.blocklane.internal.server.export.reservation.Notice;
import io.blocklane.internal.server.export.reservation.Registrant;
import io.blocklane.internal.server.export.reservation.ScsiCodes;
import io.blocklane.internal.server.volume.Volume;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * A volume presented as a SCSI disk. There is one logical unit for each volume, however many paths lead to it. All
 * poller threads share it.
 */
public final class LogicalUnit implements VolumeFrontend {
    private final ExportedVolume exported;
    private final Set<LunPath> paths = ConcurrentHashMap.newKeySet();
    /** The running EXTENDED COPY commands that write to this unit, whichever LUN they were sent to. */
    private final Map<ScsiTask, CopyDevice> copies = new ConcurrentHashMap<>();

    private volatile boolean writeProtected;

    private LogicalUnit(ExportedVolume exported) {
        this.exported = exported;
    }

    static LogicalUnit of(ExportedVolume exported) {
        return exported.frontend(LogicalUnit.class, LogicalUnit::new);
    }

    public ExportedVolume exported() {
        return exported;
    }

    public Volume volume() {
        return exported.volume();
    }

    public String wwid() {
        return exported.wwid();
    }

    public long blocks() {
        return volume().spec().size() / volume().spec().blockSize();
    }

    Set<LunPath> paths() {
        return paths;
    }

    public Map<ScsiTask, CopyDevice> copies() {
        return copies;
    }

    /** Refuses a command that a reservation or write protection forbids, or that meets a quiesced volume. */
    public void admit(NexusId nexus, CommandKind kind, boolean readOnlyPath) throws CheckCondition {
        ExportedVolume.Admission admission = exported.admit(nexus, kind, readOnlyPath);
        if (admission == ExportedVolume.Admission.RESERVATION_CONFLICT) {
            throw new ReservationConflict();
        }
        if (admission == ExportedVolume.Admission.READ_ONLY) {
            throw new CheckCondition(Sense.WRITE_PROTECTED);
        }
        if (writeProtected && kind == CommandKind.WRITE) {
            throw new CheckCondition(Sense.SOFTWARE_WRITE_PROTECTED);
        }
        if (admission == ExportedVolume.Admission.QUIESCED) {
            throw new Busy();
        }
    }

    public boolean isWriteProtected() {
        return writeProtected;
    }

    public void setWriteProtected(boolean value, Nexus by) {
        if (writeProtected != value) {
            writeProtected = value;
            paths.stream()
                    .filter(path -> path.nexus() != by)
                    .forEach(path -> path.raise(Sense.MODE_PARAMETERS_CHANGED));
        }
    }

    /**
     * Clears RESERVE and software write protection, and raises a unit attention on every path. Persistent reservations
     * survive a reset.
     */
    void reset(Sense announcement) {
        exported.breakSessionReservation();
        writeProtected = false;
        paths.forEach(path -> path.raise(announcement));
    }

    @Override
    public Stream<Initiator> loggedIn() {
        return paths.stream().map(path -> path.nexus().initiator());
    }

    @Override
    public Stream<Initiator> copying() {
        return copies.keySet().stream().map(task -> task.nexus().initiator());
    }

    @Override
    public void sizeChanged() {
        paths.forEach(path -> path.raise(Sense.CAPACITY_DATA_HAS_CHANGED));
    }

    @Override
    public void leaderChanged() {
        paths.forEach(path -> path.raise(Sense.ASYMMETRIC_ACCESS_STATE_CHANGED));
    }

    @Override
    public CompletableFuture<?> takeOver() {
        return TaskManagement.takeOver(this);
    }

    @Override
    public void announce(Map<Registrant, Notice> notices) {
        for (LunPath path : paths) {
            Notice notice = notices.get(path.nexus().id());
            if (notice != null) {
                path.raise(ScsiCodes.senseOf(notice));
            }
        }
    }

    @Override
    public CompletableFuture<?> abortCommandsOf(Set<Registrant> registrants) {
        return TaskManagement.abortPreempted(this, registrants);
    }
}
