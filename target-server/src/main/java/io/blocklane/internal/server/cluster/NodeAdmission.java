package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.RefusedException;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BiConsumer;

/** Decides whether another node may take part in the cluster, and logs those that may not. */
final class NodeAdmission {
    /** A refused node keeps retrying, so at most one refusal is reported in each such interval. */
    private static final Duration REFUSAL_INTERVAL = Duration.ofSeconds(10);

    private final Clock clock;
    private final Membership membership;
    private final BiConsumer<String, String> refusals;
    private volatile long nextRefusalAt;

    NodeAdmission(Clock clock, Membership membership, BiConsumer<String, String> refusals) {
        this.clock = clock;
        this.membership = membership;
        this.refusals = refusals;
        nextRefusalAt = clock.nanoTime();
    }

    /**
     * Refuses a node whose feature level is too low, or whose data directory is not the one that it joined with. A node
     * that has lost its disk has forgotten its votes and acknowledgements, so it must not rejoin under its old
     * identity.
     */
    void admit(Request.Hello hello) throws RefusedException {
        String name = hello.name();
        Optional<String> refusal = FeatureLevel.refusal(
                        membership.map(), name, Math.max(hello.level(), ClusterMap.FIRST_LEVEL))
                .or(
                        () -> membership
                                .map()
                                .find(name)
                                .filter(node -> !node.directory().isEmpty()
                                        && !node.directory().equals(hello.directory()))
                                .map(
                                        node -> "node " + name
                                                + " does not have the data directory that it joined with: put that back, or use `blocklane cluster replace`"));
        if (refusal.isPresent()) {
            noteRefusal("node " + Names.quote(name), refusal.get());
            throw new RefusedException(refusal.get());
        }
    }

    boolean isRemoved(String name) {
        return membership.map().removed().contains(name);
    }

    void noteRefusal(String who, String why) {
        if (clock.hasReached(nextRefusalAt)) {
            nextRefusalAt = clock.after(REFUSAL_INTERVAL);
            refusals.accept(who, why);
        }
    }
}
