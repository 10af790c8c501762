package io.blocklane.internal.target.catalog;

import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The whole catalog at one moment. Immutable. */
public record CatalogState(
        Header header,
        SortedMap<String, VolumeEntry> volumes,
        SortedMap<String, Host> hosts,
        SortedMap<String, Export> exports) {
    static final CatalogState EMPTY =
            new CatalogState(new Header("", 1), new TreeMap<>(), new TreeMap<>(), new TreeMap<>());

    /** @param id random, and part of every default IQN, so that two servers' targets never share a name */
    public record Header(String id, long nextVolumeId) {}

    public CatalogState {
        volumes = Collections.unmodifiableSortedMap(volumes);
        hosts = Collections.unmodifiableSortedMap(hosts);
        exports = Collections.unmodifiableSortedMap(exports);
    }

    public List<VolumeEntry> readyVolumes() {
        return volumes.values().stream()
                .filter(entry -> entry.phase() == VolumeEntry.Phase.READY)
                .toList();
    }

    public VolumeEntry volume(String name) {
        VolumeEntry entry = volumes.get(Names.fold(name));
        if (entry == null || entry.phase() != VolumeEntry.Phase.READY) {
            throw CatalogException.notFound(
                    "there is no volume " + Names.quote(name) + ": see `blocklane volume list`");
        }
        return entry;
    }

    public Host host(String name) {
        Host host = hosts.get(Names.fold(name));
        if (host == null) {
            throw CatalogException.notFound("there is no host " + Names.quote(name) + ": see `blocklane host list`");
        }
        return host;
    }

    public List<String> volumesGrantedTo(Host host) {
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

    /** A full iSCSI name stands for itself; a short one is made into an IQN. */
    String targetIqn(String name) {
        if (Names.isIscsiName(name)) {
            return Names.fold(name);
        }
        // An IQN may not hold '_', and a short name cannot hold ':', so no two names collide.
        return "iqn.2026-12.io.blocklane." + header.id() + ":"
                + Names.check("target", name).replace('_', ':');
    }

    CatalogState with(Header next) {
        return new CatalogState(next, volumes, hosts, exports);
    }

    CatalogState withHost(String name, @Nullable Host host) {
        return new CatalogState(header, volumes, replace(hosts, name, host), exports);
    }

    CatalogState withVolume(String name, @Nullable VolumeEntry entry) {
        return new CatalogState(header, replace(volumes, name, entry), hosts, exports);
    }

    CatalogState withExport(String volume, @Nullable Export export) {
        return new CatalogState(header, volumes, hosts, replace(exports, volume, export));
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
