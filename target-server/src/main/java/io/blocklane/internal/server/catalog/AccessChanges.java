package io.blocklane.internal.server.catalog;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.server.catalog.Export.Grant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The changes to hosts and exports. */
public final class AccessChanges {
    private AccessChanges() {}

    /**
     * Exports a volume to a host, or changes that host's rights.
     *
     * @param target if null, the volume's present target, or else a target named after the volume
     * @param lun if null, the volume's present LUN, or else the lowest free one
     */
    public record AddGrant(
            String volume,
            Grant grant,
            @Nullable String target,
            @Nullable Integer lun) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            Export export = place(state, state::exportsOf).granting(List.of(grant), state);
            return state.withExport(export.volume(), export);
        }

        /**
         * Returns the volume's existing export, or else a new one. This grant is not added yet.
         *
         * @param exportsOf gives the exports of a target
         */
        Export place(CatalogState state, Function<String, List<Export>> exportsOf) {
            String name = state.withContent(volume).name();
            Export export = state.exports().get(name);
            if (export == null) {
                String iqn = state.targetIqn(target == null ? name : target);
                List<Export> neighbours = exportsOf.apply(iqn);
                // The target's volumes already share a group, so checking one of them is enough.
                neighbours.stream()
                        .findFirst()
                        .ifPresent(neighbour -> Placement.requireOneGroup(
                                state,
                                state.volume(neighbour.volume()),
                                state.volume(name),
                                "a target's volumes share a group"));
                return new Export(name, iqn, chooseLun(neighbours), List.of());
            }
            if ((target != null && !state.targetIqn(target).equals(export.target()))
                    || (lun != null && lun != export.lun())) {
                throw CatalogException.conflict("volume '" + name + "' is already LUN " + export.lun() + " of "
                        + export.target() + ": leave out the target and LUN, or delete that export first");
            }
            return export;
        }

        private int chooseLun(List<Export> neighbours) {
            Map<Integer, String> taken = neighbours.stream().collect(Collectors.toMap(Export::lun, Export::volume));
            if (lun == null) {
                return IntStream.rangeClosed(0, Export.MAX_LUN)
                        .filter(free -> !taken.containsKey(free))
                        .findFirst()
                        .orElseThrow(() -> CatalogException.conflict("the target has no free LUN: use another target"));
            }
            if (lun < 0 || lun > Export.MAX_LUN) {
                throw CatalogException.invalid("the LUN must be from 0 to " + Export.MAX_LUN + ", not " + lun);
            }
            if (taken.containsKey(lun)) {
                throw CatalogException.conflict(
                        "LUN " + lun + " of that target is taken by volume '" + taken.get(lun) + "'");
            }
            return lun;
        }
    }

    /** @param host null for the grant to any host */
    public record RemoveGrant(String volume, @Nullable String host) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            Export export = state.export(volume);
            List<Grant> left = export.grantsOtherThan(host);
            if (left.equals(export.grants())) {
                throw CatalogException.notFound("volume '" + export.volume() + "' has no export to "
                        + (host == null ? "any host" : "host " + Names.quote(host)));
            }
            return state.withExport(
                    export.volume(),
                    left.isEmpty() ? null : new Export(export.volume(), export.target(), export.lun(), left));
        }
    }

    /** @param replace whether the host exists and gets a new definition, or else is new */
    public record PutHost(Host host, boolean replace) implements CatalogChange {
        static final int MAX_HOSTS = 4096;

        @Override
        public CatalogState applyTo(CatalogState state) {
            if (replace) {
                state.host(host.name());
            } else {
                requireNewOrSame(host, state.hosts());
            }
            HostIndex own = new HostIndex();
            own.add(host);
            for (Host other : state.hosts().values()) {
                if (!other.name().equals(host.name()) && own.overlapping(other).isPresent()) {
                    throw overlap(host, other);
                }
            }
            return state.withHost(host.name(), host);
        }

        static void requireNewOrSame(Host host, Map<String, Host> hosts) {
            Host existing = hosts.get(host.name());
            if (existing != null && !existing.equals(host)) {
                throw CatalogException.conflict(
                        "host '" + host.name() + "' already exists, with other settings: see `blocklane host update`");
            }
            if (existing == null && hosts.size() >= MAX_HOSTS) {
                throw CatalogException.conflict("a server holds at most " + MAX_HOSTS + " hosts");
            }
        }

        static CatalogException overlap(Host host, Host other) {
            return CatalogException.conflict("host '" + other.name() + "' already has that "
                    + (host.hasNames() ? "IQN, NQN or SRP port id" : "network"));
        }
    }

    /**
     * Sets the fields that are not null. The change applies to the host's latest definition, because another node may
     * have changed the other fields.
     */
    public record UpdateHost(
            String name,
            @Nullable List<String> iqns,
            @Nullable List<String> srpPortIds,
            @Nullable List<String> networks,
            @Nullable ChapCredentials chap,
            boolean noChap,
            @Nullable List<String> nqns,
            @Nullable DhchapKeys dhchap,
            boolean noDhchap,
            @Nullable List<String> groups)
            implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            Host old = state.host(name);
            Host host = Host.of(
                            name,
                            Objects.requireNonNullElse(iqns, old.iqns()),
                            Objects.requireNonNullElse(srpPortIds, old.srpPortIds()),
                            Objects.requireNonNullElse(networks, old.networks()),
                            chap != null || noChap ? chap : old.chap(),
                            Objects.requireNonNullElse(nqns, old.nqns()),
                            dhchap != null || noDhchap ? dhchap : old.dhchap())
                    .inGroups(Objects.requireNonNullElse(groups, old.groups()));
            return new PutHost(host, true).applyTo(state);
        }
    }

    public record DeleteHost(String name) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            Host host = state.host(name);
            CatalogState next = state.withHost(host.name(), null);
            for (String volume : state.volumesGrantedTo(host)) {
                next = new RemoveGrant(volume, host.name()).applyTo(next);
            }
            return next;
        }
    }

    public record DeleteExport(String volume) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.withExport(state.export(volume).volume(), null);
        }
    }
}
