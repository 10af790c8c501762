package io.blocklane.client.internal.session;

/** Which way a command's data goes, as the initiator sees it. */
public enum Direction {
    NONE,
    IN,
    OUT
}
