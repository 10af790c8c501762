package io.blocklane.client.internal.multipath;

import io.blocklane.client.RailStatus;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.client.internal.session.VolumeDescription;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * One URI of a mount, with the health and traffic that its paths have observed. Each queue has its own {@link Path} on
 * each rail, so all queue and recovery threads share a rail.
 */
final class Rail {

    private static final String UNTRIED = "it is not connected yet";

    final TargetUri uri;
    final LongAdder bytes = new LongAdder();

    /** Why the rail is down, or null while it is up. */
    volatile @Nullable String fault = UNTRIED;

    volatile String portalGroup = "";
    /** The number of the Blocklane cluster node that the rail leads to, once that is known. */
    volatile int node = VolumeDescription.NO_NODE;

    Rail(TargetUri uri) {
        this.uri = uri;
    }

    /** Marks the rail as up. One path's failure does not mean that the rail is down, if another path gets answers. */
    void answered() {
        if (fault != null) {
            fault = null;
        }
    }

    void resetStatus() {
        fault = UNTRIED;
    }

    boolean isUp() {
        return fault == null;
    }

    /** Whether a login on this rail reaches the same target port as {@code other}, and so can replace its session. */
    boolean reachesPortOf(Rail other) {
        return uri.target().equalsIgnoreCase(other.uri.target())
                && portalGroup.equals(other.portalGroup)
                && node == other.node;
    }

    RailStatus status() {
        return new RailStatus(uri.toString(), Optional.ofNullable(fault), bytes.sum());
    }
}
