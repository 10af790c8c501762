package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.group.EarlyElection;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.ReplicaLifecycle;
import io.blocklane.internal.server.cluster.group.ReplicaReporter;
import io.blocklane.internal.server.cluster.membership.QuorumRecovery;
import io.blocklane.internal.server.cluster.resync.ReplicaVerifier;
import io.blocklane.internal.server.common.PeriodicTask;
import java.util.List;

/** The parts of one group that the node itself calls. {@link Cluster} builds them. */
record GroupParts(
        Group group,
        ReplicaLifecycle lifecycle,
        ReplicaReporter reporter,
        ReplicaVerifier verifier,
        QuorumRecovery quorumRecovery,
        EarlyElection earlyElection,
        List<PeriodicTask> tasks) {}
