package io.blocklane.client;

import io.blocklane.client.internal.session.Identity;
import io.blocklane.client.internal.session.Settings;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The options of a {@link Mount}. Instances are immutable: each {@code with} method returns a copy. */
public final class MountOptions {
    private Identity identity = new Identity(Identity.defaultName(), null, null);
    private boolean digests;
    private Duration deadline = Duration.ofMinutes(2);
    private Duration railTimeout = Duration.ofSeconds(10);
    private @Nullable String lane;
    private LongConsumer onResize = size -> {};

    private MountOptions() {}

    public static MountOptions defaults() {
        return new MountOptions();
    }

    private MountOptions with(Consumer<MountOptions> change) {
        MountOptions copy = new MountOptions();
        copy.identity = identity;
        copy.digests = digests;
        copy.deadline = deadline;
        copy.railTimeout = railTimeout;
        copy.lane = lane;
        copy.onResize = onResize;
        change.accept(copy);
        return copy;
    }

    /**
     * Sets the initiator's IQN. For an SRP target that admits hosts by port identifier, give that identifier instead,
     * as 32 hex digits. Over NVMe the host's name is the IQN with {@code nqn.} in place of {@code iqn.}, or else an NQN
     * that is given here.
     */
    public MountOptions withInitiatorName(String name) {
        return with(copy -> copy.identity = new Identity(Identity.checkName(name), identity.chap(), identity.dhchap()));
    }

    /**
     * Sets the credentials to use if the target asks for CHAP. A secret has at least 12 characters. SRP has no
     * authentication.
     */
    public MountOptions withChap(String user, String secret) {
        return with(copy -> copy.identity =
                new Identity(identity.name(), new ChapCredentials(user, secret, null, null), identity.dhchap()));
    }

    /** Like {@link #withChap}, but the login also fails unless the target proves that it knows {@code targetSecret}. */
    public MountOptions withMutualChap(String user, String secret, String targetUser, String targetSecret) {
        return with(copy -> copy.identity = new Identity(
                identity.name(), new ChapCredentials(user, secret, targetUser, targetSecret), identity.dhchap()));
    }

    /** Sets the key to use if an NVMe target asks for DH-HMAC-CHAP, as {@code nvme gen-dhchap-key} prints it. */
    public MountOptions withDhchap(String key) {
        return with(copy -> copy.identity = new Identity(identity.name(), identity.chap(), new DhchapKeys(key, null)));
    }

    /**
     * Like {@link #withDhchap}, but the login also fails unless the target proves that it has {@code controllerKey}.
     */
    public MountOptions withMutualDhchap(String key, String controllerKey) {
        return with(copy -> copy.identity = new Identity(
                identity.name(), identity.chap(), new DhchapKeys(key, Objects.requireNonNull(controllerKey))));
    }

    /** Sets whether CRC32C header and data digests are required over TCP. If they are not, the target chooses. */
    public MountOptions withDigests(boolean required) {
        return with(copy -> copy.digests = required);
    }

    /**
     * Sets how long a request may take, including any wait for a rail, before it fails with {@link DeadlineException}.
     * The default is 2 minutes.
     */
    public MountOptions withDeadline(Duration limit) {
        return with(copy -> copy.deadline = checked(limit));
    }

    /**
     * Sets how long a rail may leave a login or its commands unanswered before it is considered down. The default is 10
     * s.
     */
    public MountOptions withRailTimeout(Duration limit) {
        return with(copy -> copy.railTimeout = checked(limit));
    }

    /**
     * Selects the lane for the mount's own calls and for queues that name no lane. Lanes are defined in the server's
     * configuration.
     */
    public MountOptions withLane(String name) {
        return with(copy -> copy.lane = name.toLowerCase(Locale.ROOT));
    }

    /**
     * Sets a listener that receives the volume's new size in bytes. It is called on a library thread, within about 5 s
     * of the change.
     */
    public MountOptions withResizeListener(LongConsumer listener) {
        return with(copy -> copy.onResize = listener);
    }

    /** Returns the initiator name, which defaults to {@code iqn.2026-12.io.blocklane.client:HOSTNAME}. */
    public String initiatorName() {
        return identity.name();
    }

    static Duration checked(Duration limit) {
        if (limit.toDays() > 0 || limit.toMillis() < 1) {
            throw new IllegalArgumentException("a time limit must be from 1 ms to below a day, not " + limit);
        }
        return limit;
    }

    Settings settings() {
        return new Settings(identity, digests, railTimeout, onResize);
    }

    Duration deadline() {
        return deadline;
    }

    @Nullable
    String lane() {
        return lane;
    }
}
