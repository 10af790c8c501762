package io.blocklane.internal.server.export.reservation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Replication.Role;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/**
 * The leader's side of the reservation messages, in the very text that a node of the first release sends and expects.
 */
class ReplicatedReservationsTest implements ReservedVolume, Volume, Replication {
    private static final String A = "{\"initiatorPort\":\"a\",\"target\":\"t\",\"port\":\"ISCSI\",\"node\":1}";
    private static final String B = "{\"initiatorPort\":\"b\",\"target\":\"t\",\"port\":\"SRP\",\"node\":2}";

    private final List<String> news = new ArrayList<>();
    private final Map<Registrant, Notice> notices = new HashMap<>();
    private String note = "";

    private String ask(int action, String from, long key, long actionKey, String type) throws IOException {
        return ReplicatedReservations.answer(
                this,
                "{\"change\":{\"action\":%d,\"from\":%s,\"key\":%d,\"actionKey\":%d,\"type\":%s,\"persist\":false,\"destination\":null,\"unregister\":false}}"
                        .formatted(action, from, key, actionKey, type));
    }

    @Test
    void theStoredStateAndTheNewsOfAPreemptionKeepTheirForm() throws IOException {
        ask(Reserve.Out.REGISTER_AND_IGNORE, A, 0, 10, null);
        ask(Reserve.Out.RESERVE, A, 10, 0, "\"WRITE_EXCLUSIVE\"");
        ask(Reserve.Out.REGISTER, B, 0, 11, null);
        ask(Reserve.Out.PREEMPT, B, 11, 10, "\"WRITE_EXCLUSIVE\"");

        assertThat(note)
                .isEqualTo(
                        "{\"generation\":3,\"registrations\":[{\"nexus\":%s,\"key\":11}],\"held\":{\"type\":\"WRITE_EXCLUSIVE\",\"holder\":%s},\"persistRequested\":false}"
                                .formatted(B, B));
        assertThat(news)
                .containsExactly(
                        "{\"attentions\":[{\"nexus\":%s,\"sense\":\"REGISTRATIONS_PREEMPTED\"}]}".formatted(A));
        notices.clear();
        ReplicatedReservations.hear(this, news.get(0));
        assertThat(notices)
                .isEqualTo(Map.of(new NexusId("a", "t", TargetPort.ISCSI, 1), Notice.REGISTRATION_PREEMPTED));
    }

    @Test
    void aQuestionHasItsActionAsANumberAndARefusalComesBackWithItsReason() throws IOException {
        ask(Reserve.Out.REGISTER, A, 0, 10, null);
        NexusId host = new NexusId("a", "t", TargetPort.ISCSI, 1);
        try (ReplicatedReservations store = new ReplicatedReservations()) {
            Map.of(10L, ReservationException.Reason.INVALID_TYPE, 99L, ReservationException.Reason.CONFLICT)
                    .forEach((key, reason) -> assertThatThrownBy(() -> store.apply(
                                            this,
                                            new ReservationChange(
                                                    ReservationChange.Action.RESERVE,
                                                    host,
                                                    key,
                                                    0,
                                                    null,
                                                    false,
                                                    null,
                                                    false))
                                    .join())
                            .cause()
                            .isInstanceOfSatisfying(
                                    ReservationException.class,
                                    refusal -> assertThat(refusal.reason()).isEqualTo(reason)));
        }
    }

    @Override
    public String askLeader(String question) throws IOException {
        assertThat(question).startsWith("{\"change\":{\"action\":1,\"from\":" + A);
        return ReplicatedReservations.answer(this, question);
    }

    @Override
    public long placementChanges() {
        return 0;
    }

    @Override
    public String reservationRecord() {
        return note;
    }

    @Override
    public boolean replaceReservationRecord(String expected, String next) {
        note = next;
        return true;
    }

    @Override
    public void broadcast(String text) {
        news.add(text);
    }

    @Override
    public void announce(Map<Registrant, Notice> announced) {
        notices.putAll(announced);
    }

    @Override
    public CompletableFuture<?> abortCommandsOf(Set<Registrant> registrants) {
        return CompletableFuture.completedFuture(true);
    }

    @Override
    public boolean hasSessionReservation() {
        return false;
    }

    @Override
    public String wwid() {
        return "wwid";
    }

    @Override
    public Volume volume() {
        return this;
    }

    @Override
    public Replication replication() {
        return this;
    }

    @Override
    public Role role() {
        return Role.LEADER;
    }

    @Override
    public String leader() {
        return "n1";
    }

    @Override
    public boolean isReady() {
        return true;
    }

    @Override
    public VolumeSpec spec() {
        throw new UnsupportedOperationException();
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void submit(VolumeIo io) {
        throw new UnsupportedOperationException();
    }
}
