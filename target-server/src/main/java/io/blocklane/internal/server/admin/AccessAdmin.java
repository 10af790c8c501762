package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.Api.ExportView;
import io.blocklane.internal.api.Api.NewExport;
import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.srp.PortId;
import io.blocklane.internal.server.catalog.AccessChanges;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogBackup;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.schedule.Timetable;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Implements the API's operations on hosts and exports. */
public final class AccessAdmin {
    private static final Logger LOG = LoggerFactory.getLogger(AccessAdmin.class);

    private final Catalog catalog;
    private final Volumes store;
    private final Supplier<List<Portal>> portals;
    private final List<Lane> lanes;

    private final ClusterAdmin cluster;

    AccessAdmin(
            Catalog catalog, Volumes store, Supplier<List<Portal>> portals, List<Lane> lanes, ClusterAdmin cluster) {
        this.cluster = cluster;
        this.lanes = lanes;
        this.catalog = catalog;
        this.store = store;
        this.portals = portals;
    }

    CatalogBackup backUpCatalog() {
        return CatalogBackup.of(catalog.state());
    }

    Api.CatalogRestored restoreCatalog(CatalogBackup backup) throws IOException {
        if (backup.hosts().stream().anyMatch(Host::hasNvmeFields)) {
            cluster.requireNvme();
        }
        if (backup.hasManagementFields()) {
            cluster.requireManagement();
        }
        // A schedule whose calendar cannot be read would fail every listing.
        backup.schedules().forEach(schedule -> Timetable.check(schedule.plan()));
        apply(backup, "Restored the catalog");
        return new Api.CatalogRestored(backup.missingIn(catalog.state()));
    }

    List<ExportView> exports(Listing listing) {
        return listing.select(catalog.state().exports().values().stream(), Export::volume)
                .map(this::view)
                .toList();
    }

    public ExportView export(String volume) {
        return view(catalog.state().export(volume));
    }

    /**
     * Returns the commands with which a host attaches the volume.
     *
     * @param hostName null selects the grant to any host if there is one, and otherwise the first grant. For a group of
     *     hosts, the commands are those of its first host
     */
    public List<Api.Recipe> commands(String volume, @Nullable String hostName) {
        return recipes(volume, hostName).map(Recipes::all).orElse(List.of());
    }

    /** Like {@link #commands}, as parameters for a program. */
    Attachment attachment(String volume, @Nullable String hostName, @Nullable String laneName) {
        String lane = laneName == null ? Lane.DEFAULT : Names.fold(laneName);
        if (lanes.stream().noneMatch(known -> known.name().equals(lane))) {
            throw CatalogException.invalid("there is no lane " + Names.quote(lane) + "; the server has "
                    + Names.list(lanes.stream().map(Lane::name).toList()));
        }
        Recipes recipes = recipes(volume, hostName)
                .orElseThrow(() -> CatalogException.notFound("the volume is exported to a group without hosts"));
        Export export = recipes.export();
        VolumeEntry entry = recipes.volume();
        Host host = recipes.host();
        String target = lane.equals(Lane.DEFAULT) ? export.target() : new LaneAlias(export.target(), lane).toString();
        return new Attachment(
                entry.name(),
                entry.wwid(),
                VolumeEntry.nguidOf(entry.wwid()),
                entry.spec().size(),
                entry.spec().blockSize(),
                recipes.readOnly(),
                !recipes.empty(),
                entry.group() != 0,
                target,
                export.lun(),
                Nqn.ofIscsiName(target),
                Export.nsidOf(export.lun()),
                srpView(target),
                host == null ? List.of() : host.iqns(),
                host == null ? List.of() : host.nqns(),
                recipes.paths().stream()
                        .map(Portal::forCatalog)
                        .map(portal -> new Attachment.Portal(portal.transport(), portal.address(), portal.port()))
                        .toList());
    }

    private Optional<Recipes> recipes(String volume, @Nullable String hostName) {
        CatalogState state = catalog.state();
        Export export = state.export(volume);
        String name = hostName != null
                ? Names.fold(hostName)
                : export.grantTo(null).orElse(export.grants().get(0)).host();
        if (hostName == null && name != null && state.hostsOf(name).isEmpty()) {
            return Optional.empty();
        }
        Host host = name == null ? null : state.firstHostOf(name);
        Export.Grant grant = export.grantTo(host)
                .orElseThrow(() -> CatalogException.notFound(
                        "volume '" + export.volume() + "' has no export to " + describe(name)));
        VolumeEntry entry = state.volume(volume);
        return Optional.of(
                new Recipes(export, entry, !store.holdsData(entry.id()), grant.readOnly(), host, portalsTo(export)));
    }

    /** @param exclusive whether a grant to any other host is a conflict */
    public ExportView createExport(NewExport request, boolean exclusive) throws IOException {
        String volume = ApiValues.required(request.volume(), "volume");
        if (request.anyHost() == (request.host() != null)) {
            throw CatalogException.invalid("set either 'host' or 'any_host'");
        }
        String host = request.host() == null ? null : Names.fold(request.host());
        if (host != null) {
            // A group without hosts is most likely a typing mistake.
            var unused = catalog.state().firstHostOf(host);
        }
        Runnable requireNoOtherHost =
                () -> Stream.ofNullable(catalog.state().exports().get(Names.fold(volume)))
                        .flatMap(export -> export.grants().stream())
                        .filter(grant -> exclusive && !Objects.equals(grant.host(), host))
                        .forEach(grant -> {
                            throw CatalogException.conflict(
                                    "volume '" + Names.fold(volume) + "' is exported to " + describe(grant.host()));
                        });
        if (catalog.apply(
                new AccessChanges.AddGrant(
                        volume, new Export.Grant(host, request.readOnly()), request.target(), request.lun()),
                requireNoOtherHost)) {
            LOG.info("Exported volume {} to {}", Names.fold(volume), describe(host));
        }
        return export(volume);
    }

    void deleteExport(String volume) throws IOException {
        apply(new AccessChanges.DeleteExport(volume), "Deleted the export of volume " + Names.fold(volume));
    }

    /** @param host null for the grant to any host */
    void revoke(String volume, @Nullable String host) throws IOException {
        String name = host == null ? null : Names.fold(host);
        apply(
                new AccessChanges.RemoveGrant(volume, name),
                "Withdrew volume " + Names.fold(volume) + " from " + describe(name));
    }

    private static String describe(@Nullable String host) {
        return host == null ? "any host" : "host " + host;
    }

    List<Api.HostView> hosts(Listing listing) {
        CatalogState state = catalog.state();
        Map<String, List<String>> granted = new HashMap<>();
        state.exports()
                .forEach((volume, export) -> export.grants().stream()
                        .flatMap(grant -> Stream.ofNullable(grant.host()))
                        .forEach(host -> granted.computeIfAbsent(host, unused -> new ArrayList<>())
                                .add(volume)));
        return listing.select(state.hosts().values().stream(), Host::name)
                .map(host -> view(
                        host,
                        host.grantees()
                                .flatMap(grantee -> granted.getOrDefault(grantee, List.of()).stream())
                                .distinct()
                                .sorted()
                                .toList()))
                .toList();
    }

    Api.HostView host(String name) {
        CatalogState state = catalog.state();
        Host host = state.host(name);
        return view(
                host,
                state.exports().values().stream()
                        .filter(export ->
                                export.grantTo(host).map(Export.Grant::host).isPresent())
                        .map(Export::volume)
                        .toList());
    }

    /**
     * @param exclusive whether an existing host of that name is a conflict even if it has the same settings
     */
    Api.HostView createHost(Api.NewHost request, boolean exclusive) throws IOException {
        checkRequest(request);
        Host host = Host.of(
                        ApiValues.required(request.name(), "name"),
                        Objects.requireNonNullElse(request.iqns(), List.of()),
                        Objects.requireNonNullElse(request.srpPortIds(), List.of()),
                        Objects.requireNonNullElse(request.networks(), List.of()),
                        request.chap(),
                        Objects.requireNonNullElse(request.nqns(), List.of()),
                        request.dhchap())
                .inGroups(Objects.requireNonNullElse(request.groups(), List.of()));
        Runnable requireFreeName = () -> {
            if (exclusive && catalog.state().hosts().containsKey(host.name())) {
                throw CatalogException.conflict("host '" + host.name() + "' already exists");
            }
        };
        if (catalog.apply(new AccessChanges.PutHost(host, false), requireFreeName)) {
            LOG.info("Created host {}", host.name());
        }
        return host(host.name());
    }

    private void checkRequest(Api.NewHost request) {
        refuseAnonymousPorts(request);
        if (request.dhchap() != null
                || (request.nqns() != null && !request.nqns().isEmpty())) {
            cluster.requireNvme();
        }
        if (request.groups() != null) {
            cluster.requireManagement();
        }
    }

    /**
     * Refuses anonymous SRP port ids, which never identify an initiator here. A stored catalog may already hold one, so
     * only new requests are checked.
     */
    private static void refuseAnonymousPorts(Api.NewHost request) {
        for (String text : Objects.requireNonNullElse(request.srpPortIds(), List.<String>of())) {
            if (PortId.parse(String.valueOf(text).strip())
                    .filter(PortId::isAnonymous)
                    .isPresent()) {
                throw CatalogException.invalid(
                        Names.quote(text)
                                + " is the SRP port id of every Linux host on iWARP: try a login, and take the id that the server shows as refused");
            }
        }
    }

    Api.HostView updateHost(String name, Api.NewHost request) throws IOException {
        checkRequest(request);
        apply(
                new AccessChanges.UpdateHost(
                        name,
                        request.iqns(),
                        request.srpPortIds(),
                        request.networks(),
                        request.chap(),
                        request.noChap(),
                        request.nqns(),
                        request.dhchap(),
                        request.noDhchap(),
                        request.groups()),
                "Updated host " + Names.fold(name));
        return host(name);
    }

    void deleteHost(String name) throws IOException {
        apply(new AccessChanges.DeleteHost(name), "Deleted host " + Names.fold(name));
    }

    /** Applies a change. {@code summary} is logged only on success, when the names in it have been validated. */
    private void apply(CatalogChange change, String summary) throws IOException {
        if (catalog.apply(change)) {
            LOG.info("{}", summary);
        }
    }

    private static Api.HostView view(Host host, List<String> volumes) {
        ChapCredentials chap = host.chap();
        return new Api.HostView(
                host.name(),
                host.iqns(),
                host.srpPortIds(),
                host.networks(),
                chap == null ? null : chap.user(),
                chap == null ? null : chap.mutualUser(),
                volumes,
                host.nqns(),
                host.dhchap() != null,
                host.dhchap() != null && host.dhchap().mutualSecret() != null,
                host.groups());
    }

    /**
     * Returns the export's portals, best first. In a cluster the leader's come first, then those of the other nodes
     * that hold a replica, and then the rest.
     */
    private List<Portal> portalsTo(Export export) {
        CatalogState state = catalog.state();
        VolumeEntry volume = state.volumes().get(export.volume());
        Replication replication = volume == null
                ? null
                : store.find(volume.id()).map(Volume::replication).orElse(null);
        if (volume == null || replication == null) {
            return portals.get().stream()
                    .sorted(Comparator.comparing(Portal::local))
                    .toList();
        }
        String leader = replication.leader();
        List<String> holders = state.cluster()
                .group(volume.group())
                .map(ClusterMap.Group::holders)
                .orElse(List.of());
        return state.cluster().nodes().stream()
                .sorted(Comparator.comparing(
                                (ClusterMap.Node node) -> !node.name().equals(leader))
                        .thenComparing(node -> !holders.contains(node.name())))
                .flatMap(node -> node.portals().stream())
                .flatMap(portal -> Portal.of(portal).stream())
                .sorted(Comparator.comparing(Portal::local))
                .toList();
    }

    private ExportView view(Export export) {
        List<Portal> ways = portalsTo(export);
        Map<String, String> uris = new LinkedHashMap<>();
        ways.forEach(portal -> uris.putIfAbsent(portal.transport().label(), portal.uriOf(export)));

        return new ExportView(
                export.volume(),
                export.target(),
                export.lun(),
                Nqn.ofIscsiName(export.target()),
                Export.nsidOf(export.lun()),
                ApiValues.view(export.grants()),
                srpView(export.target()),
                uris,
                ways.stream()
                        .filter(portal -> !portal.transport().isNvme())
                        .map(portal -> portal.uriOf(export))
                        .toList(),
                ways.stream()
                        .filter(portal -> portal.transport().isNvme())
                        .map(portal -> portal.uriOf(export))
                        .toList(),
                lanes.stream().map(lane -> view(export, lane)).toList(),
                !ways.isEmpty() && ways.stream().allMatch(Portal::local)
                        ? List.of(
                                "The server listens on loopback only, so no other machine can attach this: add an address to the setting 'listen'.")
                        : List.of());
    }

    private static Api.LaneView view(Export export, Lane lane) {
        String alias = new LaneAlias(export.target(), lane.name()).toString();
        return new Api.LaneView(
                lane.name(), lane.weight(), lane.typeOfService(), alias, srpView(alias), Nqn.ofIscsiName(alias));
    }

    private static Api.SrpView srpView(String target) {
        PortId port = PortId.ofTarget(target);
        return new Api.SrpView(
                HexFormat.of().toHexDigits(port.extension()), HexFormat.of().toHexDigits(port.guid()));
    }
}
