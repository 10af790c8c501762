package io.blocklane.internal.server.export.reservation;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.JsonRecords;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.export.reservation.ReservationException.Reason;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A single server's persistent reservations. The {@code reservations} thread makes every change, and stores it before
 * the change takes effect. Any thread may read.
 */
public final class LocalReservations implements ReservationStore {
    private static final Logger LOG = LoggerFactory.getLogger(LocalReservations.class);
    static final JsonRecords<Reservations> STORED = new JsonRecords<>("reservations/", Reservations.class);

    private final Records records;
    private final Map<String, Reservations> byWwid;
    private final ExecutorService worker = Executors.newSingleThreadExecutor(task -> new Thread(task, "reservations"));

    public LocalReservations(Records records) throws IOException {
        this.records = records;
        byWwid = new ConcurrentHashMap<>(STORED.load(records));
    }

    @Override
    public Supplier<Reservations> inForce(VolumeEntry entry, Volume volume) {
        String wwid = entry.wwid();
        return () -> stateOf(wwid);
    }

    private Reservations stateOf(String wwid) {
        return byWwid.getOrDefault(wwid, Reservations.NONE);
    }

    @Override
    public CompletableFuture<Reservations> read(ReservedVolume target) {
        return CompletableFuture.completedFuture(stateOf(target.wwid()));
    }

    @Override
    public CompletableFuture<?> apply(ReservedVolume target, ReservationChange change) {
        CompletableFuture<ReservationChange.Outcome> done = new CompletableFuture<>();
        worker.execute(() -> {
            try {
                ReservationChange.Outcome outcome = change.applyTo(stateOf(target.wwid()));
                if (!outcome.state().equals(stateOf(target.wwid()))) {
                    records.commit(STORED.edits(Map.of(), Map.of(target.wwid(), outcome.state())));
                    byWwid.put(target.wwid(), outcome.state());
                }
                target.announce(outcome.notices());
                done.complete(outcome);
            } catch (IOException e) {
                done.completeExceptionally(new ReservationException(Reason.STORE_FAILED));
            } catch (ReservationException | RuntimeException | Error e) {
                done.completeExceptionally(e);
            }
        });
        return done.thenCompose(outcome -> target.abortCommandsOf(outcome.aborted()));
    }

    @Override
    public void prune(Supplier<CatalogState> catalog) {
        worker.execute(() -> {
            Map<String, Reservations> orphans = new HashMap<>(byWwid);
            catalog.get().volumes().values().forEach(volume -> orphans.remove(volume.wwid()));
            try {
                if (!orphans.isEmpty()) {
                    records.commit(STORED.edits(orphans, Map.of()));
                    byWwid.keySet().removeAll(orphans.keySet());
                }
            } catch (IOException e) {
                LOG.warn("The reservations of deleted volumes stay stored for now: {}", e.getMessage());
            }
        });
    }

    @Override
    public void close() {
        CompletableFuture.runAsync(worker::shutdown, worker).join();
    }
}
