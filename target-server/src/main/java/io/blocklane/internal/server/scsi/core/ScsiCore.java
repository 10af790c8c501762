package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.Attachment;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.LogBudget;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.export.reservation.NexusId;
import io.blocklane.internal.server.export.reservation.TargetPort;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Keeps the I_T nexuses of all SCSI transports: it creates them at login, and ends them or changes their LUNs when the
 * catalog changes. Its lock guards every change to a nexus.
 */
public final class ScsiCore {
    private final Exports exports;
    private final CommandSet commandSet;

    private final LogBudget commandLog = new LogBudget("commands are refused");
    private final Map<NexusId, Nexus> nexuses = new HashMap<>();

    public ScsiCore(Exports exports, CommandSet commandSet) {
        this.exports = exports;
        this.commandSet = commandSet;
        exports.add(this::reauthorizeAll);
    }

    public Exports exports() {
        return exports;
    }

    CommandSet commandSet() {
        return commandSet;
    }

    LogBudget commandLog() {
        return commandLog;
    }

    /**
     * Binds a connection to its nexus, until its task set has drained. Returns whether the nexus existed already.
     *
     * @param replace whether to end the nexus's other connections, or else to join them
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    public synchronized boolean login(
            Initiator initiator, Destination destination, Transport transport, TaskSet connection, boolean replace)
            throws LoginRefusedException {
        List<Access.Mapping> luns = exports.authorize(initiator, destination.target());
        NexusId id = new NexusId(
                initiator.portName(),
                destination.name(),
                transport == Transport.SRP ? TargetPort.SRP : TargetPort.ISCSI,
                exports.node());
        Nexus existing = nexuses.get(id);
        // A port name proves nothing. Without this check, any host with access to the target could take over another
        // host's session.
        if (existing != null && !existing.isEnded() && !exports.sameHost(existing.initiator(), initiator)) {
            throw new LoginRefusedException(
                    "its port name is in use by " + existing.initiator().describe() + ", which is another host");
        }
        List<TaskSet> replaced = existing != null && replace ? existing.connections() : List.of();
        connection.describeAs(new Attachment(initiator, destination, transport, Instant.now(), new TrafficCounters()));
        exports.attachments().add(connection, replaced);
        if (existing != null && replace && !existing.isEnded()) {
            exports.takeovers().note(existing.initiator(), initiator);
        }
        Nexus nexus = existing;
        if (nexus == null || replace || nexus.isEnded()) {
            nexus = new Nexus(
                    this,
                    id,
                    initiator,
                    destination,
                    existing == null
                            ? CompletableFuture.completedFuture(true)
                            : existing.end("the initiator logged in again"));
            nexus.map(luns, this::unit);
            nexuses.put(id, nexus);
        }
        nexus.connections().add(connection);
        connection.join(nexus);
        // A nexus stays registered until its predecessors have drained, so that the next login waits for them too.
        CompletableFuture.allOf(connection.drained(), nexus.predecessorsDrained())
                .thenRun(() -> leave(connection));
        return existing != null;
    }

    private synchronized void leave(TaskSet connection) {
        Nexus nexus = connection.nexus();
        nexus.connections().remove(connection);
        exports.attachments().remove(connection);
        if (nexus.connections().isEmpty()) {
            nexus.map(List.of(), this::unit);
            nexuses.remove(nexus.id(), nexus);
        }
    }

    private LogicalUnit unit(VolumeEntry entry) {
        return LogicalUnit.of(exports.volume(entry));
    }

    /**
     * Carries out RESERVE, and returns whether it succeeded. This holds the lock under which nexuses end, so that a
     * nexus that is ending cannot leave a reservation behind.
     */
    public synchronized boolean reserve(LunPath path) {
        return !path.nexus().isEnded()
                && path.nexus().path(path.lun()) == path
                && path.unit().exported().takeSessionReservation(path.nexus().id());
    }

    public synchronized Optional<CopyDevice> findCopyDevice(Nexus from, String wwid) {
        return Access.visibleTo(exports.catalog(), from.initiator()).entrySet().stream()
                .flatMap(target -> target.getValue().stream()
                        .filter(mapping -> mapping.volume().wwid().equals(wwid))
                        .map(mapping -> new CopyDevice(
                                unit(mapping.volume()),
                                new NexusId(
                                        from.id().initiatorPort(),
                                        target.getKey()
                                                        .equals(from.destination()
                                                                .target())
                                                ? from.id().target()
                                                : target.getKey(),
                                        from.id().port(),
                                        from.id().node()),
                                mapping.readOnly())))
                .findAny();
    }

    /**
     * Ends the other sessions at the requester's target port, as TARGET COLD RESET demands. Does nothing if the
     * requester has only read-only paths.
     */
    public synchronized void endOtherSessions(Nexus requester, String reason) {
        if (requester.paths().stream().allMatch(LunPath::isReadOnly)) {
            return;
        }
        List.copyOf(nexuses.values()).stream()
                .filter(nexus -> nexus != requester
                        && nexus.destination()
                                .target()
                                .equals(requester.destination().target())
                        && nexus.id().port() == requester.id().port())
                .forEach(nexus -> {
                    var unused = nexus.end(reason);
                });
    }

    private void reauthorize(Nexus nexus, List<CompletableFuture<?>> settling) {
        List<LunPath> writable =
                nexus.paths().stream().filter(path -> !path.isReadOnly()).toList();
        try {
            nexus.map(exports.authorize(nexus.initiator(), nexus.destination().target()), this::unit);
        } catch (LoginRefusedException e) {
            settling.add(nexus.end("its access was revoked"));
            nexus.map(List.of(), this::unit);
            return;
        }
        writable.stream()
                .filter(path -> nexus.path(path.lun()) != path || path.isReadOnly())
                .forEach(path -> settling.add(TaskManagement.abortOn(path)));
        // The additional channels of an SRP nexus may come from other addresses, so each is checked.
        nexus.connections().forEach(connection -> {
            if (!exports.sameHost(connection.attachment().initiator(), nexus.initiator())) {
                connection.owner().disconnect("its access was revoked");
                settling.add(connection.drained());
            }
        });
    }

    private synchronized CompletableFuture<?> reauthorizeAll() {
        List<CompletableFuture<?>> settling = new ArrayList<>();
        for (Nexus nexus : List.copyOf(nexuses.values())) {
            if (!nexus.isEnded()) {
                reauthorize(nexus, settling);
            }
        }
        for (ExportedVolume volume : exports.volumes()) {
            LogicalUnit unit = LogicalUnit.of(volume);
            settling.add(TaskManagement.abortCopies(
                    unit,
                    (task, device) -> !findCopyDevice(task.nexus(), unit.wwid()).equals(Optional.of(device))));
        }

        return Futures.all(settling.stream());
    }
}
