package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.export.reservation.ReservationException;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.util.Optional;
import java.util.concurrent.CompletionException;

/** Translates the failures of the layers below into NVMe statuses, and those into the faults that are counted. */
public final class Statuses {
    private Statuses() {}

    /** The status with which this node refuses the volume's blocks, or {@link Status#SUCCESS} if it serves them. */
    public static Status ofPath(Volume volume) {
        Replication replication = volume.replication();
        return replication == null
                ? Status.SUCCESS
                : switch (replication.role()) {
                    case LEADER -> Status.SUCCESS;
                    case ELECTING -> Status.ANA_TRANSITION;
                    case STANDBY, NO_QUORUM -> Status.ANA_INACCESSIBLE;
                };
    }

    static Status of(VolumeIo io) {
        return switch (io.status()) {
            case OK -> Status.SUCCESS;
            case DAMAGED -> Status.UNRECOVERED_READ_ERROR;
            case MISCOMPARE -> Status.COMPARE_FAILURE;
            case NO_SPACE -> Status.CAPACITY_EXCEEDED;
            case UNAVAILABLE -> Status.NAMESPACE_UNAVAILABLE;
            case NOT_LEADER -> Status.ANA_TRANSITION;
            // An ANA status says that the command has done nothing. A repeated Compare and Write could miscompare
            // against the data that it wrote itself, but a host can safely send any other command again.
            case IN_DOUBT ->
                io.op() == VolumeIo.Op.COMPARE_AND_WRITE ? Status.INTERNAL_PATH_ERROR : Status.ANA_TRANSITION;
        };
    }

    /** Translates the failure of a future that a command has waited for. */
    static CommandFailure of(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        if (cause instanceof CommandFailure known) {
            return known;
        }
        if (!(cause instanceof ReservationException refusal)) {
            throw new IllegalStateException(cause);
        }
        return new CommandFailure(
                switch (refusal.reason()) {
                    case CONFLICT -> Status.RESERVATION_CONFLICT;
                    case INVALID_TYPE, INVALID_PARAMETER, INVALID_RELEASE -> Status.INVALID_FIELD;
                    case TOO_MANY_REGISTRANTS -> Status.CAPACITY_EXCEEDED;
                    case STORE_FAILED -> Status.NAMESPACE_UNAVAILABLE;
                    case NO_LEADER -> Status.ANA_TRANSITION;
                    case IN_DOUBT -> Status.INTERNAL_PATH_ERROR;
                });
    }

    /** The status of the second of two fused commands. A host has to see that both may go to another path. */
    static Status ofSecondFused(Status first) {
        return switch (first) {
            case SUCCESS, ANA_TRANSITION, ANA_INACCESSIBLE, INTERNAL_PATH_ERROR -> first;
            default -> Status.FAILED_FUSED_COMMAND;
        };
    }

    /** The fault to count for a failed command. Empty for a routine failure, such as a miscompare. */
    static Optional<TrafficCounters.Fault> faultOf(Status status) {
        return Optional.ofNullable(
                switch (status) {
                    case UNRECOVERED_READ_ERROR -> TrafficCounters.Fault.DAMAGED;
                    case CAPACITY_EXCEEDED -> TrafficCounters.Fault.NO_SPACE;
                    case NAMESPACE_UNAVAILABLE -> TrafficCounters.Fault.UNAVAILABLE;
                    case RESERVATION_CONFLICT, NAMESPACE_WRITE_PROTECTED -> TrafficCounters.Fault.DENIED;
                    case INTERNAL_ERROR -> TrafficCounters.Fault.INTERNAL;
                    default -> null;
                });
    }
}
