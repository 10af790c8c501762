package io.blocklane.internal.target.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.target.volume.RateLimits;
import io.blocklane.internal.target.volume.SpaceLimit;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * What hosts know a server by. Applying it gives the volumes of the same names their identities and exports back. It
 * makes no volume: an empty disk under a known identity would do a host more harm than none.
 */
public record CatalogBackup(
        @JsonProperty("format") int format,
        @JsonProperty("id") String id,
        @JsonProperty("space") SpaceLimit space,
        @JsonProperty("volumes") List<Identity> volumes,
        @JsonProperty("hosts") List<Host> hosts,
        @JsonProperty("exports") List<Export> exports)
        implements CatalogChange {
    private static final int FORMAT = 1;

    public record Identity(
            @JsonProperty("name") String name,
            @JsonProperty("wwid") String wwid,
            @JsonProperty("blockSize") int blockSize,
            @JsonProperty("limits") RateLimits limits) {}

    public CatalogBackup {
        if (format != FORMAT || Stream.of(id, space, volumes, hosts, exports).anyMatch(Objects::isNull)) {
            throw new IllegalArgumentException("it is not a whole catalog backup of format " + FORMAT);
        }
        volumes = List.copyOf(volumes);
        hosts = List.copyOf(hosts);
        exports = List.copyOf(exports);
    }

    public static CatalogBackup of(CatalogState state) {
        return new CatalogBackup(
                FORMAT,
                state.header().id(),
                state.header().space(),
                state.volumes().values().stream()
                        .map(entry -> new Identity(
                                entry.name(), entry.wwid(), entry.spec().blockSize(), entry.limits()))
                        .toList(),
                List.copyOf(state.hosts().values()),
                List.copyOf(state.exports().values()));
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
        for (Identity identity : volumes) {
            next = state.volumes().containsKey(identity.name()) ? identify(next, identity) : next;
        }
        if (next.volumes().values().stream().map(VolumeEntry::wwid).distinct().count()
                < next.volumes().size()) {
            throw CatalogException.conflict("two volumes would have one WWID");
        }
        for (Host host : hosts) {
            next = new AccessChanges.PutHost(
                            Host.of(host.name(), host.iqns(), host.srpPortIds(), host.networks(), host.chap()), false)
                    .applyTo(next);
        }
        for (Export export : exports) {
            for (Export.Grant grant :
                    state.volumes().containsKey(export.volume()) ? export.grants() : List.<Export.Grant>of()) {
                next = new AccessChanges.AddGrant(export.volume(), grant, export.target(), export.lun()).applyTo(next);
            }
        }
        return next;
    }

    private static CatalogState identify(CatalogState state, Identity identity) {
        VolumeEntry entry = state.volume(identity.name());
        if (!identity.wwid().matches("6[0-9a-f]{31}")) {
            throw CatalogException.invalid("the WWID of '" + entry.name() + "' is damaged");
        }
        if (entry.spec().blockSize() != identity.blockSize()
                || (!entry.wwid().equals(identity.wwid()) && state.exports().containsKey(entry.name()))) {
            throw CatalogException.conflict(
                    "'" + entry.name() + "' has another block size here, or is exported under another identity");
        }
        return new VolumeChanges.Limit(
                        entry.name(),
                        identity.limits().iops(),
                        identity.limits().bandwidth())
                .applyTo(state.withVolume(entry.name(), entry.withWwid(identity.wwid())));
    }
}
