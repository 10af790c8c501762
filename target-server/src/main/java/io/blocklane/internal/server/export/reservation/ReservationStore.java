package io.blocklane.internal.server.export.reservation;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.Volume;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Stores the persistent reservations. Reads and changes are asynchronous, so a poller thread never waits for them. */
public sealed interface ReservationStore extends AutoCloseable permits LocalReservations, ReplicatedReservations {
    /** Gives the reservations that this node enforces. The supplier is called for each command, so it must be cheap. */
    Supplier<Reservations> inForce(VolumeEntry entry, Volume volume);

    CompletableFuture<Reservations> read(ReservedVolume target);

    /** Completes once the change is durable and in force, or with a {@link ReservationException}. */
    CompletableFuture<?> apply(ReservedVolume target, ReservationChange change);

    /** Drops the state of volumes that no longer exist. */
    default void prune(Supplier<CatalogState> catalog) {}

    @Override
    void close();
}
