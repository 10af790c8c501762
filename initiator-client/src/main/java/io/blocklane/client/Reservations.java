package io.blocklane.client;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * SCSI persistent reservations, with which hosts share a volume or fence each other off. They outlast the mount. A call
 * that they forbid fails with a {@link ScsiException} for which {@link ScsiException#isReservationConflict} holds.
 */
public interface Reservations {
    /** The first two admit one path only, so they suit a mount with one rail and no {@link IoQueue}. */
    enum Type {
        WRITE_EXCLUSIVE,
        EXCLUSIVE_ACCESS,
        WRITE_EXCLUSIVE_REGISTRANTS_ONLY,
        EXCLUSIVE_ACCESS_REGISTRANTS_ONLY,
        WRITE_EXCLUSIVE_ALL_REGISTRANTS,
        EXCLUSIVE_ACCESS_ALL_REGISTRANTS
    }

    /** @param key 0 if all registrants hold the reservation */
    record Holder(long key, Type type) {}

    /** @param keys one for each registered path, of every host */
    record State(List<Long> keys, Optional<Holder> holder) {}

    /** Registers a key, other than 0, on every path: also on those of later queues, and of rails that come back. */
    void register(long key) throws IOException;

    /** Removes every registration of this mount's key, and with them its reservation. */
    void unregister() throws IOException;

    void reserve(Type type) throws IOException;

    void release() throws IOException;

    /** Removes the victim's registrations, aborts its commands, and takes over its reservation if it has one. */
    void preempt(long victim, Type type) throws IOException;

    State state() throws IOException;
}
