package io.blocklane.internal.server.cluster.node;

/** A node's machine has refused the connection, which shows that the node is not running. */
public final class NotListeningException extends UnansweredException {
    public NotListeningException(String message) {
        super(message);
    }
}
