package io.blocklane.client.internal.session;

import java.io.IOException;
import java.util.function.Consumer;

/**
 * A logged-in connection to one volume. One thread drives it at a time, and an exception ends the session. The methods
 * that block wait for at most the mount's rail timeout, and are only for a session with no command in flight.
 */
public interface Session {
    /** Logs in over the transport that the URI names. */
    interface Factory {
        Session connect(Login login) throws IOException;
    }

    /** Blocks. It has to be called before any command. */
    VolumeDescription describe() throws IOException;

    /** Logins through portals with equal groups reach one target port, so that one can replace the other. */
    String portalGroup();

    /** Returns false if there is no credit or no room for the command now. */
    boolean trySubmit(Command command) throws IOException;

    /** Sends what was submitted, and hands over the commands that have their outcome. Returns how much there was to do. */
    int poll(Consumer<Command> completed) throws IOException;

    /** Makes the next sleep end when there is something to poll. */
    void watch(Sleeper sleeper) throws IOException;

    /** Withdraws the target's access to memory that has left its pool. */
    void forgetRetiredMemory();

    /** Blocks until the command has its outcome, and repeats it if the target asks for that. It throws if the session fails. */
    void run(Command command) throws IOException;

    /** Blocks. Afterwards no command that any host has sent to this target before can change the volume. */
    void resetVolume() throws IOException;

    /** Blocks. It says goodbye, if the protocol has a way to. */
    void logOut() throws IOException;

    /** Afterwards the target can reach none of our memory. */
    void close();
}
