package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.reservation.NexusId;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An I_T nexus: an initiator port that is logged in to a target port, over one connection or several.
 *
 * <p>A nexus is live until {@link #end}, and its connections may go on draining after that. Every change is made under
 * the lock of {@link ScsiCore}. Poller threads read the LUN map without a lock.
 */
public final class Nexus {
    private final ScsiCore core;
    private final NexusId id;
    private final Initiator initiator;
    private final Destination destination;
    private final CompletableFuture<?> predecessorsDrained;
    private final List<TaskSet> connections = new CopyOnWriteArrayList<>();

    private volatile @Nullable LunPath[] luns = new LunPath[0];

    private volatile boolean ended;

    Nexus(
            ScsiCore core,
            NexusId id,
            Initiator initiator,
            Destination destination,
            CompletableFuture<?> predecessorsGone) {
        this.destination = destination;
        this.core = core;
        this.id = id;
        this.initiator = initiator;
        this.predecessorsDrained = predecessorsGone;
    }

    public ScsiCore core() {
        return core;
    }

    /** Whether the nexus has been replaced, reset or revoked. Its connections may still be draining. */
    boolean isEnded() {
        return ended;
    }

    public NexusId id() {
        return id;
    }

    public Destination destination() {
        return destination;
    }

    public Initiator initiator() {
        return initiator;
    }

    CompletableFuture<?> predecessorsDrained() {
        return predecessorsDrained;
    }

    List<TaskSet> connections() {
        return connections;
    }

    @Nullable
    LunPath path(int lun) {
        @Nullable LunPath[] current = luns;
        return lun >= 0 && lun < current.length ? current[lun] : null;
    }

    public List<LunPath> paths() {
        return Stream.of(luns).filter(Objects::nonNull).toList();
    }

    /**
     * Replaces the LUN map. Unchanged LUNs keep their paths. If the list of LUNs has changed, the initiator gets a unit
     * attention.
     */
    void map(List<Access.Mapping> mappings, Function<VolumeEntry, LogicalUnit> units) {
        List<LunPath> before = paths();
        @Nullable LunPath[] next = new LunPath[Export.MAX_LUN + 1];
        for (Access.Mapping mapping : mappings) {
            LogicalUnit unit = units.apply(mapping.volume());
            LunPath path = path(mapping.lun());
            if (path == null || path.unit() != unit) {
                path = new LunPath(this, mapping.lun(), unit, mapping.readOnly());
                path.raise(Sense.POWER_ON_OR_RESET_OCCURRED);
                unit.paths().add(path);
            }
            path.setReadOnly(mapping.readOnly());
            next[mapping.lun()] = path;
        }
        luns = next;
        before.stream().filter(path -> next[path.lun()] != path).forEach(this::unmap);
        if (!before.isEmpty() && !before.equals(paths())) {
            paths().forEach(path -> path.raise(Sense.REPORTED_LUNS_DATA_HAS_CHANGED));
        }
    }

    private void unmap(LunPath path) {
        path.unit().paths().remove(path);
        // Once this nexus has ended, its id may belong to a successor, whose RESERVE must not be released.
        if (!ended) {
            path.unit().exported().releaseSessionReservation(id);
        }
    }

    /**
     * Disconnects the nexus. The future completes once none of its commands, or those of its predecessors, can change a
     * volume.
     */
    CompletableFuture<?> end(String reason) {
        if (!ended) {
            paths().forEach(path -> path.unit().exported().releaseSessionReservation(id));
            ended = true;
        }
        List<TaskSet> ending = List.copyOf(connections);
        ending.forEach(connection -> connection.owner().disconnect(reason));
        return Futures.all(
                Stream.concat(Stream.of(predecessorsDrained), ending.stream().map(TaskSet::drained)));
    }
}
