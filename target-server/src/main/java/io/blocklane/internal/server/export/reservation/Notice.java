package io.blocklane.internal.server.export.reservation;

/** What a registrant has to be told after another one changed the reservations. SCSI sends it as a unit attention. */
public enum Notice {
    RESERVATION_RELEASED,
    RESERVATION_PREEMPTED,
    REGISTRATION_PREEMPTED
}
