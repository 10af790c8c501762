package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.scsi.ScsiCommand.Kind;
import io.blocklane.internal.server.volume.Throttle;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A volume as a SCSI disk. There is one for each volume, whatever the paths to it. */
final class LogicalUnit {
    private final Volume volume;
    private final String wwid;
    private final Throttle throttle;
    private final Set<LunPath> paths = ConcurrentHashMap.newKeySet();
    /** The EXTENDED COPY commands that write here, whichever LUN they were sent to. */
    private final Map<ScsiTask, ScsiCore.Reach> copies = new ConcurrentHashMap<>();
    /** By RESERVE, which lasts as long as its nexus. */
    private final AtomicReference<@Nullable NexusId> reservedBy = new AtomicReference<>();

    private final Map<Transport, Traffic> traffic = new ConcurrentHashMap<>();
    private final Supplier<Reservations> reservations;
    private final BooleanSupplier fenced;
    private volatile boolean writeProtected;
    private long announcedSize;

    LogicalUnit(
            Volume volume,
            String wwid,
            Throttle throttle,
            Supplier<Reservations> reservations,
            BooleanSupplier fenced) {
        this.fenced = fenced;
        this.volume = volume;
        this.throttle = throttle;
        this.wwid = wwid;
        this.reservations = reservations;
        announcedSize = volume.spec().size();
    }

    /** Under {@link ScsiCore}'s lock. */
    void announceSize() {
        if (announcedSize != volume.spec().size()) {
            announcedSize = volume.spec().size();
            paths.forEach(path -> path.raise(Sense.CAPACITY_DATA_HAS_CHANGED));
        }
    }

    Volume volume() {
        return volume;
    }

    int group() {
        return VolumeSpec.groupOf(volume.spec().id());
    }

    Throttle throttle() {
        return throttle;
    }

    String wwid() {
        return wwid;
    }

    long blocks() {
        return volume.spec().size() / volume.spec().blockSize();
    }

    Traffic traffic(Transport transport) { // Unlike computeIfAbsent, get never takes a lock.
        Traffic known = traffic.get(transport);
        return known != null ? known : traffic.computeIfAbsent(transport, unused -> new Traffic());
    }

    Stream<Activity.Use> uses() {
        return traffic.entrySet().stream()
                .map(use -> new Activity.Use(volume.spec().id(), use.getKey(), use.getValue()));
    }

    Set<LunPath> paths() {
        return paths;
    }

    Map<ScsiTask, ScsiCore.Reach> copies() {
        return copies;
    }

    Reservations reservations() {
        return reservations.get();
    }

    void raise(Map<NexusId, Sense> attentions) {
        for (LunPath path : paths) {
            Sense attention = attentions.get(path.nexus().id());
            if (attention != null) {
                path.raise(attention);
            }
        }
    }

    /** Refuses a command that a reservation of either kind, write protection, or the volume's fence stands in the way of. */
    void admit(NexusId nexus, Kind kind, boolean readOnlyPath) throws CheckCondition {
        NexusId holder = reservedBy.get();
        boolean conflicts =
                switch (kind) {
                    case DISCOVERY, IDENTITY -> false;
                    case STATUS -> holder != null && !holder.equals(nexus);
                    case READ, FLUSH, CONTROL, WRITE ->
                        holder == null ? !reservations().allows(nexus, kind != Kind.READ) : !holder.equals(nexus);
                };
        if (conflicts) {
            throw new ReservationConflict();
        }
        if ((readOnlyPath && (kind == Kind.WRITE || kind == Kind.CONTROL)) || (writeProtected && kind == Kind.WRITE)) {
            throw new CheckCondition(readOnlyPath ? Sense.WRITE_PROTECTED : Sense.SOFTWARE_WRITE_PROTECTED);
        }
        if ((kind == Kind.READ || kind == Kind.WRITE) && fenced.getAsBoolean()) {
            throw new Busy();
        }
    }

    boolean isReserved() {
        return reservedBy.get() != null;
    }

    boolean reserve(NexusId nexus) {
        return nexus.equals(reservedBy.updateAndGet(holder -> holder == null ? nexus : holder));
    }

    void release(NexusId nexus) {
        reservedBy.updateAndGet(holder -> nexus.equals(holder) ? null : holder);
    }

    boolean isWriteProtected() {
        return writeProtected;
    }

    void setWriteProtected(boolean value, Nexus by) {
        if (writeProtected != value) {
            writeProtected = value;
            paths.stream()
                    .filter(path -> path.nexus() != by)
                    .forEach(path -> path.raise(Sense.MODE_PARAMETERS_CHANGED));
        }
    }

    /** Persistent reservations outlast this. */
    void reset(Sense announcement) {
        reservedBy.set(null);
        writeProtected = false;
        paths.forEach(path -> path.raise(announcement));
    }
}
