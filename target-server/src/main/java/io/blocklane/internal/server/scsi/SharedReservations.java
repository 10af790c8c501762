package io.blocklane.internal.server.scsi;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A cluster's reservations, each volume's in its replicated note. Any node takes the commands, and the leader carries
 * them out: every write that a preemption has to stop is there.
 */
final class SharedReservations implements ReservationStore {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int THREADS = 16;

    /** @param change null only to read */
    record Question(@JsonProperty("change") @Nullable ReservationChange change) {}

    /** @param status other than GOOD if it was refused */
    record Answer(
            @JsonProperty("status") int status,
            @JsonProperty("sense") @Nullable SenseData sense,
            @JsonProperty("state") Reservations state) {}

    record News(@JsonProperty("attentions") List<Attention> attentions) {}

    record Attention(
            @JsonProperty("nexus") NexusId nexus,
            @JsonProperty("sense") Sense sense) {}

    private record Parsed(String note, Reservations state) {}

    private final ExecutorService askers =
            Executors.newFixedThreadPool(THREADS, task -> new Thread(task, "reservations"));

    @Override
    public Supplier<Reservations> inForce(VolumeEntry entry, Volume volume) {
        Replication replication = requireNonNull(volume.replication());
        AtomicReference<Parsed> last = new AtomicReference<>(new Parsed("", Reservations.NONE));
        return () -> {
            Parsed known = requireNonNull(last.get());
            String note = replication.note();
            if (!note.equals(known.note())) {
                known = new Parsed(note, parse(note));
                last.set(known);
            }
            return known.state();
        };
    }

    private static Reservations parse(String note) {
        try {
            return note.isEmpty() ? Reservations.NONE : JSON.readValue(note, Reservations.class);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public CompletableFuture<Reservations> read(LogicalUnit unit) {
        return ask(unit, null);
    }

    @Override
    public CompletableFuture<?> apply(LogicalUnit unit, ReservationChange change) {
        return ask(unit, change);
    }

    private CompletableFuture<Reservations> ask(LogicalUnit unit, @Nullable ReservationChange change) {
        Replication replication = requireNonNull(unit.volume().replication());
        CompletableFuture<Reservations> done = new CompletableFuture<>();
        askers.execute(() -> {
            try {
                Answer answer = JSON.readValue(
                        replication.askLeader(JSON.writeValueAsString(new Question(change))), Answer.class);
                if (answer.status() == ScsiStatus.GOOD) {
                    done.complete(answer.state());
                } else {
                    done.completeExceptionally(
                            answer.sense() == null ? new ReservationConflict() : new CheckCondition(answer.sense()));
                }
            } catch (IOException e) {
                done.completeExceptionally(
                        change == null || e instanceof NoLeaderException
                                ? PortGroups.leaderless(replication)
                                : new TaskAborted());
            } catch (RuntimeException | Error e) {
                done.completeExceptionally(e);
            }
        });
        return done;
    }

    /** On the leader. */
    static String answer(LogicalUnit unit, String question) throws IOException {
        Replication replication = requireNonNull(unit.volume().replication());
        ReservationChange change = JSON.readValue(question, Question.class).change();
        while (true) {
            String note = replication.note();
            Reservations before = parse(note);
            try {
                if (unit.isReserved()) {
                    throw new ReservationConflict();
                }
                ReservationChange.Outcome outcome = change == null
                        ? new ReservationChange.Outcome(before, Map.of(), Set.of())
                        : change.applyTo(before);
                if (replication.replaceNote(
                        note, outcome.state().equals(before) ? note : JSON.writeValueAsString(outcome.state()))) {
                    enforce(unit, replication, outcome);
                    return JSON.writeValueAsString(new Answer(ScsiStatus.GOOD, null, outcome.state()));
                }
            } catch (CheckCondition e) {
                if (replication.replaceNote(note, note)) {
                    return JSON.writeValueAsString(
                            e instanceof ReservationConflict
                                    ? new Answer(ScsiStatus.RESERVATION_CONFLICT, null, before)
                                    : new Answer(ScsiStatus.CHECK_CONDITION, e.sense(), before));
                }
            }
        }
    }

    private static void enforce(LogicalUnit unit, Replication replication, ReservationChange.Outcome outcome)
            throws IOException {
        unit.raise(outcome.attentions());
        TaskManagement.abortPreempted(unit, outcome.aborted()).join();
        if (!outcome.attentions().isEmpty()) {
            replication.tellOthers(JSON.writeValueAsString(new News(outcome.attentions().entrySet().stream()
                    .map(attention -> new Attention(attention.getKey(), attention.getValue()))
                    .toList())));
        }
    }

    static void hear(LogicalUnit unit, String news) throws IOException {
        unit.raise(JSON.readValue(news, News.class).attentions().stream()
                .collect(Collectors.toMap(Attention::nexus, Attention::sense)));
    }

    @Override
    public void close() {
        askers.shutdown();
    }
}
