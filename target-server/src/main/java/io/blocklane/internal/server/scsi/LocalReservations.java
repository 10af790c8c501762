package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.JsonRecords;
import io.blocklane.internal.server.catalog.VolumeEntry;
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

/** A single server's reservations. One thread makes every change. */
final class LocalReservations implements ReservationStore {
    private static final Logger LOG = LoggerFactory.getLogger(LocalReservations.class);
    private static final JsonRecords<Reservations> STORED = new JsonRecords<>("reservations/", Reservations.class);

    private final Records records;
    private final Map<String, Reservations> byWwid;
    private final ExecutorService worker = Executors.newSingleThreadExecutor(task -> new Thread(task, "reservations"));

    LocalReservations(Records records) throws IOException {
        this.records = records;
        byWwid = new ConcurrentHashMap<>(STORED.load(records));
    }

    @Override
    public Supplier<Reservations> inForce(VolumeEntry entry, Volume volume) {
        String wwid = entry.wwid();
        return () -> byWwid.getOrDefault(wwid, Reservations.NONE);
    }

    @Override
    public CompletableFuture<Reservations> read(LogicalUnit unit) {
        return CompletableFuture.completedFuture(unit.reservations());
    }

    @Override
    public CompletableFuture<?> apply(LogicalUnit unit, ReservationChange change) {
        CompletableFuture<ReservationChange.Outcome> done = new CompletableFuture<>();
        worker.execute(() -> {
            try {
                ReservationChange.Outcome outcome = change.applyTo(unit.reservations());
                if (!outcome.state().equals(unit.reservations())) {
                    records.commit(STORED.edits(Map.of(), Map.of(unit.wwid(), outcome.state())));
                    byWwid.put(unit.wwid(), outcome.state());
                }
                unit.raise(outcome.attentions());
                done.complete(outcome);
            } catch (IOException e) {
                done.completeExceptionally(new CheckCondition(Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED));
            } catch (CheckCondition | RuntimeException | Error e) {
                done.completeExceptionally(e);
            }
        });
        return done.thenCompose(outcome -> TaskManagement.abortPreempted(unit, outcome.aborted()));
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
