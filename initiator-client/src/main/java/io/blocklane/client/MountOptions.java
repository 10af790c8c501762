package io.blocklane.client;

import io.blocklane.client.internal.Identity;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How to log in. Immutable: each {@code with} method returns a copy. */
public final class MountOptions {
    private final @Nullable String initiatorName;
    private final Duration timeout;

    private MountOptions(@Nullable String initiatorName, Duration timeout) {
        this.initiatorName = initiatorName;
        this.timeout = timeout;
    }

    public static MountOptions defaults() {
        return new MountOptions(null, Duration.ofSeconds(30));
    }

    /** An IQN. Over SRP, the port identifier is derived from it, or may be given instead, as 32 hex digits. */
    public MountOptions withInitiatorName(String name) {
        return new MountOptions(Identity.checkName(name), timeout);
    }

    /** How long the login, and later each command, may take before the connection is given up. */
    public MountOptions withTimeout(Duration limit) {
        if (limit.toMillis() < 1 || limit.toDays() > 0) {
            throw new IllegalArgumentException("the timeout must be from 1 ms to below a day, not " + limit);
        }
        return new MountOptions(initiatorName, limit);
    }

    /** By default {@code iqn.2026-12.io.blocklane.client:HOSTNAME}. */
    public String initiatorName() {
        return initiatorName == null ? Identity.defaultName() : initiatorName;
    }

    public Duration timeout() {
        return timeout;
    }
}
