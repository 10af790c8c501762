package io.blocklane.internal.server.cluster;

import io.blocklane.internal.api.Verification;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Debounce;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One comparison of a group's replicas by their digests, which an administrator or a scrub has asked for. Any node can
 * follow the round in the other nodes' reports.
 *
 * @param index the log index of the digest entry that began the round
 */
record VerificationRound(NodeContext node, Gossip gossip, Group group, long index) {
    private static final Logger LOG = LoggerFactory.getLogger(VerificationRound.class);
    private static final Duration POLL = Duration.ofMillis(50);
    private static final long NOT_BEGUN = -1;

    /** Is polled during the wait, and throws to cancel it. */
    interface Cancellation {
        void check() throws IOException;
    }

    static VerificationRound begin(NodeContext node, Gossip gossip, Group group) {
        try {
            return new VerificationRound(node, gossip, group, group.onLeader(new Request.Verify(group.number())));
        } catch (IOException e) {
            LOG.warn("Cannot compare the replicas of group {}: {}", group.number(), e.getMessage());
            return new VerificationRound(node, gossip, group, NOT_BEGUN);
        }
    }

    /**
     * Waits for the round's result, for as long as any replica is hashing. If a later round begins meanwhile, this
     * returns the result of the later round.
     */
    Verification.GroupDigests await(Cancellation cancellation) throws IOException {
        if (index == NOT_BEGUN) {
            return new Verification.GroupDigests(group.number(), false, false, index, Map.of());
        }
        Debounce idle = new Debounce(node.clock());
        while (true) {
            Map<String, NodeReport.Verification> contents = gossip.contents(group.number());
            contents.keySet().retainAll(group.holders());
            long latest = contents.values().stream()
                    .mapToLong(NodeReport.Verification::round)
                    .reduce(index, Math::max);
            boolean busy = contents.values().stream().anyMatch(NodeReport.Verification::busy);
            boolean awaited = group.holders().stream()
                    .filter(name -> gossip.log(name, group.number()).isPresent())
                    .map(contents::get)
                    .anyMatch(content -> content == null || (content.round() < latest && content.differedAt() < index));
            if (idle.isTrueFor(!busy, node.options().patience()) || !(busy || awaited)) {
                return result(contents, latest);
            }
            if (node.isStopping()) {
                throw new InterruptedIOException("the server is stopping");
            }
            cancellation.check();
            node.clock().sleep(POLL);
        }
    }

    private Verification.GroupDigests result(Map<String, NodeReport.Verification> contents, long latest) {
        Map<String, String> digests = new TreeMap<>();
        contents.forEach((name, content) -> {
            if (content.round() == latest && content.digest() != null) {
                digests.put(name, content.digest());
            }
        });
        boolean differs = Set.copyOf(digests.values()).size() > 1
                || contents.values().stream().anyMatch(content -> content.differedAt() >= index);
        return new Verification.GroupDigests(
                group.number(), !differs && digests.keySet().containsAll(group.holders()), differs, latest, digests);
    }
}
