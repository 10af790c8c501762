package io.blocklane.internal.server.admin;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.export.Activity;
import io.blocklane.internal.server.export.Attachment;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.export.TrafficCounters.Operation;
import io.blocklane.internal.server.volume.Latencies;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reports the server's activity. Rates come from two readings of the counters, taken on request, so no measuring runs
 * in the background.
 */
record StatusReport(Exports exports, HealthCheck health, Supplier<PortalState> portals) {
    /** How long rates are measured for. */
    static final Duration PERIOD = Duration.ofSeconds(1);

    private static final double MICROS_PER_SECOND = 1e6;
    private static final double NANOS_PER_SECOND = 1e9;
    private static final double P99 = 0.99;

    private record Flow(TrafficCounters.Totals read, TrafficCounters.Totals write) {
        static final Flow NONE = new Flow(TrafficCounters.Totals.NONE, TrafficCounters.Totals.NONE);

        Flow plus(int factor, Flow other) {
            return new Flow(read.plus(factor, other.read), write.plus(factor, other.write));
        }
    }

    /** The counters at one moment. */
    static final class Reading {
        private final long nanos = System.nanoTime();
        private final Map<TrafficCounters, Flow> flows = new HashMap<>();
        private final Activity activity;

        private Reading(Activity activity) {
            this.activity = activity;
            Stream.concat(
                            activity.connections().stream()
                                    .map(connection -> connection.attachment().traffic()),
                            activity.volumes().stream().map(Activity.Use::traffic))
                    .forEach(traffic -> flows.put(
                            traffic, new Flow(traffic.totals(Operation.READ), traffic.totals(Operation.WRITE))));
        }

        private Api.Rates ratesSince(Reading start, Stream<TrafficCounters> sources) {
            Flow flow = sources.map(traffic ->
                            requireNonNull(flows.get(traffic)).plus(-1, start.flows.getOrDefault(traffic, Flow.NONE)))
                    .reduce(Flow.NONE, (sum, next) -> sum.plus(1, next));
            double seconds = (nanos - start.nanos) / NANOS_PER_SECOND;
            return new Api.Rates(rate(flow.read(), seconds), rate(flow.write(), seconds));
        }
    }

    Reading begin() {
        return new Reading(exports.activity());
    }

    Api.StatusView since(Reading start) {
        Reading now = begin();
        CatalogState catalog = exports.catalog();
        Map<Long, String> names = catalog.namesById();
        Map<String, Api.Rates> volumes = new TreeMap<>();
        now.activity.volumes().stream()
                .filter(use -> names.containsKey(use.volume()))
                .collect(Collectors.groupingBy(Activity.Use::volume))
                .forEach((id, uses) -> volumes.put(
                        names.get(id), now.ratesSince(start, uses.stream().map(Activity.Use::traffic))));
        PortalState ways = portals.get();
        return new Api.StatusView(
                ApiValues.VERSION,
                ProcessHandle.current().pid(),
                ApiValues.time(Instant.ofEpochMilli(
                        ManagementFactory.getRuntimeMXBean().getStartTime())),
                health.check(true),
                health.monitor().condition().failure(),
                ways.listening().stream().map(Portal::toString).toList(),
                ways.notices(),
                ApiValues.view(health.store().space()),
                now.ratesSince(start, now.activity.volumes().stream().map(Activity.Use::traffic)),
                volumes,
                now.activity.connections().stream()
                        .sorted(Comparator.comparing(
                                connection -> connection.attachment().since()))
                        .map(connection -> view(
                                connection,
                                catalog,
                                names,
                                now.ratesSince(
                                        start, Stream.of(connection.attachment().traffic()))))
                        .toList(),
                exports.refusals().recent().stream()
                        .map(refusal -> new Api.RefusalView(
                                refusal.who(), refusal.reason(), ApiValues.time(refusal.last()), refusal.count()))
                        .toList(),
                Stream.of(
                                ways.lost().stream().map(portal -> "the portal " + portal + " is down"),
                                ways.warnings().stream(),
                                exports.takeovers().warnings().stream(),
                                attachedTwice(now.activity, names),
                                health.drives().get().warnings())
                        .flatMap(warnings -> warnings)
                        .toList(),
                health.monitor().dataPath());
    }

    /** Warns of each volume that one machine has attached over both SCSI and NVMe. */
    private static Stream<String> attachedTwice(Activity activity, Map<Long, String> names) {
        record Use(InetAddress machine, long volume) {}
        Map<Boolean, Set<Use>> byProtocol = activity.connections().stream()
                .collect(Collectors.partitioningBy(
                        connection -> connection.attachment().transport().isNvme(),
                        Collectors.flatMapping(
                                connection -> connection.volumes().stream()
                                        .map(volume -> new Use(
                                                connection
                                                        .attachment()
                                                        .initiator()
                                                        .address(),
                                                volume)),
                                Collectors.toSet())));
        return requireNonNull(byProtocol.get(true)).stream()
                .filter(use -> requireNonNull(byProtocol.get(false)).contains(use) && names.containsKey(use.volume()))
                .map(
                        use -> use.machine().getHostAddress() + " has volume '" + names.get(use.volume())
                                + "' over both SCSI and NVMe, and sees two disks: detach one, because using both corrupts a file system")
                .sorted();
    }

    private static Api.ConnectionView view(
            Activity.Connection connection, CatalogState catalog, Map<Long, String> names, Api.Rates rates) {
        Attachment attachment = connection.attachment();
        String target = attachment.destination().target();
        return new Api.ConnectionView(
                Access.hostOf(catalog, attachment.initiator()).map(Host::name).orElse(null),
                Names.plain(attachment.initiator().name()),
                attachment.initiator().address().getHostAddress(),
                attachment.transport().label(),
                attachment.transport().isNvme() && !target.equals(Nqn.DISCOVERY) ? Nqn.ofIscsiName(target) : target,
                attachment.destination().lane().name(),
                connection.volumes().stream()
                        .map(names::get)
                        .filter(Objects::nonNull)
                        .toList(),
                ApiValues.time(attachment.since()),
                rates,
                Stream.of(TrafficCounters.Fault.values())
                        .mapToLong(attachment.traffic()::failures)
                        .sum(),
                null);
    }

    private static Api.Rate rate(TrafficCounters.Totals totals, double seconds) {
        Latencies.Sample latencies = totals.latencies();
        return new Api.Rate(
                Math.round(latencies.count() / seconds),
                Math.round(totals.bytes() / seconds),
                Math.round(latencies.seconds() * MICROS_PER_SECOND / Math.max(1, latencies.count())),
                Math.round(latencies.quantile(P99) * MICROS_PER_SECOND));
    }
}
