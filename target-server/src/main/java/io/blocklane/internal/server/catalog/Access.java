package io.blocklane.internal.server.catalog;

import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides which initiator may use which volumes. Every transport asks here: for discovery, at login, and again whenever
 * the catalog changes.
 */
public sealed interface Access {
    record Granted(List<Mapping> luns) implements Access {}

    record Refused(String reason) implements Access {}

    record Mapping(int lun, VolumeEntry volume, boolean readOnly) {}

    /**
     * Finds the initiator's host record: the host that lists the initiator's name or, failing that, the host without
     * names whose network matches the initiator's address most narrowly.
     */
    static Optional<Host> hostOf(CatalogState catalog, Initiator initiator) {
        InetAddress address = initiator.address();
        return catalog.hosts().values().stream()
                .filter(host ->
                        initiator.isNamedBy(host) && (host.networks().isEmpty() || host.closenessTo(address) >= 0))
                .findAny()
                .or(() -> catalog.hosts().values().stream()
                        .filter(host -> !host.hasNames() && host.closenessTo(address) >= 0)
                        .max(Comparator.comparingInt(host -> host.closenessTo(address))));
    }

    static Access decide(CatalogState catalog, Initiator initiator, String target) {
        Host host = hostOf(catalog, initiator).orElse(null);
        if (host != null && !isAuthenticated(host, initiator)) {
            return new Refused("host '" + host.name() + "' requires " + missingAuthentication(host, initiator));
        }
        List<Mapping> luns = catalog.exportsOf(target).stream()
                .flatMap(export -> mapping(catalog, export, host).stream())
                .toList();
        if (!luns.isEmpty()) {
            return new Granted(luns);
        }
        if (host != null) {
            return new Refused("nothing on " + Names.quote(target) + " is exported to host '" + host.name() + "'");
        }
        return new Refused(catalog.hosts().values().stream()
                .filter(initiator::isNamedBy)
                .findAny()
                .map(named -> "host '" + named.name() + "' may only come from " + String.join(", ", named.networks()))
                .orElse("no host record matches it; see `blocklane host create`"));
    }

    /** Everything that the initiator may use, by target. */
    static SortedMap<String, List<Mapping>> visibleTo(CatalogState catalog, Initiator initiator) {
        Host host = hostOf(catalog, initiator).orElse(null);
        SortedMap<String, List<Mapping>> targets = new TreeMap<>();
        if (host == null || isAuthenticated(host, initiator)) {
            catalog.exports()
                    .values()
                    .forEach(export -> mapping(catalog, export, host)
                            .ifPresent(mapping -> targets.computeIfAbsent(export.target(), name -> new ArrayList<>())
                                    .add(mapping)));
        }
        return targets;
    }

    /** The groups with an exported volume that a host may see differently in the two states. */
    static SortedSet<Integer> groupsAffected(CatalogState earlier, CatalogState later) {
        boolean hostsDiffer = !earlier.hosts().equals(later.hosts());
        // A change to any host record can affect a grant to a host without names, or to any host: the record may claim
        // one of its initiators, or make it authenticate.
        Predicate<Export.Grant> unsettled = grant -> {
            Host host = grant.host() == null ? null : earlier.hosts().get(grant.host());
            return host == null
                    || !host.hasNames()
                    || !host.equals(later.hosts().get(host.name()));
        };
        SortedSet<Integer> groups = new TreeSet<>();
        for (CatalogState state : List.of(earlier, later)) {
            state.exports().forEach((volume, export) -> {
                if ((hostsDiffer && export.grants().stream().anyMatch(unsettled))
                        || !Objects.equals(
                                earlier.exports().get(volume), later.exports().get(volume))
                        || !Objects.equals(
                                earlier.volumes().get(volume), later.volumes().get(volume))) {
                    groups.add(state.volume(volume).group());
                }
            });
        }
        // A group that was removed with its last node serves nobody.
        groups.removeIf(group -> later.cluster().group(group).isEmpty());
        return groups;
    }

    /** A host with a secret for one protocol must authenticate in every protocol, or any other would be a way round. */
    private static boolean isAuthenticated(Host host, Initiator initiator) {
        return !host.mustAuthenticate() || initiator.hasAuthenticatedAs(host);
    }

    private static String missingAuthentication(Host host, Initiator initiator) {
        if (initiator instanceof Initiator.Srp) {
            return (host.chap() != null ? "CHAP" : "DH-HMAC-CHAP") + ", which SRP does not have";
        }
        if (initiator instanceof Initiator.Nvme) {
            return host.dhchap() != null
                    ? "DH-HMAC-CHAP"
                    : "CHAP, which NVMe does not have: give it a key with `blocklane host update --dhchap-file`";
        }
        return host.chap() != null
                ? "CHAP"
                : "DH-HMAC-CHAP, which iSCSI does not have: give it a secret with `blocklane host update --chap-file`";
    }

    private static Optional<Mapping> mapping(CatalogState catalog, Export export, @Nullable Host host) {
        return export.grantTo(host)
                .filter(grant -> catalog.isReady(catalog.volume(export.volume())))
                .map(grant -> new Mapping(export.lun(), catalog.volume(export.volume()), grant.readOnly()));
    }
}
