package io.blocklane.internal.server.export.reservation;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.export.reservation.ReservationException.Reason;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A cluster's persistent reservations. Each volume's state is stored in the volume's replicated reservation record. Any
 * node accepts a reservation command and forwards it to the leader, because every write that a preemption has to stop
 * runs on the leader. A thread pool waits for the leader's answers.
 */
public final class ReplicatedReservations implements ReservationStore {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int THREADS = 16;

    /**
     * A request to the leader.
     *
     * @param change the change to apply, or null to read the state
     */
    record Query(@JsonProperty("change") @Nullable ReservationChange change) {}

    /**
     * The leader's reply.
     *
     * @param status a SCSI status, which is GOOD unless the request was refused
     */
    record Answer(
            @JsonProperty("status") int status,
            @JsonProperty("sense") @Nullable SenseData sense,
            @JsonProperty("state") Reservations state) {}

    record Notification(@JsonProperty("attentions") List<Attention> attentions) {}

    record Attention(
            @JsonProperty("nexus") Registrant registrant,
            @JsonProperty("sense") Sense sense) {}

    private record Parsed(String stored, Reservations state) {}

    private final ExecutorService leaderCalls =
            Executors.newFixedThreadPool(THREADS, task -> new Thread(task, "reservations"));

    @Override
    public Supplier<Reservations> inForce(VolumeEntry entry, Volume volume) {
        Replication replication = requireNonNull(volume.replication());
        AtomicReference<Parsed> last = new AtomicReference<>(new Parsed("", Reservations.NONE));
        return () -> {
            Parsed known = requireNonNull(last.get());
            String stored = replication.reservationRecord();
            if (!stored.equals(known.stored())) {
                known = new Parsed(stored, parse(stored));
                last.set(known);
            }
            return known.state();
        };
    }

    /** The reservation records, by WWID, for the volumes of a single server that becomes this node. */
    public static Map<String, String> adopt(Records singleServer, int node) throws IOException {
        Map<String, String> records = new HashMap<>();
        for (Map.Entry<String, Reservations> volume :
                LocalReservations.STORED.load(singleServer).entrySet()) {
            records.put(
                    volume.getKey(), JSON.writeValueAsString(volume.getValue().onNode(node)));
        }
        return records;
    }

    private static Reservations parse(String stored) {
        try {
            return stored.isEmpty() ? Reservations.NONE : JSON.readValue(stored, Reservations.class);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public CompletableFuture<Reservations> read(ReservedVolume target) {
        return ask(target, null);
    }

    @Override
    public CompletableFuture<?> apply(ReservedVolume target, ReservationChange change) {
        return ask(target, change);
    }

    private CompletableFuture<Reservations> ask(ReservedVolume target, @Nullable ReservationChange change) {
        Replication replication = requireNonNull(target.volume().replication());
        CompletableFuture<Reservations> done = new CompletableFuture<>();
        leaderCalls.execute(() -> {
            try {
                Answer answer =
                        JSON.readValue(replication.askLeader(JSON.writeValueAsString(new Query(change))), Answer.class);
                if (answer.status() == ScsiStatus.GOOD) {
                    done.complete(answer.state());
                } else {
                    done.completeExceptionally(new ReservationException(ScsiCodes.reasonOf(answer.sense())));
                }
            } catch (IOException e) {
                done.completeExceptionally(new ReservationException(
                        change == null || e instanceof NoLeaderException ? Reason.NO_LEADER : Reason.IN_DOUBT));
            } catch (RuntimeException | Error e) {
                done.completeExceptionally(e);
            }
        });
        return done;
    }

    /** Carries out a {@link Query} on the leader, and returns the {@link Answer} as JSON. */
    public static String answer(ReservedVolume target, String question) throws IOException {
        Replication replication = requireNonNull(target.volume().replication());
        ReservationChange change = JSON.readValue(question, Query.class).change();
        while (true) {
            String stored = replication.reservationRecord();
            Reservations before = parse(stored);
            try {
                if (target.hasSessionReservation()) {
                    throw new ReservationException(Reason.CONFLICT);
                }
                ReservationChange.Outcome outcome = change == null
                        ? new ReservationChange.Outcome(before, Map.of(), Set.of())
                        : change.applyTo(before);
                if (replication.replaceReservationRecord(
                        stored, outcome.state().equals(before) ? stored : JSON.writeValueAsString(outcome.state()))) {
                    enforce(target, replication, outcome);
                    return JSON.writeValueAsString(new Answer(ScsiStatus.GOOD, null, outcome.state()));
                }
            } catch (ReservationException e) {
                if (replication.replaceReservationRecord(stored, stored)) {
                    return JSON.writeValueAsString(ScsiCodes.senseOf(e.reason())
                            .map(sense -> new Answer(ScsiStatus.CHECK_CONDITION, sense, before))
                            .orElseGet(() -> new Answer(ScsiStatus.RESERVATION_CONFLICT, null, before)));
                }
            }
        }
    }

    private static void enforce(ReservedVolume target, Replication replication, ReservationChange.Outcome outcome)
            throws IOException {
        target.announce(outcome.notices());
        target.abortCommandsOf(outcome.aborted()).join();
        if (!outcome.notices().isEmpty()) {
            replication.broadcast(JSON.writeValueAsString(new Notification(outcome.notices().entrySet().stream()
                    .map(notice -> new Attention(notice.getKey(), ScsiCodes.senseOf(notice.getValue())))
                    .toList())));
        }
    }

    public static void hear(ReservedVolume target, String news) throws IOException {
        Map<Registrant, Notice> notices = new HashMap<>();
        for (Attention attention : JSON.readValue(news, Notification.class).attentions()) {
            notices.put(attention.registrant(), ScsiCodes.noticeOf(attention.sense()));
        }
        target.announce(notices);
    }

    @Override
    public void close() {
        leaderCalls.shutdown();
    }
}
