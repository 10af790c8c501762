package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.StoreChange;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The whole catalog at one moment. Immutable.
 *
 * @param scrubs by the number of the node
 */
public record CatalogState(
        Header header,
        SortedMap<String, VolumeEntry> volumes,
        SortedMap<String, Host> hosts,
        SortedMap<String, Export> exports,
        SortedMap<String, Token> tokens,
        SortedMap<String, Schedule> schedules,
        SortedMap<String, ScrubRecord> scrubs) {
    public static final CatalogState EMPTY = new CatalogState(
            Header.EMPTY,
            new TreeMap<>(),
            new TreeMap<>(),
            new TreeMap<>(),
            new TreeMap<>(),
            new TreeMap<>(),
            new TreeMap<>());

    public CatalogState {
        volumes = Collections.unmodifiableSortedMap(volumes);
        hosts = Collections.unmodifiableSortedMap(hosts);
        exports = Collections.unmodifiableSortedMap(exports);
        tokens = Collections.unmodifiableSortedMap(tokens);
        schedules = Collections.unmodifiableSortedMap(schedules);
        scrubs = Collections.unmodifiableSortedMap(scrubs);
    }

    public ClusterMap cluster() {
        return header.cluster();
    }

    public int replicasOf(VolumeEntry entry) {
        return cluster().group(entry.group()).map(ClusterMap.Group::replicas).orElse(1);
    }

    /** The entry itself or, for a snapshot, the entry of its volume. */
    VolumeEntry volumeOf(VolumeEntry entry) {
        return entry.isSnapshot() ? volume(entry.volumeName()) : entry;
    }

    /** The move that a volume or a snapshot takes part in. */
    public Optional<GroupMove> moveOf(VolumeEntry entry) {
        VolumeEntry volume = volumes.get(entry.volumeName());
        return header.moves().stream()
                .filter(move -> volume != null && move.covers(volume.id()))
                .findAny();
    }

    /** The group that the volume is in once its move, if any, is done. */
    int destinationOf(VolumeEntry entry) {
        return moveOf(entry).map(GroupMove::to).orElse(entry.group());
    }

    void requireNotMoving(VolumeEntry entry) {
        moveOf(entry).ifPresent(move -> {
            throw CatalogException.conflict("'" + entry.volumeName() + "' is moving to group " + move.to()
                    + ": wait for that, or run `blocklane volume move " + entry.volumeName() + " --cancel`");
        });
    }

    /** The caps that are in force. A move may slow a volume's hosts down further than its own caps do. */
    public RateLimits limitsOf(VolumeEntry entry) {
        RateLimits own = entry.limits();
        long cap =
                entry.isSnapshot() ? 0 : moveOf(entry).map(GroupMove::hostCap).orElse(0L);
        return cap == 0 || (own.bandwidth() != 0 && own.bandwidth() < cap) ? own : new RateLimits(own.iops(), cap);
    }

    /** The nodes that may come to serve a group's volumes: its own, and those of the groups that volumes move to. */
    public List<ClusterMap.Node> nodesAround(int group) {
        List<ClusterMap.Group> groups = Stream.concat(
                        Stream.of(group),
                        header.moves().stream()
                                .filter(move -> move.from() == group)
                                .map(GroupMove::to))
                .flatMap(number -> cluster().group(number).stream())
                .toList();
        return cluster().nodes().stream()
                .filter(node -> groups.stream().anyMatch(one -> one.involves(node.name())))
                .toList();
    }

    /** The portals of these transports on the {@link #nodesAround} a group, each as its node, transport, address and port. */
    public Stream<String> describePortals(int group, Set<String> transports) {
        return nodesAround(group).stream()
                .flatMap(node -> node.portals().stream()
                        .filter(portal -> transports.contains(portal.transport()))
                        .map(portal -> node.number() + " " + portal.transport() + " " + portal.address() + " "
                                + portal.port()));
    }

    public List<VolumeEntry> readyVolumes() {
        return volumes.values().stream().filter(this::isReady).toList();
    }

    /** The names of a group's volumes, without their snapshots. */
    public List<String> volumesIn(int group) {
        return volumes.values().stream()
                .filter(entry -> entry.group() == group && !entry.isSnapshot())
                .map(VolumeEntry::name)
                .toList();
    }

    public Map<Long, String> namesById() {
        return volumes.values().stream().collect(Collectors.toMap(VolumeEntry::id, VolumeEntry::name));
    }

    public boolean isReady(VolumeEntry entry) {
        return !header.awaitsContent(entry.id());
    }

    /** Returns the volume or snapshot of that name, or throws if there is none. */
    public VolumeEntry volume(String name) {
        VolumeEntry entry = volumes.get(Names.fold(name));
        String kind = name.contains("@") ? "snapshot" : "volume";
        if (entry == null) {
            throw CatalogException.notFound(
                    "there is no " + kind + " " + Names.quote(name) + ": see `blocklane " + kind + " list`");
        }
        return entry;
    }

    /** Like {@link #volume}, for a use that needs the content. */
    public VolumeEntry withContent(String name) {
        VolumeEntry entry = volume(name);
        if (entry.deleted()) {
            throw CatalogException.conflict("volume '" + entry.name()
                    + "' was deleted, and only its snapshots remain: roll it back to one of them, or delete them");
        }
        return entry;
    }

    /** Finds a volume or a snapshot, whatever name and group it has now. */
    public Optional<VolumeEntry> findWwid(String wwid) {
        return volumes.values().stream()
                .filter(entry -> entry.wwid().equals(wwid))
                .findAny();
    }

    public VolumeEntry requireWwid(String wwid) {
        return findWwid(wwid)
                .orElseThrow(() -> CatalogException.notFound("the volume or snapshot was deleted meanwhile"));
    }

    public Schedule schedule(String name) {
        Schedule schedule = schedules.get(Names.fold(name));
        if (schedule == null) {
            throw CatalogException.notFound(
                    "there is no schedule " + Names.quote(name) + ": see `blocklane schedule list`");
        }
        return schedule;
    }

    public VolumeEntry snapshot(String name) {
        return volume(Names.checkSnapshot(name));
    }

    public Collection<VolumeEntry> snapshotsOf(String volume) {
        return volumes.subMap(volume + '@', volume + (char) ('@' + 1)).values();
    }

    public Host host(String name) {
        Host host = hosts.get(Names.fold(name));
        if (host == null) {
            throw CatalogException.notFound("there is no host " + Names.quote(name) + ": see `blocklane host list`");
        }
        return host;
    }

    public List<Host> hostsOf(String grantee) {
        return hosts.values().stream()
                .filter(host -> host.grantees().anyMatch(grantee::equals))
                .toList();
    }

    /** Returns the host with that name or, for {@code @GROUP}, the first host of that group. */
    public Host firstHostOf(String grantee) {
        return !grantee.startsWith(Export.Grant.GROUP_MARK)
                ? host(grantee)
                : hostsOf(grantee).stream()
                        .findFirst()
                        .orElseThrow(() -> CatalogException.notFound("no host is in the group " + Names.quote(grantee)
                                + ": see `blocklane host update --group`"));
    }

    /** The volumes that are exported to the host by its own name. */
    List<String> volumesGrantedTo(Host host) {
        return exports.values().stream()
                .filter(export -> export.grantsOtherThan(host.name()).size()
                        < export.grants().size())
                .map(Export::volume)
                .toList();
    }

    public Export export(String volume) {
        Export export = exports.get(volume(volume).name());
        if (export == null) {
            throw CatalogException.notFound(
                    "volume " + Names.quote(volume) + " is not exported: see `blocklane export create`");
        }
        return export;
    }

    public List<String> targets() {
        return exports.values().stream().map(Export::target).distinct().sorted().toList();
    }

    public List<Export> exportsOf(String target) {
        return exports.values().stream()
                .filter(export -> export.target().equals(target))
                .toList();
    }

    /** Returns a target's IQN. A full iSCSI name is used as it is, and a short name is expanded into an IQN. */
    public String targetIqn(String name) {
        if (Names.isIscsiName(name)) {
            return Names.fold(name);
        }
        if (name.contains("@")) {
            return targetIqn(Names.checkSnapshot(name).split("@", 2)[0]) + ":snapshot."
                    + Names.fold(name).split("@", 2)[1].replace('_', ':');
        }
        // An IQN may not hold '_', and a short name cannot hold ':', so no two names collide.
        return "iqn.2026-12.io.blocklane." + header.id() + ":"
                + Names.check("target", name).replace('_', ':');
    }

    CatalogState with(Header next) {
        return new CatalogState(next, volumes, hosts, exports, tokens, schedules, scrubs);
    }

    CatalogState with(ClusterMap next) {
        return with(header.with(next));
    }

    /**
     * Returns the state with an intent for the change added. Deleting a volume cancels its pending resize, which damage
     * can block.
     */
    CatalogState withIntent(StoreChange change) {
        return with(header.withoutIntents(intent -> change instanceof StoreChange.Delete delete
                        && intent.change() instanceof StoreChange.Resize resize
                        && delete.ids().contains(resize.id()))
                .withIntent(change));
    }

    CatalogState withVolumes(SortedMap<String, VolumeEntry> next) {
        return new CatalogState(header, next, hosts, exports, tokens, schedules, scrubs);
    }

    CatalogState withHosts(SortedMap<String, Host> next) {
        return new CatalogState(header, volumes, next, exports, tokens, schedules, scrubs);
    }

    CatalogState withExports(SortedMap<String, Export> next) {
        return new CatalogState(header, volumes, hosts, next, tokens, schedules, scrubs);
    }

    CatalogState withSchedule(String name, @Nullable Schedule schedule) {
        return new CatalogState(header, volumes, hosts, exports, tokens, replace(schedules, name, schedule), scrubs);
    }

    CatalogState withScrub(String node, ScrubRecord scrub) {
        return new CatalogState(header, volumes, hosts, exports, tokens, schedules, replace(scrubs, node, scrub));
    }

    CatalogState withHost(String name, @Nullable Host host) {
        return withHosts(replace(hosts, name, host));
    }

    CatalogState withVolume(String name, @Nullable VolumeEntry entry) {
        return withVolumes(replace(volumes, name, entry));
    }

    /** Returns the state without these volumes and snapshots, and without their exports. */
    CatalogState withoutVolumes(Predicate<VolumeEntry> doomed) {
        SortedMap<String, VolumeEntry> keptVolumes = new TreeMap<>(volumes);
        keptVolumes.values().removeIf(doomed);
        SortedMap<String, Export> keptExports = new TreeMap<>(exports);
        keptExports.keySet().retainAll(keptVolumes.keySet());
        return withVolumes(keptVolumes).withExports(keptExports);
    }

    CatalogState withExport(String volume, @Nullable Export export) {
        return withExports(replace(exports, volume, export));
    }

    CatalogState withToken(String name, @Nullable Token token) {
        return new CatalogState(header, volumes, hosts, exports, replace(tokens, name, token), schedules, scrubs);
    }

    private static <T> SortedMap<String, T> replace(SortedMap<String, T> map, String key, @Nullable T value) {
        SortedMap<String, T> copy = new TreeMap<>(map);
        if (value == null) {
            copy.remove(key);
        } else {
            copy.put(key, value);
        }
        return copy;
    }
}
