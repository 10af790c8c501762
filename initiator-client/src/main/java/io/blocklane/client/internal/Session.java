package io.blocklane.client.internal;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** A logged-in connection. One thread drives it; only {@link #wake} is for others. An exception ends the session. */
public interface Session {
    /** False if there is no credit for it now. */
    boolean trySubmit(Command command) throws IOException;

    /** Sends what was submitted, and hands over the commands that are done. Returns how much there was to do. */
    int poll(Consumer<Command> completed) throws IOException;

    /** Sleeps until there may be something to poll, at the longest for that time. */
    void await(int millis) throws IOException;

    void wake();

    /** Withdraws the target's access to memory that no command uses any more. */
    void forget(ByteBuffer memory);

    /** Says goodbye, where the protocol has a way to, once no command is in flight. */
    default void logOut() throws IOException {}

    /** Afterwards the target can reach none of our memory. */
    void close();
}
