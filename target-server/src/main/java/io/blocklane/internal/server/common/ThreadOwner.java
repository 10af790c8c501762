package io.blocklane.internal.server.common;

import org.jspecify.annotations.Nullable;

/**
 * Checks, in production too, that only one thread changes some state. The first thread to call {@link #check} becomes
 * the owner.
 */
public final class ThreadOwner {
    private final String rule;
    private @Nullable Thread owner;

    /** @param rule says, for the error, who may change what */
    public ThreadOwner(String rule) {
        this.rule = rule;
    }

    public void check() {
        if (owner == null) {
            owner = Thread.currentThread();
        }
        Invariant.check(owner == Thread.currentThread(), rule);
    }

    /** Lets another thread become the owner. The present owner calls it, before it starts that thread. */
    public void release() {
        owner = null;
    }
}
