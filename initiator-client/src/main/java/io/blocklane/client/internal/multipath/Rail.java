package io.blocklane.client.internal.multipath;

import io.blocklane.client.RailStatus;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.client.internal.session.VolumeDescription;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** One URI of a mount, and what its paths have seen of it. Each queue has a path of its own along each rail. */
final class Rail {

    private static final String UNTRIED = "it is not connected yet";

    final TargetUri uri;
    final LongAdder bytes = new LongAdder();

    /** Null while it is up. */
    volatile @Nullable String fault = UNTRIED;

    volatile String portalGroup = "";
    /** The number of the node of a Blocklane cluster that it leads to, once that is known. */
    volatile int node = VolumeDescription.NO_NODE;

    Rail(TargetUri uri) {
        this.uri = uri;
    }

    /** One path's failure does not speak for a rail that another is using. */
    void answered() {
        if (fault != null) {
            fault = null;
        }
    }

    void forget() {
        fault = UNTRIED;
    }

    boolean isUp() {
        return fault == null;
    }

    /** Whether a login along this rail can replace a session along the other. */
    boolean reachesPortOf(Rail other) {
        return uri.target().equalsIgnoreCase(other.uri.target())
                && portalGroup.equals(other.portalGroup)
                && node == other.node;
    }

    RailStatus status() {
        return new RailStatus(uri.toString(), Optional.ofNullable(fault), bytes.sum());
    }
}
