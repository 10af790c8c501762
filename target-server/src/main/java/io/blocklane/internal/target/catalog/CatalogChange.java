package io.blocklane.internal.target.catalog;

import io.blocklane.internal.target.catalog.CatalogState.Header;
import io.blocklane.internal.target.catalog.Export.Grant;
import io.blocklane.internal.target.catalog.VolumeEntry.Phase;
import io.blocklane.internal.target.volume.RateLimits;
import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A change as a plain value. Applying it reads no clock and draws no random number, so replicas agree on the result. */
public sealed interface CatalogChange {
    /** @throws CatalogException if the change is refused */
    CatalogState applyTo(CatalogState state);

    record Initialize(String id) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.header().id().isEmpty() ? state.with(new Header(id, 1)) : state;
        }
    }

    record CreateVolume(String name, String wwid, long size, int blockSize, boolean writeBack)
            implements CatalogChange {
        static final int MAX_VOLUMES = 4096;

        @Override
        public CatalogState applyTo(CatalogState state) {
            String key = Names.check("volume", name);
            if (blockSize != 512 && blockSize != Volume.PHYSICAL_BLOCK) {
                throw CatalogException.invalid("the block size must be 512 or 4096, not " + blockSize);
            }
            if (size < Volume.PHYSICAL_BLOCK || size > VolumeEntry.MAX_SIZE || size % blockSize != 0) {
                throw CatalogException.invalid("the size must be a multiple of " + blockSize
                        + " bytes from 4 KiB to 1 PiB, not " + size + " bytes");
            }
            VolumeEntry existing = state.volumes().get(key);
            if (existing != null) {
                if (!existing.spec().equals(new VolumeSpec(existing.spec().id(), size, blockSize, writeBack))) {
                    throw CatalogException.conflict("volume '" + key + "' already exists, with other settings");
                }
                return state;
            }
            if (state.volumes().size() >= MAX_VOLUMES) {
                throw CatalogException.conflict("a server holds at most " + MAX_VOLUMES + " volumes");
            }
            long id = state.header().nextVolumeId();
            return state.with(new Header(state.header().id(), id + 1))
                    .withVolume(
                            key,
                            new VolumeEntry(
                                    key,
                                    wwid,
                                    new VolumeSpec(id, size, blockSize, writeBack),
                                    RateLimits.NONE,
                                    Phase.CREATING));
        }
    }

    /** A cap that is null stays as it is, and one of 0 is lifted. */
    record LimitVolume(
            String name, @Nullable Long iops, @Nullable Long bandwidth) implements CatalogChange {
        // Any slower, and a host's queue of commands outlasts its timeouts.
        private static final long MIN_IOPS = 10;
        private static final long MIN_BANDWIDTH = 1 << 20;

        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(name);
            RateLimits limits = new RateLimits(
                    iops == null ? entry.limits().iops() : iops,
                    bandwidth == null ? entry.limits().bandwidth() : bandwidth);
            if ((limits.iops() != 0 && limits.iops() < MIN_IOPS)
                    || (limits.bandwidth() != 0 && limits.bandwidth() < MIN_BANDWIDTH)) {
                throw CatalogException.invalid(
                        "a cap is 0 for none, or else at least " + MIN_IOPS + " IOPS or 1 MiB a second");
            }
            return state.withVolume(entry.name(), entry.limitedTo(limits));
        }
    }

    record DeleteVolume(String name) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volume(name);
            if (state.exports().containsKey(entry.name())) {
                throw CatalogException.conflict("volume '" + entry.name()
                        + "' is exported: run `blocklane export delete " + entry.name() + "` first");
            }
            return state.withVolume(entry.name(), entry.in(Phase.DELETING));
        }
    }

    /** Notes that the store has created or deleted the volume. */
    record FinishVolume(String name) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.volumes().get(name);
            return entry == null
                    ? state
                    : state.withVolume(name, entry.phase() == Phase.DELETING ? null : entry.in(Phase.READY));
        }
    }

    /**
     * Exports a volume to a host, or changes that host's rights.
     *
     * @param target null for where the volume is exported already, or else a target named after it
     * @param lun null for where the volume is exported already, or else the lowest free one
     */
    record AddGrant(
            String volume,
            Grant grant,
            @Nullable String target,
            @Nullable Integer lun) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            String name = state.volume(volume).name();
            if (grant.host() != null) {
                state.host(grant.host());
            }
            Export export = state.exports().get(name);
            if (export == null) {
                String iqn = state.targetIqn(target == null ? name : target);
                export = new Export(name, iqn, chooseLun(state.exportsOf(iqn)), List.of());
            } else if ((target != null && !state.targetIqn(target).equals(export.target()))
                    || (lun != null && lun != export.lun())) {
                throw CatalogException.conflict("volume '" + name + "' is already LUN " + export.lun() + " of "
                        + export.target() + ": leave out the target and LUN, or delete that export first");
            }
            List<Grant> grants = Stream.concat(export.grantsOtherThan(grant.host()).stream(), Stream.of(grant))
                    .toList();
            return state.withExport(name, new Export(name, export.target(), export.lun(), grants));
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
    record RemoveGrant(String volume, @Nullable String host) implements CatalogChange {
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
    record PutHost(Host host, boolean replace) implements CatalogChange {
        static final int MAX_HOSTS = 4096;

        @Override
        public CatalogState applyTo(CatalogState state) {
            Host existing = replace ? state.host(host.name()) : state.hosts().get(host.name());
            if (existing != null && !replace && !existing.equals(host)) {
                throw CatalogException.conflict(
                        "host '" + host.name() + "' already exists, with other settings: see `blocklane host update`");
            }
            if (existing == null && state.hosts().size() >= MAX_HOSTS) {
                throw CatalogException.conflict("a server holds at most " + MAX_HOSTS + " hosts");
            }
            for (Host other : state.hosts().values()) {
                if (!other.name().equals(host.name()) && other.overlaps(host)) {
                    throw CatalogException.conflict("host '" + other.name() + "' already has that "
                            + (host.hasNames() ? "IQN or SRP port id" : "network"));
                }
            }
            return state.withHost(host.name(), host);
        }
    }

    record DeleteHost(String name) implements CatalogChange {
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

    record DeleteExport(String volume) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.withExport(state.export(volume).volume(), null);
        }
    }
}
