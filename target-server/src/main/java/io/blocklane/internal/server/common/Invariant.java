package io.blocklane.internal.server.common;

/** Checks that stay on in production, unlike {@code assert}. They are for our own bugs, never for a peer's input. */
public final class Invariant {
    private Invariant() {}

    /** The message is a constant, so that a check that passes costs one branch. */
    public static void check(boolean holds, String whatMustHold) {
        if (!holds) {
            throw new IllegalStateException("broken invariant: " + whatMustHold);
        }
    }
}
