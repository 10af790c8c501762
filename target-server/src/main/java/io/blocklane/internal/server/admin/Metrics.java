package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.export.Activity;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.RefusalLog;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Produces the metrics in Prometheus's text format, at each scrape. Dashboards and alerts depend on every metric name
 * here.
 */
record Metrics(
        Exports exports,
        HealthCheck health,
        VolumeAdmin volumes,
        DriveOperations drives,
        ClusterAdmin cluster,
        ProtectionAges ages) {
    static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

    /** A holder class, so that the JVM metrics are loaded by the first scrape instead of at startup. */
    private static final class Jvm {
        static final PrometheusRegistry REGISTRY = new PrometheusRegistry();

        static {
            JvmGarbageCollectorMetrics.builder().register(REGISTRY);
            JvmMemoryMetrics.builder().register(REGISTRY);
            ProcessMetrics.builder().register(REGISTRY);
        }
    }

    byte[] scrape() throws IOException {
        Sheet sheet = new Sheet();
        Activity activity = exports.activity();
        addTraffic(sheet, activity);
        addConnections(sheet, activity);
        addSpace(sheet);
        addStore(sheet);
        addDrives(sheet);
        addProtection(sheet);
        addCluster(sheet, cluster.status());
        Jvm.REGISTRY.scrape().forEach(sheet.metrics::metricSnapshot);
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, sheet.metrics.build());
        return text.toByteArray();
    }

    private void addTraffic(Sheet sheet, Activity activity) {
        Map<Long, String> names = exports.catalog().namesById();
        Map<Labels, TrafficCounters.Totals> totals = new HashMap<>();
        Map<Labels, Long> errors = new HashMap<>();
        for (Activity.Use use : activity.volumes()) {
            String name = names.get(use.volume());
            if (name != null) {
                Labels labels =
                        Labels.of("volume", name, "transport", use.transport().label());
                EnumSet.complementOf(EnumSet.of(TrafficCounters.Operation.OTHER))
                        .forEach(operation -> totals.put(
                                labels.add("operation", label(operation)),
                                use.traffic().totals(operation)));
                Stream.of(TrafficCounters.Fault.values())
                        .forEach(fault -> errors.put(
                                labels.add("cause", label(fault)), use.traffic().failures(fault)));
            }
        }
        sheet.counter(
                "io_operations",
                "Commands that succeeded.",
                totals,
                total -> total.latencies().count());
        sheet.counter("io_bytes", "Bytes that were read, written or discarded.", totals, TrafficCounters.Totals::bytes);
        sheet.histogram(
                "io_duration_seconds",
                "From a command's arrival to its status.",
                totals,
                TrafficCounters.Totals::latencies);
        sheet.counter("io_errors", "Commands that failed.", errors, Long::doubleValue);
    }

    private void addConnections(Sheet sheet, Activity activity) {
        sheet.gauge(
                "connections",
                "Connections that are logged in.",
                labelled("transport", Stream.of(Transport.values()), Transport::label),
                transport -> activity.connections().stream()
                        .filter(connection -> connection.attachment().transport() == transport)
                        .count());
        sheet.counter(
                "refused_logins", "Connections that were turned away.", alone(exports.refusals()), RefusalLog::total);
    }

    private void addSpace(Sheet sheet) {
        Map<Labels, Api.VolumeView> each = labelled("volume", volumes.listRecent().stream(), Api.VolumeView::name);
        sheet.gauge("volume_size_bytes", "The size that hosts see.", each, Api.VolumeView::size);
        sheet.gauge("volume_live_bytes", "The data that the volume shows.", each, Api.VolumeView::live);
        sheet.gauge("volume_snapshot_bytes", "What only its snapshots keep.", each, Api.VolumeView::heldBySnapshots);
        sheet.gauge(
                "volume_reclaiming_bytes",
                "What its deleted snapshots have yet to give back.",
                each,
                Api.VolumeView::reclaiming);
        Map<Labels, PoolSpace> pool = alone(volumes.space());
        sheet.gauge("space_used_bytes", "Every stored block, once.", pool, PoolSpace::used);
        sheet.gauge(
                "space_available_bytes", "What the limit, or else the disk, has room for.", pool, PoolSpace::available);
        sheet.gauge(
                "space_reclaiming_bytes",
                "The part of the used space that nothing needs any more.",
                pool,
                PoolSpace::reclaiming);
    }

    private void addStore(Sheet sheet) throws IOException {
        List<Api.ProblemCode> problems =
                health.check(false).problems().stream().map(Api.Problem::code).toList();
        sheet.gauge(
                "health_problem",
                "1 while the store has that problem.",
                labelled("problem", Stream.of(Api.ProblemCode.values()), Metrics::label),
                code -> problems.contains(code) ? 1 : 0);
        sheet.gauge(
                "build_info",
                "The version that is running.",
                labelled("version", Stream.of(ApiValues.VERSION), version -> version),
                version -> 1);
        Map<Labels, StoreMonitor.Counters> store = alone(health.monitor().counters());
        sheet.counter(
                "checksum_failures",
                "Reads, a scrub's too, that found damage.",
                store,
                StoreMonitor.Counters::checksumFailures);
        sheet.histogram(
                "flush_duration_seconds",
                "Rounds of syncing the payload and the log.",
                store,
                StoreMonitor.Counters::syncs);
        sheet.counter(
                "write_stall_seconds",
                "Time for which writes waited for the disk to catch up.",
                store,
                counters -> seconds(counters.writeStalls()));
        sheet.counter(
                "rocksdb_stall_seconds",
                "Time for which RocksDB held writes back.",
                store,
                counters -> seconds(counters.metadataStalls()));
    }

    private void addDrives(Sheet sheet) {
        Map<Labels, Drives.Status> each = labelled("drive", drives.drives().list().stream(), Drives.Status::name);
        Map<Labels, Boolean> states = new HashMap<>();
        each.forEach((labels, drive) -> Stream.of(Drives.State.values())
                .forEach(state -> states.put(labels.add("state", label(state)), drive.state() == state)));
        sheet.gauge("drive_state", "1 for the state that the drive is in.", states, current -> current ? 1 : 0);
        sheet.gauge(
                "drive_used_bytes",
                "The blocks that the drive stores.",
                each,
                drive -> drive.space().used());
        sheet.gauge(
                "drive_available_bytes",
                "What the drive has room for.",
                each,
                drive -> drive.space().available());
        sheet.counter("drive_errors", "Reads that found damage, stalls and failures.", each, Drives.Status::errors);
        sheet.histogram(
                "drive_request_duration_seconds",
                "Volumes' requests, on a single server with several drives.",
                each,
                Drives.Status::requests);
        sheet.histogram("drive_flush_duration_seconds", "Rounds of syncing on the drive.", each, Drives.Status::syncs);

        Map<Labels, Drives.Copies> copies = new HashMap<>();
        drives.copiesByVolume().forEach((name, own) -> copies.put(Labels.of("volume", name), own));
        sheet.gauge(
                "volume_copies",
                "How many drives should have the volume.",
                copies,
                own -> own.wanted().size());
        sheet.gauge(
                "volume_degraded",
                "1 while the volume has too few current copies online.",
                copies,
                own -> own.redundancy() == Drives.Redundancy.DEGRADED || own.redundancy() == Drives.Redundancy.OFFLINE
                        ? 1
                        : 0);
        sheet.gauge(
                "volume_copy_remaining_bytes",
                "What a copy between drives has yet to move.",
                copies,
                own -> own.progress() == null
                        ? 0
                        : own.progress().total() - own.progress().bytes());
    }

    private void addProtection(Sheet sheet) {
        sheet.gaugeByVolume(
                "volume_snapshot_age_seconds", "The age of the volume's newest snapshot.", ages.ofSnapshots());
        sheet.gaugeByVolume(
                "volume_backup_age_seconds",
                "The age of the newest snapshot that is in a repository.",
                ages.ofBackups());
        sheet.gaugeByVolume(
                "volume_snapshot_interval_seconds",
                "The longest wait for a scheduled snapshot.",
                ages.intervals(plan -> true));
        sheet.gaugeByVolume(
                "volume_backup_interval_seconds",
                "The longest wait for a scheduled backup.",
                ages.intervals(plan -> plan.backupTo() != null));
        sheet.gauge(
                "schedule_failed",
                "1 while the schedule's last snapshots or backups have failed.",
                labelled("schedule", exports.catalog().schedules().values().stream(), Schedule::name),
                schedule -> schedule.status().failures().isEmpty() ? 0 : 1);
        sheet.gauge(
                "scrub_age_seconds", "The time since the last scrub finished.", alone(ages), ProtectionAges::ofScrub);
        sheet.gauge(
                "scrub_interval_seconds",
                "The time after which a scrub is due; 0 for never.",
                alone(ages.scrubs().interval()),
                Duration::toSeconds);
    }

    private void addCluster(Sheet sheet, ClusterView view) {
        if (view.nodes().isEmpty()) {
            return;
        }
        sheet.gauge(
                "cluster_node_up",
                "1 while this node hears from that one.",
                labelled("node", view.nodes().stream(), ClusterView.NodeView::name),
                node -> node.up() ? 1 : 0);
        Map<Labels, ClusterView.GroupView> groups =
                labelled("group", view.groups().stream(), group -> Integer.toString(group.number()));
        sheet.gauge(
                "cluster_group_has_leader",
                "1 while some node serves the group.",
                groups,
                group -> group.leader() == null ? 0 : 1);
        sheet.gauge(
                "cluster_group_leading",
                "1 while this node does.",
                groups,
                group -> view.node().equals(group.leader()) ? 1 : 0);
        sheet.gauge(
                "cluster_group_missing_replicas",
                "How many more working replicas it should have.",
                groups,
                ClusterView.GroupView::missingReplicas);
        Map<Labels, ClusterView.MemberView> own = new HashMap<>();
        groups.forEach((labels, group) -> group.members().stream()
                .filter(member -> member.node().equals(view.node()))
                .forEach(member -> own.put(labels, member)));
        sheet.gauge(
                "cluster_replica_lag_entries",
                "How far this node's replica is behind its leader.",
                own,
                ClusterView.MemberView::lag);
        Map<Labels, ClusterView.CopyView> copies = new HashMap<>();
        own.forEach((labels, member) ->
                copies.put(labels, Objects.requireNonNullElse(member.copy(), new ClusterView.CopyView(0, 0, 0L))));
        sheet.gauge(
                "cluster_copy_remaining_bytes",
                "What a copy to this node has yet to move.",
                copies,
                copy -> copy.total() - copy.bytes());
        sheet.gauge(
                "cluster_copy_remaining_seconds",
                "How long that takes at its pace so far.",
                copies,
                copy -> copy.secondsLeft() == null ? Double.NaN : copy.secondsLeft());
        sheet.counter(
                "cluster_copied_bytes",
                "Data that finished copies have brought this node.",
                alone(cluster),
                ClusterAdmin::copiedBytes);
        sheet.counter(
                "cluster_mended_blocks",
                "Damaged blocks that were repaired from another node.",
                alone(cluster),
                ClusterAdmin::repairedBlocks);
    }

    private static double seconds(Duration time) {
        return (double) time.toNanos() / TimeUnit.SECONDS.toNanos(1);
    }

    private static String label(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static <T> Map<Labels, T> labelled(String label, Stream<T> sources, Function<T, String> value) {
        return sources.collect(Collectors.toMap(source -> Labels.of(label, value.apply(source)), source -> source));
    }

    private static <T> Map<Labels, T> alone(T source) {
        return Map.of(Labels.EMPTY, source);
    }

    private static final class Sheet {
        private static final String PREFIX = "blocklane_";

        final MetricSnapshots.Builder metrics = MetricSnapshots.builder();

        <T> void counter(String name, String help, Map<Labels, T> sources, ToDoubleFunction<T> value) {
            CounterSnapshot.Builder metric =
                    CounterSnapshot.builder().name(PREFIX + name).help(help);
            sources.forEach((labels, source) -> metric.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                    .labels(labels)
                    .value(value.applyAsDouble(source))
                    .build()));
            metrics.metricSnapshot(metric.build());
        }

        <T> void gauge(String name, String help, Map<Labels, T> sources, ToDoubleFunction<T> value) {
            GaugeSnapshot.Builder metric =
                    GaugeSnapshot.builder().name(PREFIX + name).help(help);
            sources.forEach((labels, source) -> metric.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                    .labels(labels)
                    .value(value.applyAsDouble(source))
                    .build()));
            metrics.metricSnapshot(metric.build());
        }

        void gaugeByVolume(String name, String help, Map<String, Double> values) {
            gauge(name, help, labelled("volume", values.entrySet().stream(), Map.Entry::getKey), Map.Entry::getValue);
        }

        <T> void histogram(String name, String help, Map<Labels, T> sources, Function<T, Latencies.Sample> value) {
            HistogramSnapshot.Builder metric =
                    HistogramSnapshot.builder().name(PREFIX + name).help(help);
            sources.forEach((labels, source) -> {
                Latencies.Sample sample = value.apply(source);
                List<Double> bounds = IntStream.range(0, sample.buckets().size())
                        .mapToObj(Latencies::upperBound)
                        .toList();
                metric.dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                        .labels(labels)
                        .classicHistogramBuckets(ClassicHistogramBuckets.of(bounds, sample.buckets()))
                        .sum(sample.seconds())
                        .build());
            });
            metrics.metricSnapshot(metric.build());
        }
    }
}
