package io.blocklane.client.internal.scsi;

import io.blocklane.client.internal.session.Sleeper;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Carries SCSI commands over one logged-in connection. One thread drives it at a time, and an exception ends it. */
public interface ScsiTransport {
    boolean isRdma();

    /** Logins through portals with equal groups reach one target port, so that one can replace another. */
    String portalGroup();

    /** False if there is no credit or no room for it now. */
    boolean trySubmit(ScsiCommand command) throws IOException;

    /** Sends what was submitted, and hands over the commands that are done. Returns how much there was to do. */
    int poll(Consumer<ScsiCommand> completed) throws IOException;

    /** Has the next sleep end when there is something to poll. */
    void watch(Sleeper sleeper) throws IOException;

    /** Withdraws the target's access to memory that has left its pool. */
    void forgetRetiredMemory();

    /** Blocks. Only for a session with no command in flight. */
    void resetLogicalUnit(int lun, Duration timeout) throws IOException;

    /** Says goodbye, where the protocol has a way to, once no command is in flight. */
    default void logOut() throws IOException {}

    /** Afterwards the target can reach none of our memory. */
    void close();

    /** Drives the session until the condition holds. The commands that complete meanwhile go to {@code completed}. */
    default void await(BooleanSupplier condition, Consumer<ScsiCommand> completed, Duration timeout)
            throws IOException {
        long deadline = System.nanoTime() + timeout.toNanos();
        try (Sleeper sleeper = Sleeper.open(!isRdma(), isRdma())) {
            while (!condition.getAsBoolean()) {
                long left = deadline - System.nanoTime();
                if (left < 0) {
                    throw new IOException("the target did not answer within " + timeout.toMillis() + " ms");
                }
                if (poll(completed) == 0) {
                    watch(sleeper);
                    sleeper.sleep((int) TimeUnit.NANOSECONDS.toMillis(left) + 1);
                }
            }
        }
    }
}
