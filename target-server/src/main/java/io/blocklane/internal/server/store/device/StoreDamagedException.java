package io.blocklane.internal.server.store.device;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A store has gone back in time, lacks a file or has corrupt metadata. The message names the file and what is lost.
 * Trying again does not help: the store has to be rebuilt from another copy, or an admin has to accept the loss.
 */
public final class StoreDamagedException extends IOException {
    private static final String WAY_OUT = ". Put the file back, or go on without it with `blocklane accept-loss`";

    private final String loss;

    public StoreDamagedException(String loss) {
        this(loss, null);
    }

    public StoreDamagedException(String loss, @Nullable Throwable cause) {
        super(loss + WAY_OUT, cause);
        this.loss = loss;
    }

    /** The message without its advice. */
    public String loss() {
        return loss;
    }
}
