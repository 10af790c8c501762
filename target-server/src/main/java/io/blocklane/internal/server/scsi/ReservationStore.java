package io.blocklane.internal.server.scsi;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.Volume;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Keeps the persistent reservations. No connection's thread waits for it. */
sealed interface ReservationStore extends AutoCloseable permits LocalReservations, SharedReservations {
    /** What a logical unit goes by. It is asked for each command. */
    Supplier<Reservations> inForce(VolumeEntry entry, Volume volume);

    CompletableFuture<Reservations> read(LogicalUnit unit);

    /** Completes once the change is durable and in force, or with a {@link CheckCondition}. */
    CompletableFuture<?> apply(LogicalUnit unit, ReservationChange change);

    /** Drops the state of volumes that no longer exist. */
    default void prune(Supplier<CatalogState> catalog) {}

    @Override
    void close();
}
