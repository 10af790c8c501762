package io.blocklane.internal.target.scsi;

import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.target.catalog.CatalogState;
import io.blocklane.internal.target.catalog.JsonRecords;
import io.blocklane.internal.target.volume.Records;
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

/** Keeps the persistent reservations. One thread makes every change, so that no connection's thread waits for the disk. */
final class ReservationStore implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ReservationStore.class);
    private static final JsonRecords<Reservations> STORED = new JsonRecords<>("reservations/", Reservations.class);

    private final Records records;
    private final Map<String, Reservations> byWwid;
    private final ExecutorService worker = Executors.newSingleThreadExecutor(task -> new Thread(task, "reservations"));

    ReservationStore(Records records) throws IOException {
        this.records = records;
        byWwid = new ConcurrentHashMap<>(STORED.load(records));
    }

    Reservations of(String wwid) {
        return byWwid.getOrDefault(wwid, Reservations.NONE);
    }

    /** Completes once the change is durable and in force, or with a {@link CheckCondition}. */
    CompletableFuture<ReservationChange.Outcome> apply(LogicalUnit unit, ReservationChange change) {
        CompletableFuture<ReservationChange.Outcome> done = new CompletableFuture<>();
        worker.execute(() -> {
            try {
                ReservationChange.Outcome outcome = change.applyTo(unit.reservations());
                if (!outcome.state().equals(unit.reservations())) {
                    records.commit(STORED.edits(Map.of(), Map.of(unit.wwid(), outcome.state())));
                    byWwid.put(unit.wwid(), outcome.state());
                }
                unit.publish(outcome);
                done.complete(outcome);
            } catch (IOException e) {
                done.completeExceptionally(new CheckCondition(Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED));
            } catch (CheckCondition | RuntimeException e) {
                done.completeExceptionally(e);
            }
        });
        return done;
    }

    /** Drops the state of volumes that no longer exist. */
    void prune(Supplier<CatalogState> catalog) {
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
