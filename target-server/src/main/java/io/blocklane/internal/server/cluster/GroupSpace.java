package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.volume.VolumeSpace;
import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports the space that a group's volumes use. The figures come from the group's leader or, if no leader answers, from
 * this node's replica, if it has one.
 */
final class GroupSpace {
    private static final Logger LOG = LoggerFactory.getLogger(GroupSpace.class);

    private final NodeContext node;
    private final Group group;
    private final Membership membership;
    private final Peers peers;
    /**
     * The leader's last answers by volume id, for a group that this node has no replica of. {@link #questions} holds
     * what to ask the leader next.
     */
    private final Map<Long, VolumeSpace> answers = new ConcurrentHashMap<>();

    private final Map<Long, List<Long>> questions = new ConcurrentHashMap<>();
    private final AtomicBoolean asking = new AtomicBoolean();

    GroupSpace(NodeContext node, Group group, Membership membership, Peers peers) {
        this.node = node;
        this.group = group;
        this.membership = membership;
        this.peers = peers;
    }

    VolumeSpace of(long id, List<Long> snapshots) {
        return askLeader(new Request.Space(id, snapshots))
                .or(() -> own(id, snapshots))
                .orElse(VolumeSpace.NONE);
    }

    List<VolumeSpace> ofSnapshots(List<Long> ids) {
        if (!membership.has(Feature.SPACE_OF_MANY)) {
            return ids.stream().map(id -> of(id, List.of())).toList();
        }
        return askLeader(new Request.SpaceOfEach(group.number(), ids))
                .map(Request.Spaces::spaces)
                .or(() -> Optional.ofNullable(group.local().replica())
                        .map(replica -> replica.store().spaceOfSnapshots(ids)))
                .orElse(Collections.nCopies(ids.size(), VolumeSpace.NONE));
    }

    /**
     * Returns the volume's space without waiting for another node. If this node has no replica, it returns the leader's
     * previous answer, and asks again in the background.
     */
    Optional<VolumeSpace> recent(long id, List<Long> snapshots) {
        Optional<VolumeSpace> own = group.local().joined() == null ? Optional.empty() : own(id, snapshots);
        if (own.isPresent()) {
            return own;
        }
        if (group.leader() == null) {
            return Optional.of(answers.getOrDefault(id, VolumeSpace.NONE));
        }
        questions.put(id, snapshots);
        if (!asking.getAndSet(true)) {
            node.background().execute(this::askInBackground);
        }
        return Optional.ofNullable(answers.get(id));
    }

    private void askInBackground() {
        try {
            answers.keySet().retainAll(membership.catalog().state().namesById().keySet());
            while (!questions.isEmpty()) {
                new HashMap<>(questions).forEach((id, snapshots) -> {
                    questions.remove(id);
                    askLeader(new Request.Space(id, snapshots)).ifPresent(space -> answers.put(id, space));
                });
            }
        } finally {
            asking.set(false);
        }
    }

    private Optional<VolumeSpace> own(long id, List<Long> snapshots) {
        return Optional.ofNullable(group.local().replica())
                .map(replica -> replica.store().space(id, snapshots));
    }

    private <R> Optional<R> askLeader(Request<R> request) {
        String leader = group.leader();
        try {
            return leader == null
                    ? Optional.empty()
                    : Optional.of(peers.call(leader, request, node.options().callTimeout()));
        } catch (IOException e) {
            LOG.debug("Node {} does not say what group {} holds: {}", leader, group.number(), e.getMessage());
            return Optional.empty();
        }
    }
}
