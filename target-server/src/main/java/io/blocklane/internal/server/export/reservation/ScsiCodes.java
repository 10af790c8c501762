package io.blocklane.internal.server.export.reservation;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.export.reservation.ReservationException.Reason;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * SCSI's codes for the outcomes of reservation commands. They are sent to SCSI hosts, and also to other nodes whatever
 * protocol the host uses, because the messages between nodes are defined in these codes.
 */
public final class ScsiCodes {
    private static final Map<Notice, Sense> NOTICES = Map.of(
            Notice.RESERVATION_RELEASED, Sense.RESERVATIONS_RELEASED,
            Notice.RESERVATION_PREEMPTED, Sense.RESERVATIONS_PREEMPTED,
            Notice.REGISTRATION_PREEMPTED, Sense.REGISTRATIONS_PREEMPTED);

    private static final Map<Reason, SenseData> REFUSALS = Map.of(
            Reason.INVALID_TYPE, Sense.INVALID_FIELD_IN_CDB.data().pointingAt(Reserve.Out.TYPE),
            Reason.INVALID_PARAMETER, Sense.INVALID_FIELD_IN_PARAMETER_LIST.data(),
            Reason.INVALID_RELEASE, Sense.INVALID_RELEASE_OF_PERSISTENT_RESERVATION.data(),
            Reason.TOO_MANY_REGISTRANTS, Sense.INSUFFICIENT_REGISTRATION_RESOURCES.data(),
            Reason.STORE_FAILED, Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED.data());

    private ScsiCodes() {}

    public static Sense senseOf(Notice notice) {
        return requireNonNull(NOTICES.get(notice));
    }

    /** The sense data for a refusal. Empty if SCSI reports the reason by a status, or by sense data that varies. */
    public static Optional<SenseData> senseOf(Reason reason) {
        return Optional.ofNullable(REFUSALS.get(reason));
    }

    static Notice noticeOf(Sense sense) throws IOException {
        return keyOf(NOTICES, sense);
    }

    static Reason reasonOf(@Nullable SenseData sense) throws IOException {
        return sense == null ? Reason.CONFLICT : keyOf(REFUSALS, sense);
    }

    private static <K, V> K keyOf(Map<K, V> table, V code) throws IOException {
        return table.entrySet().stream()
                .filter(row -> row.getValue().equals(code))
                .map(Map.Entry::getKey)
                .findAny()
                .orElseThrow(() -> new IOException("another node sent the unknown reservation code " + code));
    }
}
