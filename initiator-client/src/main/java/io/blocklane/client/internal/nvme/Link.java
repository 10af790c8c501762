package io.blocklane.client.internal.nvme;

import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.internal.proto.MalformedException;
import java.io.IOException;

/** Carries the capsules and the data of one queue. One thread uses a link at a time, and none after an exception. */
interface Link {
    /** The queue's side of its link. */
    interface Commands {
        NvmeCommand inFlight(int commandId) throws MalformedException;

        void completed(NvmeCommand command);
    }

    /** Sets how much data the capsule of a command may hold, other than that of a fabrics command. */
    void allowInCapsule(int bytes);

    /** Fills in the command's data descriptor, and queues the command. Returns false if there is no room for it now. */
    boolean trySend(NvmeCommand command) throws IOException;

    /** Sends and receives. Returns the work done, or 0 if none. */
    int poll(Commands commands) throws IOException;

    void watch(EventWaiter waiter) throws IOException;

    default void forgetRetiredMemory() {}

    void close();
}
