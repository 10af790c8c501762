package io.blocklane.internal.server.cluster;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.ClusterView.RiskKind;
import io.blocklane.internal.api.ClusterView.StopRisk;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Finds what would make the stop of one node an outage, apart from groups that are not whole. */
record StopRisks(Map<String, NodeReport> reports, List<ClusterView.GroupView> groups) {
    StopRisks {
        reports = new TreeMap<>(reports);
    }

    List<StopRisk> find() {
        return Stream.concat(
                        cutLinks(),
                        groups.stream()
                                .filter(group -> !group.volumes().isEmpty())
                                .flatMap(this::risksOf))
                .toList();
    }

    private Stream<StopRisk> cutLinks() {
        return reports.entrySet().stream()
                .flatMap(report -> report.getValue().unreached().stream()
                        .filter(reports::containsKey)
                        .map(other -> new StopRisk(
                                RiskKind.CUT_LINK, "node " + report.getKey() + " does not reach node " + other)));
    }

    private Stream<StopRisk> risksOf(ClusterView.GroupView group) {
        String leader = group.leader();
        if (leader == null) {
            return Stream.empty();
        }
        if (group.replicas() == 1) {
            return Stream.of(new StopRisk(
                    RiskKind.ONLY_REPLICA,
                    "node " + leader + " has the only replica of " + Names.list(group.volumes())));
        }
        return group.members().stream()
                .filter(member -> member.works() && hostsOn(member.node(), group) < hostsOn(leader, group))
                .map(member -> new StopRisk(
                        RiskKind.MISSING_PATH,
                        "a host of " + Names.list(group.volumes()) + " has no path to node " + member.node()));
    }

    private int hostsOn(String node, ClusterView.GroupView group) {
        NodeReport report = reports.get(node);
        return report == null ? 0 : report.hosts().getOrDefault(group.number(), 0);
    }
}
