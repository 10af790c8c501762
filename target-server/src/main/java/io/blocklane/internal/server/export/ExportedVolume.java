package io.blocklane.internal.server.export;

import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.reservation.Notice;
import io.blocklane.internal.server.export.reservation.Registrant;
import io.blocklane.internal.server.export.reservation.Reservations;
import io.blocklane.internal.server.export.reservation.ReservedVolume;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A volume as hosts use it on this server. There is one instance for each volume, whatever protocols and paths reach
 * it, so its reservations, its rate caps and its counters apply to all of them. This class is thread-safe.
 *
 * <p>A protocol calls {@link #admit} once for each command, and {@link #submit} for each I/O of the command. From there
 * the I/O goes to the {@link Volume}, through the {@link Throttle} if the volume has a rate cap.
 */
public final class ExportedVolume implements ReservedVolume {
    /** Whether a command may run. If several reasons forbid it, the first in this order is reported. */
    public enum Admission {
        RESERVATION_CONFLICT,
        READ_ONLY,
        /** An admin is replacing the volume's content, as a rollback does. The host should try again. */
        QUIESCED,
        GRANTED
    }

    private final Volume volume;
    private final String wwid;
    private final Throttle throttle;
    private final Supplier<Reservations> reservations;
    private final BooleanSupplier quiesced;
    private final Map<Class<?>, VolumeFrontend> frontends = new ConcurrentHashMap<>();
    private final Map<Transport, TrafficCounters> traffic = new ConcurrentHashMap<>();

    /**
     * The holder of the session reservation (SCSI's RESERVE), or null. Unlike a persistent reservation, it is not
     * stored and it ends with its session.
     */
    private final AtomicReference<@Nullable Registrant> sessionReservation = new AtomicReference<>();

    private long announcedSize;
    private long announcedPlacement;

    ExportedVolume(
            Volume volume,
            String wwid,
            Throttle throttle,
            Supplier<Reservations> reservations,
            BooleanSupplier quiesced) {
        this.volume = volume;
        this.wwid = wwid;
        this.throttle = throttle;
        this.reservations = reservations;
        this.quiesced = quiesced;
        announcedSize = volume.spec().size();
    }

    @Override
    public Volume volume() {
        return volume;
    }

    @Override
    public String wwid() {
        return wwid;
    }

    public int group() {
        return VolumeSpec.groupOf(volume.spec().id());
    }

    /** Returns the volume's only frontend of the given type, and creates it on the first call. */
    public <T extends VolumeFrontend> T frontend(Class<T> type, Function<ExportedVolume, T> create) {
        return type.cast(frontends.computeIfAbsent(type, unused -> create.apply(this)));
    }

    Stream<VolumeFrontend> frontends() {
        return frontends.values().stream();
    }

    /**
     * Extends a host's reset of the volume to the other protocols. Completes once no command that was sent over them
     * earlier can change the volume.
     */
    public CompletableFuture<?> fenceProtocolsOtherThan(VolumeFrontend own) {
        return Futures.all(frontends().filter(other -> other != own).map(VolumeFrontend::takeOver));
    }

    public Admission admit(Registrant who, CommandKind kind, boolean readOnlyExport) {
        Registrant holder = sessionReservation.get();
        boolean conflicts =
                switch (kind) {
                    case DISCOVERY, IDENTITY -> false;
                    case STATUS -> holder != null && !holder.equals(who);
                    case READ, FLUSH, CONTROL, WRITE ->
                        holder == null ? !reservations().allows(who, kind != CommandKind.READ) : !holder.equals(who);
                };
        if (conflicts) {
            return Admission.RESERVATION_CONFLICT;
        }
        if (readOnlyExport && (kind == CommandKind.WRITE || kind == CommandKind.CONTROL)) {
            return Admission.READ_ONLY;
        }
        return (kind == CommandKind.READ || kind == CommandKind.WRITE) && quiesced.getAsBoolean()
                ? Admission.QUIESCED
                : Admission.GRANTED;
    }

    /**
     * Sends a request to the volume, within its rate caps. Returns true if it was a read that has been served in the
     * caller's thread. Otherwise the request is completed through its callback, on any thread.
     *
     * @param prepaid whether a {@link CapQueue} has already charged the caps for this request
     */
    public boolean submit(VolumeIo request, Flow flow, boolean prepaid) {
        boolean paced = !prepaid && throttle.isCapped();
        if (request.op() == VolumeIo.Op.READ && (paced ? throttle.tryRead(request) : volume.tryRead(request))) {
            return true;
        }
        if (paced) {
            throttle.submit(request, flow, flow.lane().weight());
        } else {
            volume.submit(request);
        }
        return false;
    }

    /** Fails a request that the caps still hold back, so that aborting its command does not wait for them. */
    public void withdraw(VolumeIo request) {
        throttle.failIfHeld(request);
    }

    Throttle throttle() {
        return throttle;
    }

    public Reservations reservations() {
        return reservations.get();
    }

    @Override
    public boolean hasSessionReservation() {
        return sessionReservation.get() != null;
    }

    /** Takes the session reservation. Returns false if another registrant holds it. */
    public boolean takeSessionReservation(Registrant who) {
        return who.equals(sessionReservation.updateAndGet(holder -> holder == null ? who : holder));
    }

    /** Releases the session reservation if {@code who} holds it, and otherwise does nothing. */
    public void releaseSessionReservation(Registrant who) {
        sessionReservation.updateAndGet(holder -> who.equals(holder) ? null : holder);
    }

    public void breakSessionReservation() {
        sessionReservation.set(null);
    }

    @Override
    public void announce(Map<Registrant, Notice> notices) {
        frontends().forEach(frontend -> frontend.announce(notices));
    }

    @Override
    public CompletableFuture<?> abortCommandsOf(Set<Registrant> registrants) {
        return Futures.all(frontends().map(frontend -> frontend.abortCommandsOf(registrants)));
    }

    public TrafficCounters traffic(Transport transport) {
        // Unlike computeIfAbsent, get never takes a lock.
        TrafficCounters known = traffic.get(transport);
        return known != null ? known : traffic.computeIfAbsent(transport, unused -> new TrafficCounters());
    }

    Stream<Activity.Use> uses() {
        return traffic.entrySet().stream()
                .map(use -> new Activity.Use(volume.spec().id(), use.getKey(), use.getValue()));
    }

    /** Applies a change of the volume's caps, size or placement. The caller holds the lock of {@link Exports}. */
    void update(RateLimits limits) {
        throttle.limit(limits);
        Replication replication = volume.replication();
        long placement = replication == null ? 0 : replication.placementChanges();
        if (announcedPlacement != placement) {
            announcedPlacement = placement;
            frontends().forEach(VolumeFrontend::leaderChanged);
        }
        if (announcedSize != volume.spec().size()) {
            announcedSize = volume.spec().size();
            frontends().forEach(VolumeFrontend::sizeChanged);
        }
    }
}
