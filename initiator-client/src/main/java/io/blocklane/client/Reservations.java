package io.blocklane.client;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Persistent reservations, with which hosts share a volume or fence each other off. Reservations outlast the
 * mount. A call that a reservation forbids fails with a {@link ScsiException} whose
 * {@link ScsiException#isReservationConflict} is true.
 */
public interface Reservations {
    /**
     * The reservation types. The first two admit only one path, so they suit only a mount with one rail and no
     * {@link IoQueue}.
     */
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

    /**
     * @param keys one key for each registered path, of every host
     */
    record State(List<Long> keys, Optional<Holder> holder) {}

    /** Registers a nonzero key on every path, including the paths of later queues and of rails that reconnect. */
    void register(long key) throws IOException;

    /** Removes every registration of this mount's key, which also releases a reservation held under that key. */
    void unregister() throws IOException;

    void reserve(Type type) throws IOException;

    void release() throws IOException;

    /** Removes the victim's registrations, aborts its commands, and takes over its reservation if it has one. */
    void preempt(long victim, Type type) throws IOException;

    State state() throws IOException;
}
