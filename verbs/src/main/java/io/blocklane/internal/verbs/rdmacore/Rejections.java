package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.verbs.RdmaException;
import java.util.Arrays;
import java.util.Map;

/**
 * Says why a connection request was rejected. On InfiniBand and RoCE, the event's status is the reason in the REJ
 * message (InfiniBand Architecture, volume 1, 12.6.7.2). On iWARP it is a negative error number.
 */
final class Rejections {
    private static final int CONSUMER_REJECT = 28;
    private static final String NO_LISTENER = "nothing listens there";
    private static final Map<Integer, String> FABRIC_REASONS = Map.ofEntries(
            Map.entry(1, "the peer has no free queue pair"),
            Map.entry(3, "the peer's RDMA stack is out of resources"),
            Map.entry(4, "the peer timed out"),
            Map.entry(5, "the peer does not support the request"),
            Map.entry(8, NO_LISTENER),
            Map.entry(10, "the peer still has a stale connection with this queue pair number, so try again"),
            Map.entry(12, "the peer does not accept the GID, so check that both ends use one RoCE version"),
            Map.entry(13, "the peer does not accept the LID, so check the subnet manager"),
            Map.entry(14, "the peer does not accept the service level"),
            Map.entry(15, "the peer does not accept the traffic class"),
            Map.entry(17, "the peer does not accept the packet rate"),
            Map.entry(26, "the peer does not accept the path MTU, so give both ends the same MTU"),
            Map.entry(27, "the peer cannot serve that many RDMA READs at once"));

    private Rejections() {}

    /**
     * @param what the failed action, worded to follow "cannot"
     */
    static RdmaException explain(String what, int status, byte[] privateData) {
        // InfiniBand pads every REJ with zeros, so only nonzero data shows that the peer's application answered.
        boolean answered = !Arrays.equals(privateData, new byte[privateData.length]);
        if (answered && (status == CONSUMER_REJECT || status < 0)) {
            return new RdmaException.Rejected(privateData);
        }
        String reason = status < 0
                ? NO_LISTENER
                : status == CONSUMER_REJECT
                        ? "the peer turned the request down, and gave no reason"
                        : FABRIC_REASONS.getOrDefault(status, "the fabric rejected the request") + " (reject reason "
                                + status + ")";
        return new RdmaException("cannot " + what + ": " + reason);
    }
}
