package io.blocklane.client.internal.session;

import java.io.IOException;
import java.util.function.Consumer;

/**
 * A logged-in connection to one volume. One thread drives a session at a time, and the session is unusable after an
 * exception. The blocking methods wait for at most the mount's rail timeout, and may be called only while no command is
 * in flight.
 */
public interface Session {
    /** Logs in over the transport that the URI names. */
    interface Factory {
        Session connect(Login login) throws IOException;
    }

    /** Queries the volume's description, and blocks for the answer. Call this before submitting any command. */
    VolumeDescription describe() throws IOException;

    /**
     * Identifies the portal group. Logins through portals of the same group reach the same target port, so one login
     * can replace another.
     */
    String portalGroup();

    /** Returns false if there is no credit or no room for the command now. */
    boolean trySubmit(Command command) throws IOException;

    /** Sends the submitted commands, and passes on the completed ones. Returns the work done, or 0 if none. */
    int poll(Consumer<Command> completed) throws IOException;

    /** Makes the next sleep end when there is something to poll. */
    void watch(EventWaiter waiter) throws IOException;

    /** Revokes the target's access to memory that has been retired from its pool. */
    void forgetRetiredMemory();

    /**
     * Blocks until the command has its outcome, and resends the command if the target asks for that. An exception means
     * that the session failed; a failure of the command is reported in its outcome.
     */
    void run(Command command) throws IOException;

    /**
     * Blocks until no command of an earlier login with the same port number can change the volume. In SCSI, the login
     * itself sees to that.
     */
    default void awaitReplacement() throws IOException {}

    /**
     * Resets the volume, and blocks until that is done. Afterwards no command that any host sent to this target earlier
     * can change the volume.
     */
    void resetVolume() throws IOException;

    /** Logs out, if the protocol has a logout, and blocks until that is done. */
    void logOut() throws IOException;

    /** Closes the connection. Afterwards the target can access none of the initiator's memory. */
    void close();
}
