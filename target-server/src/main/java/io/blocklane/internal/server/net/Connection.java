package io.blocklane.internal.server.net;

/**
 * A network connection, as the storage protocol on it sees it. One poller thread owns it, and any thread may call these
 * methods.
 */
public interface Connection {
    /** Runs {@code action} on the poller thread. */
    void execute(Runnable action);

    /** Whether the caller is the poller thread. */
    boolean isOnPollerThread();

    /** Asks the poller thread to call {@link CommandQueue#poll} soon. */
    void wake();

    /** Closes the connection, which then calls {@link CommandQueue#shutDown}. */
    void disconnect(String reason);

    /**
     * Tells this connection that its host has stopped answering on another one. A connection that is unable to probe
     * the host by itself closes.
     */
    default void disconnectIfUnused() {}
}
