package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.NotListeningException;
import io.blocklane.internal.server.cluster.node.RefusedException;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Peers;
import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The latest {@link NodeReport} of every node, which {@link Heartbeats} collects. The reports guide placement, resyncs
 * and the choice of leaders. They can be out of date, so only {@link QuorumRecovery}, which an admin has to ask for,
 * risks data on them.
 */
public final class Gossip implements Peers.Directory {
    private static final Logger LOG = LoggerFactory.getLogger(Gossip.class);

    private final NodeContext node;
    private final Membership membership;
    private final Map<String, NodeReport> reports = new ConcurrentHashMap<>();
    private final Map<String, IOException> failures = new ConcurrentHashMap<>();

    public Gossip(NodeContext node, Membership membership) {
        this.node = node;
        this.membership = membership;
    }

    /**
     * Returns the addresses of the nodes to call, by name. They include nodes from the newer catalogs of others: a node
     * that was away does not know the nodes added since, and may need to resync from them.
     */
    Map<String, String> contacts() {
        Map<String, String> contacts = new HashMap<>(node.options().peers());
        reports.values().stream()
                .filter(report -> report.catalog() > membership.catalog().version())
                .forEach(report -> contacts.putAll(report.addresses()));
        membership.map().removed().forEach(contacts::remove);
        contacts.putAll(membership.addresses());
        return contacts;
    }

    @Override
    public Optional<String> addressOf(String name) {
        return Optional.ofNullable(contacts().get(name));
    }

    @Override
    public Set<String> nodesUp() {
        return reports().keySet();
    }

    void forgetAllBut(Set<String> names) {
        reports.keySet().retainAll(names);
        failures.keySet().retainAll(names);
    }

    /** Stores a node's report. Returns whether the node was down until now. */
    boolean recordReport(String name, NodeReport report) {
        reports.put(name, report);
        return failures.remove(name) != null;
    }

    void recordFailure(String name, IOException failure) {
        // A node that is stopping can call nobody, and still needs the reports to choose its successors.
        if (node.isStopping()) {
            return;
        }
        reports.remove(name);
        IOException earlier = failures.put(name, failure);
        if (earlier == null || isRefusal(failure) != isRefusal(earlier)) {
            LOG.warn(
                    "Node {} {}: {}",
                    name,
                    failure instanceof RefusedException ? "refuses this one" : "is out of reach",
                    failure.getMessage());
        }
    }

    private static boolean isRefusal(IOException failure) {
        return failure instanceof RefusedException
                || String.valueOf(failure.getMessage()).contains("certificate");
    }

    /** The reports of the nodes that are up, this one included, by node name. */
    public Map<String, NodeReport> reports() {
        return Collections.unmodifiableMap(reports);
    }

    public Optional<NodeReport.ReplicaReport> replica(String name, int group) {
        return Optional.ofNullable(reports.get(name))
                .map(report -> report.replicas().get(group));
    }

    /** The log state that a node reports for its replica. Empty unless the replica has joined its group. */
    public Optional<NodeReport.Log> log(String name, int group) {
        return replica(name, group).map(NodeReport.ReplicaReport::log);
    }

    /** The log states of all replicas that have joined the group, by node name. */
    public Map<String, NodeReport.Log> logs(int group) {
        Map<String, NodeReport.Log> logs = new HashMap<>();
        reports.keySet().forEach(name -> log(name, group).ifPresent(log -> logs.put(name, log)));
        return logs;
    }

    /** The verification states of the group's replicas that report one, by node name. */
    public Map<String, NodeReport.Verification> contents(int group) {
        Map<String, NodeReport.Verification> contents = new HashMap<>();
        reports.keySet()
                .forEach(name -> replica(name, group)
                        .map(NodeReport.ReplicaReport::content)
                        .ifPresent(content -> contents.put(name, content)));
        return contents;
    }

    /** Whether the replica counts as verified. Below the feature level that compares replicas, every replica does. */
    public boolean isVerified(String name, int group) {
        return !membership.has(Feature.REPLICA_DIGESTS)
                || replica(name, group)
                        .map(NodeReport.ReplicaReport::content)
                        .filter(content -> content.standing() == NodeReport.Standing.VERIFIED)
                        .isPresent();
    }

    /** Among the other nodes whose log state passes the test, returns the node with the highest term. */
    public Optional<String> latest(int group, Predicate<NodeReport.Log> test) {
        return reports.keySet().stream()
                .filter(name -> !name.equals(node.name()))
                .flatMap(name -> log(name, group).filter(test).map(log -> Map.entry(name, log.term())).stream())
                .max(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey);
    }

    public Optional<String> problem(String name) {
        return Optional.ofNullable(failures.get(name)).map(IOException::getMessage);
    }

    /** The nodes that have failed their last call. */
    public Set<String> nodesDown() {
        return Set.copyOf(failures.keySet());
    }

    /** Those of the nodes that are up whose last call to that node has failed. */
    public Set<String> nodesNotReaching(String name) {
        return reports.entrySet().stream()
                .filter(report -> report.getKey().equals(node.name())
                        ? !reports.containsKey(name)
                        : report.getValue().unreached().contains(name))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** Whether the last call to the node has found its machine up, and the node not running. */
    public boolean isNotListening(String name) {
        return failures.get(name) instanceof NotListeningException;
    }

    /** The reason why another node refuses this one as a member, if any node does. */
    public Optional<String> refusal() {
        return failures.values().stream()
                .filter(RefusedException.class::isInstance)
                .map(IOException::getMessage)
                .findAny();
    }

    /**
     * Whether every node has been called, none has refused this node, and at least one other has accepted its identity.
     */
    public boolean isAdmitted() {
        return refusal().isEmpty()
                && reports.keySet().stream().anyMatch(name -> !name.equals(node.name()))
                && membership.addresses().keySet().stream()
                        .allMatch(name -> reports.containsKey(name) || failures.containsKey(name));
    }
}
