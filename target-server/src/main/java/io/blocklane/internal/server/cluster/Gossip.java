package io.blocklane.internal.server.cluster;

import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What this node has last heard from each.  It steers placement, copies and leadership. Only a {@link Salvage} stakes data on it. */
final class Gossip {
    private static final Logger LOG = LoggerFactory.getLogger(Gossip.class);
    private static final Duration INTERVAL = Duration.ofMillis(500);
    /** Its own room for data is what a leader admits writes by. */
    private static final Duration OWN_INTERVAL = Duration.ofMillis(100);

    private final Node node;
    private final Map<String, NodeReport> reports = new ConcurrentHashMap<>();
    private final Map<String, IOException> failures = new ConcurrentHashMap<>();
    private final Map<String, Chore> callers = new HashMap<>();

    Gossip(Node node) {
        this.node = node;
    }

    /** The nodes to call. One that was away has yet to learn of those that came since, and may need their copies. */
    Map<String, String> contacts() {
        Map<String, String> contacts = new HashMap<>(node.options().peers());
        reports.values().stream()
                .filter(report -> report.catalog() > node.catalog().version())
                .forEach(report -> contacts.putAll(report.addresses()));
        node.map().removed().forEach(contacts::remove);
        contacts.putAll(node.addresses());
        return contacts;
    }

    /** For the node's ticker. */
    void tick() {
        Set<String> names = contacts().keySet();
        Stream.of(callers.keySet(), reports.keySet(), failures.keySet()).forEach(known -> known.retainAll(names));
        for (String name : names) {
            callers.computeIfAbsent(
                            name,
                            unused -> new Chore(
                                    node.background(),
                                    name.equals(node.name()) ? OWN_INTERVAL : INTERVAL,
                                    () -> call(name)))
                    .tick();
        }
    }

    private void call(String name) {
        try {
            reports.put(
                    name,
                    node.peers()
                            .call(
                                    name,
                                    new Request.Hello(
                                            node.name(), node.identity().id(), Feature.SUPPORTED_LEVEL),
                                    node.options().callTimeout()));
            if (failures.remove(name) != null && !name.equals(node.name())) {
                LOG.info("Node {} is up", name);
                node.background().execute(() -> node.raft().reconnect(name));
            }
        } catch (IOException e) {
            reports.remove(name);
            node.peers().disconnect(name);
            IOException earlier = failures.put(name, e);
            if (!node.isStopping() && (earlier == null || isRefusal(e) != isRefusal(earlier))) {
                LOG.warn(
                        "Node {} {}: {}",
                        name,
                        e instanceof RefusedException ? "refuses this one" : "is out of reach",
                        e.getMessage());
            }
        }
    }

    private static boolean isRefusal(IOException failure) {
        return failure instanceof RefusedException
                || String.valueOf(failure.getMessage()).contains("certificate");
    }

    /** Of the nodes that are up, this one included. */
    Map<String, NodeReport> reports() {
        return Collections.unmodifiableMap(reports);
    }

    Optional<NodeReport.Part> replica(String name, int group) {
        return Optional.ofNullable(reports.get(name))
                .map(report -> report.replicas().get(group));
    }

    /** Of a replica that is in its group. */
    Optional<NodeReport.Log> log(String name, int group) {
        return replica(name, group).map(NodeReport.Part::log);
    }

    /** Of all the replicas that are in the group, by node. */
    Map<String, NodeReport.Log> logs(int group) {
        Map<String, NodeReport.Log> logs = new HashMap<>();
        reports.keySet().forEach(name -> log(name, group).ifPresent(log -> logs.put(name, log)));
        return logs;
    }

    /** Of all the replicas that report on their content, by node. */
    Map<String, NodeReport.Content> contents(int group) {
        Map<String, NodeReport.Content> contents = new HashMap<>();
        reports.keySet()
                .forEach(name -> replica(name, group)
                        .map(NodeReport.Part::content)
                        .ifPresent(content -> contents.put(name, content)));
        return contents;
    }

    /** Whether the replica counts as verified. Until replicas can be compared, each does. */
    boolean isVerified(String name, int group) {
        return !node.has(Feature.REPLICA_DIGESTS)
                || replica(name, group)
                        .map(NodeReport.Part::content)
                        .filter(content -> content.standing() == NodeReport.Standing.VERIFIED)
                        .isPresent();
    }

    /** Of the other nodes whose replica passes the test, that in the latest term. */
    Optional<String> latest(int group, Predicate<NodeReport.Log> test) {
        return reports.keySet().stream()
                .filter(name -> !name.equals(node.name()))
                .flatMap(name -> log(name, group).filter(test).map(log -> Map.entry(name, log.term())).stream())
                .max(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey);
    }

    Optional<String> problem(String name) {
        return Optional.ofNullable(failures.get(name)).map(IOException::getMessage);
    }

    /** Why some node will have nothing to do with this one. */
    Optional<String> refusal() {
        return failures.values().stream()
                .filter(RefusedException.class::isInstance)
                .map(IOException::getMessage)
                .findAny();
    }

    /** Whether every node has been tried, and another has taken this one for what it claims to be. */
    boolean isAdmitted() {
        return refusal().isEmpty()
                && reports.keySet().stream().anyMatch(name -> !name.equals(node.name()))
                && node.addresses().keySet().stream()
                        .allMatch(name -> reports.containsKey(name) || failures.containsKey(name));
    }
}
