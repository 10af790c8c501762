package io.blocklane.client;

import io.blocklane.client.internal.Identity;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How to log in. Immutable: each {@code with} method returns a copy. */
public final class MountOptions {
    private final @Nullable String initiatorName;
    private final @Nullable ChapCredentials chap;
    private final boolean digests;
    private final Duration timeout;

    private MountOptions(
            @Nullable String initiatorName, @Nullable ChapCredentials chap, boolean digests, Duration timeout) {
        this.initiatorName = initiatorName;
        this.chap = chap;
        this.digests = digests;
        this.timeout = timeout;
    }

    public static MountOptions defaults() {
        return new MountOptions(null, null, false, Duration.ofSeconds(30));
    }

    /** An IQN. Over SRP, the port identifier is derived from it, or may be given instead, as 32 hex digits. */
    public MountOptions withInitiatorName(String name) {
        return new MountOptions(Identity.checkName(name), chap, digests, timeout);
    }

    /** Answers the target if it asks for CHAP. A secret has at least 12 characters. SRP has no authentication. */
    public MountOptions withChap(String user, String secret) {
        return new MountOptions(initiatorName, new ChapCredentials(user, secret, null, null), digests, timeout);
    }

    /** As {@link #withChap}, and the login fails unless the target proves that it knows {@code targetSecret}. */
    public MountOptions withMutualChap(String user, String secret, String targetUser, String targetSecret) {
        return new MountOptions(
                initiatorName, new ChapCredentials(user, secret, targetUser, targetSecret), digests, timeout);
    }

    /** Whether to insist on CRC32C digests of headers and data over TCP. Without this, the target chooses. */
    public MountOptions withDigests(boolean required) {
        return new MountOptions(initiatorName, chap, required, timeout);
    }

    /** How long each step of the login, and later each command, may take before the connection is given up. */
    public MountOptions withTimeout(Duration limit) {
        if (limit.toMillis() < 1 || limit.toDays() > 0) {
            throw new IllegalArgumentException("the timeout must be from 1 ms to below a day, not " + limit);
        }
        return new MountOptions(initiatorName, chap, digests, limit);
    }

    /** By default {@code iqn.2026-12.io.blocklane.client:HOSTNAME}. */
    public String initiatorName() {
        return initiatorName == null ? Identity.defaultName() : initiatorName;
    }

    Identity identity() {
        return new Identity(initiatorName(), chap);
    }

    boolean digests() {
        return digests;
    }

    Duration timeout() {
        return timeout;
    }
}
