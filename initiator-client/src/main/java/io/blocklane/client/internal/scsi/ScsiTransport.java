package io.blocklane.client.internal.scsi;

import io.blocklane.client.internal.session.EventWaiter;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Carries SCSI commands over one logged-in connection. One thread drives a transport at a time, and the transport is
 * unusable after an exception.
 */
public interface ScsiTransport {
    boolean isRdma();

    /**
     * Identifies the portal group. Logins through portals of the same group reach the same target port, so one login
     * can replace another.
     */
    String portalGroup();

    /** Queues a command. Returns false if there is no credit or no room for it now. */
    boolean trySubmit(ScsiCommand command) throws IOException;

    /** Sends the submitted commands, and passes on the completed ones. Returns the work done, or 0 if none. */
    int poll(Consumer<ScsiCommand> completed) throws IOException;

    /** Makes the waiter's next sleep end when there is something to poll. */
    void watch(EventWaiter waiter) throws IOException;

    /** Revokes the target's access to memory that has been retired from its pool. */
    void forgetRetiredMemory();

    /** Sends a LOGICAL UNIT RESET and waits for the response. No command may be in flight. */
    void resetLogicalUnit(int lun, Duration timeout) throws IOException;

    /** Logs out, if the protocol has a logout. No command may be in flight. */
    default void logOut() throws IOException {}

    /** Closes the connection. Afterwards the target can access none of the initiator's memory. */
    void close();

    /** Drives the session until the condition holds. The commands that complete meanwhile go to {@code completed}. */
    default void await(BooleanSupplier condition, Consumer<ScsiCommand> completed, Duration timeout)
            throws IOException {
        long deadline = System.nanoTime() + timeout.toNanos();
        try (EventWaiter waiter = EventWaiter.open(!isRdma(), isRdma())) {
            while (!condition.getAsBoolean()) {
                long left = deadline - System.nanoTime();
                if (left < 0) {
                    throw new IOException("the target did not answer within " + timeout.toMillis() + " ms");
                }
                if (poll(completed) == 0) {
                    watch(waiter);
                    waiter.sleep((int) TimeUnit.NANOSECONDS.toMillis(left) + 1);
                }
            }
        }
    }
}
