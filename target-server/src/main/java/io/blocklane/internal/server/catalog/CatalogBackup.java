package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.SpaceLimit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A backup of everything by which hosts recognize a server. Applying it restores the identities and exports of the
 * volumes that have the same names. It creates no volume: an empty disk under a known identity would do a host more
 * harm than a missing disk.
 */
public record CatalogBackup(
        @JsonProperty("format") int format,
        @JsonProperty("id") String id,
        @JsonProperty("space") SpaceLimit space,
        @JsonProperty("volumes") List<Identity> volumes,
        @JsonProperty("hosts") List<Host> hosts,
        @JsonProperty("exports") List<Export> exports,

        @JsonProperty("schedules") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<Schedule> schedules)
        implements CatalogChange {
    private static final int FORMAT = 1;

    public record Identity(
            @JsonProperty("name") String name,
            @JsonProperty("wwid") String wwid,
            @JsonProperty("blockSize") int blockSize,
            @JsonProperty("limits") RateLimits limits,

            @JsonProperty("labels") @JsonInclude(JsonInclude.Include.NON_EMPTY)
            Map<String, String> labels) {
        public Identity {
            labels = Objects.requireNonNullElse(labels, Map.of());
        }
    }

    public CatalogBackup {
        if (format != FORMAT || Stream.of(id, space, volumes, hosts, exports).anyMatch(Objects::isNull)) {
            throw new IllegalArgumentException("it is not a whole catalog backup of format " + FORMAT);
        }
        volumes = List.copyOf(volumes);
        hosts = List.copyOf(hosts);
        exports = List.copyOf(exports);
        schedules = schedules == null ? List.of() : List.copyOf(schedules);
        if (schedules.stream().flatMap(CatalogBackup::requiredPartsOf).anyMatch(Objects::isNull)) {
            throw new IllegalArgumentException("one of its schedules lacks a field");
        }
        Stream<Object> required = Stream.of(
                        volumes.stream()
                                .flatMap(volume -> Stream.<Object>of(volume.name(), volume.wwid(), volume.limits())),
                        hosts.stream()
                                .flatMap(host -> Stream.<Object>of(
                                        host.name(), host.iqns(), host.srpPortIds(), host.networks())),
                        exports.stream()
                                .flatMap(
                                        export -> Stream.<Object>of(export.volume(), export.target(), export.grants())))
                .flatMap(parts -> parts);
        if (required.anyMatch(Objects::isNull)
                || exports.stream().flatMap(export -> export.grants().stream()).anyMatch(Objects::isNull)) {
            throw new IllegalArgumentException("one of its volumes, hosts or exports lacks a field");
        }
    }

    private static Stream<Object> requiredPartsOf(Schedule schedule) {
        return Stream.concat(
                Stream.<Object>of(schedule.id(), schedule.name(), schedule.plan(), schedule.status()),
                Stream.ofNullable(schedule.plan())
                        .flatMap(plan ->
                                Stream.<Object>of(plan.volumes(), plan.labels(), plan.timeZone(), plan.keep())));
    }

    /** Like {@link #of}, without the identities of the snapshots that no host knows. */
    public static CatalogBackup ofVolumesAndExports(CatalogState state) {
        return of(state.withoutVolumes(
                entry -> entry.isSnapshot() && !state.exports().containsKey(entry.name())));
    }

    /** Whether it has labels, groups of hosts or schedules, which a node of the first level does not know. */
    public boolean hasManagementFields() {
        return !schedules.isEmpty()
                || volumes.stream().anyMatch(volume -> !volume.labels().isEmpty())
                || hosts.stream().anyMatch(host -> !host.groups().isEmpty());
    }

    /** It leaves out the CSI driver's attachments, because their volumes may be on other nodes by the time of a restore. */
    public static CatalogBackup of(CatalogState state) {
        Set<String> attachments = state.hosts().values().stream()
                .filter(Host::servesOneAttachment)
                .map(Host::name)
                .collect(Collectors.toSet());
        return new CatalogBackup(
                FORMAT,
                state.header().id(),
                state.header().space(),
                state.volumes().values().stream()
                        .filter(entry -> !entry.deleted())
                        .map(entry -> new Identity(
                                entry.name(), entry.wwid(), entry.spec().blockSize(), entry.limits(), entry.labels()))
                        .toList(),
                state.hosts().values().stream()
                        .filter(host -> !attachments.contains(host.name()))
                        .toList(),
                state.exports().values().stream()
                        .map(export -> export.withoutGrantsTo(attachments))
                        .filter(export -> !export.grants().isEmpty())
                        .toList(),
                state.schedules().values().stream()
                        .map(schedule -> schedule.with(schedule.plan().forCatalogBackup())
                                .with(Schedule.Status.since(schedule.status().createdAt())))
                        .toList());
    }

    /** The volumes, and the exported snapshots, that have yet to be restored. */
    public List<String> missingIn(CatalogState state) {
        return Stream.concat(
                        volumes.stream().map(Identity::name).filter(name -> !name.contains("@")),
                        exports.stream().map(Export::volume))
                .filter(name -> !state.volumes().containsKey(name))
                .distinct()
                .toList();
    }

    @Override
    public CatalogState applyTo(CatalogState state) {
        if (!id.matches("[0-9a-f]{8}")) {
            throw CatalogException.invalid("the backup's id is damaged");
        }
        CatalogState next = new VolumeChanges.LimitSpace(space.bytes(), space.warnPercent())
                .applyTo(state.with(state.header().withId(id)));
        // Each part is edited in one copy of its map: a copy for each entry would make this quadratic.
        return restoreSchedules(restoreExports(restoreHosts(restoreIdentities(next))));
    }

    /** A schedule that exists stays as it is. The others come back paused, and keep their ids, so that their retention goes on. */
    private CatalogState restoreSchedules(CatalogState state) {
        CatalogState next = state;
        for (Schedule schedule : schedules) {
            if (!next.schedules().containsKey(Schedule.checkName(schedule.name()))) {
                next = new ScheduleChanges.Create(new Schedule(
                                schedule.id(),
                                Names.fold(schedule.name()),
                                schedule.plan().forCatalogBackup(),
                                Schedule.Status.since(schedule.status().createdAt())))
                        .applyTo(next);
            }
        }
        return next;
    }

    private CatalogState restoreIdentities(CatalogState state) {
        SortedMap<String, VolumeEntry> entries = new TreeMap<>(state.volumes());
        for (Identity identity : volumes) {
            entries.computeIfPresent(
                    identity.name(),
                    (name, entry) -> identify(entry, identity, state.exports().containsKey(name)));
        }
        if (entries.values().stream().map(VolumeEntry::wwid).distinct().count() < entries.size()) {
            throw CatalogException.conflict("two volumes would have one WWID");
        }
        return state.withVolumes(entries);
    }

    private static VolumeEntry identify(VolumeEntry entry, Identity identity, boolean exported) {
        if (!identity.wwid().matches("6[0-9a-f]{31}")) {
            throw CatalogException.invalid("the WWID of '" + entry.name() + "' is damaged");
        }
        if (entry.spec().blockSize() != identity.blockSize() || (!entry.wwid().equals(identity.wwid()) && exported)) {
            throw CatalogException.conflict(
                    "'" + entry.name() + "' has another block size here, or is exported under another identity");
        }
        return new VolumeChanges.Limit(
                        entry.name(),
                        identity.limits().iops(),
                        identity.limits().bandwidth())
                .applyTo(entry.withWwid(identity.wwid())
                        .withLabels(identity.labels().isEmpty() ? entry.labels() : Labels.of(identity.labels())));
    }

    private CatalogState restoreHosts(CatalogState state) {
        SortedMap<String, Host> all = new TreeMap<>(state.hosts());
        HostIndex index = new HostIndex();
        all.values().forEach(index::add);
        for (Host given : hosts) {
            Host host = Host.of(
                            given.name(),
                            given.iqns(),
                            given.srpPortIds(),
                            given.networks(),
                            given.chap(),
                            given.nqns(),
                            given.dhchap())
                    .inGroups(given.groups());
            AccessChanges.PutHost.requireNewOrSame(host, all);
            if (all.putIfAbsent(host.name(), host) == null) {
                index.overlapping(host).ifPresent(other -> {
                    throw AccessChanges.PutHost.overlap(host, other);
                });
                index.add(host);
            }
        }
        return state.withHosts(all);
    }

    private CatalogState restoreExports(CatalogState state) {
        SortedMap<String, Export> all = new TreeMap<>(state.exports());
        // The draft wraps the map without copying it, so it sees each export that is added below.
        CatalogState draft = state.withExports(all);
        Map<String, List<Export>> byTarget = new HashMap<>();
        Function<String, List<Export>> exportsOf =
                target -> byTarget.computeIfAbsent(target, unused -> new ArrayList<>());
        all.values().forEach(export -> exportsOf.apply(export.target()).add(export));
        for (Export given : exports) {
            if (state.volumes().containsKey(given.volume()) && !given.grants().isEmpty()) {
                Export export = new AccessChanges.AddGrant(
                                given.volume(), given.grants().get(0), given.target(), given.lun())
                        .place(draft, exportsOf)
                        .granting(given.grants(), draft);
                if (all.put(export.volume(), export) == null) {
                    exportsOf.apply(export.target()).add(export);
                }
            }
        }
        return draft;
    }
}
