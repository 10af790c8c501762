package io.blocklane.client.internal.session;

import io.blocklane.internal.proto.LaneAlias;
import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/**
 * The target to log in to, and the identity to log in with.
 *
 * @param portNumber distinguishes this path from the host's other paths. A login with the same number replaces the
 *     earlier session
 * @param lane null for the target's default lane
 */
public record Login(
        TargetUri uri,
        Settings settings,
        long portNumber,
        @Nullable String lane,
        int typeOfService) {
    private static final SecureRandom RANDOM = new SecureRandom();

    /** Creates a login with a random port number, which the target sees as a new initiator port. */
    public static Login fresh(TargetUri uri, Settings settings, @Nullable String lane, int typeOfService) {
        return new Login(uri, settings, RANDOM.nextLong(), lane, typeOfService);
    }

    public Login through(TargetUri portal) {
        return new Login(portal, settings, portNumber, lane, typeOfService);
    }

    public String targetName() {
        return lane == null ? uri.target() : new LaneAlias(uri.target(), lane).toString();
    }

    /**
     * Whether the path has its own initiator port. It has none if the user fixed the SRP port id, because all of the
     * host's paths then share that id.
     */
    public boolean hasOwnNexus() {
        return !settings.identity().isBarePortId();
    }

    public RefusedException refusal(String reason, boolean temporary) {
        return new RefusedException(
                (uri.target().isEmpty() ? uri.host() : targetName()) + " refused the login of "
                        + (uri.transport().isNvme()
                                ? settings.identity().nqn()
                                : settings.identity().name()) + ": " + reason,
                temporary);
    }
}
