package io.blocklane.internal.csi.controller;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Ids;
import io.blocklane.internal.csi.common.Locks;
import io.blocklane.internal.csi.common.Route;
import io.blocklane.internal.csi.common.Storage;
import io.blocklane.internal.csi.common.Usages;
import io.blocklane.internal.csi.wire.Wire;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Creates, inspects, expands and deletes volumes. */
public final class Provisioner {
    private static final long MIB = 1 << 20;
    private static final long DEFAULT_SIZE = 1024 * MIB;
    private static final long MAX_SIZE = 1L << 50;
    private static final long GRAIN = 4096;
    private static final long MIN_EXT4_SIZE = 16 * MIB;

    /** mkfs.xfs refuses less than 300 MB. */
    private static final long MIN_XFS_SIZE = 320 * MIB;

    private static final int DEFAULT_REPLICAS = 3;

    /** The labels with this prefix hold the volume's route. They also tell the driver's volumes from others of the same name. */
    private static final String ROUTE_LABEL = "blocklane.io/";

    private final Storage storage;
    private final Locks locks;

    public Provisioner(Storage storage, Locks locks) {
        this.storage = storage;
        this.locks = locks;
    }

    public Wire.CreatedVolume create(Wire.CreateVolume request) throws IOException {
        String name = Ids.serverName(CsiException.required(request.getName(), "the name"));
        if (request.getUsagesCount() == 0 || request.getAttributesCount() > 0) {
            throw CsiException.invalid("a volume needs a capability, and takes no VolumeAttributesClass");
        }
        request.getUsagesList().forEach(Usages::check);
        StorageClass wanted = StorageClass.of(request.getParametersMap());
        return locks.with(name, () -> {
            // An earlier attempt may have made the volume, and its source may be gone since.
            Optional<Api.VolumeView> earlier = storage.find("/volumes/" + name, Api.VolumeView.class);
            Api.VolumeView volume = earlier.isPresent() ? requireFinished(earlier.get()) : make(name, request, wanted);
            if (!matches(volume, request, wanted)) {
                throw new CsiException(
                        GrpcStatus.ALREADY_EXISTS,
                        "the server has a volume '" + name + "' with other settings, or its snapshots");
            }
            if (!volume.limits().equals(wanted.caps())) {
                storage.put("/volumes/" + name + "/limits", wanted.caps(), Api.VolumeView.class);
            }
            Wire.Volume.Builder created = describe(volume).toBuilder();
            if (request.hasSource()) {
                created.setSource(request.getSource());
            }
            return Wire.CreatedVolume.newBuilder().setVolume(created).build();
        });
    }

    /** The server lists a volume only once it has its content. */
    private Api.VolumeView requireFinished(Api.VolumeView volume) throws IOException {
        return Stream.of(storage.get("/volumes?limit=1&prefix=" + volume.name(), Api.VolumeView[].class))
                .filter(listed -> listed.name().equals(volume.name()))
                .findAny()
                .orElseThrow(() ->
                        new CsiException(GrpcStatus.ABORTED, "the volume '" + volume.name() + "' is still being made"));
    }

    private Api.VolumeView make(String name, Wire.CreateVolume request, StorageClass wanted) throws IOException {
        // The server refuses an unknown lane before it looks for the export. Kubernetes cannot change a volume's lane
        // later.
        var unused = storage.find(
                "/exports/" + name + "/attachment?lane=" + wanted.route().lane(), Attachment.class);
        long sourceSize = sizeOf(request.getSource());
        long floor = sourceSize > 0
                ? sourceSize
                : request.getUsagesList().stream()
                        .mapToLong(Provisioner::smallestFor)
                        .max()
                        .orElseThrow();
        long size = request.getSize().getLeast() == 0 && sourceSize == 0
                ? choose(request.getSize(), Math.max(floor, defaultWithin(request.getSize())))
                : choose(request.getSize(), floor);
        Map<String, String> labels = new TreeMap<>(wanted.labels());
        wanted.route().asContext().forEach((key, value) -> labels.put(ROUTE_LABEL + key, value));
        String origin = originOf(request.getSource());
        // A clone lies on its origin's drives.
        Integer copies = origin == null ? wanted.copies() : null;
        return storage.post(
                "/volumes",
                new Api.NewVolume(name, size, null, false, origin, wanted.replicas(), null, null, copies, labels),
                Api.VolumeView.class);
    }

    private static long defaultWithin(Wire.SizeRange range) {
        return range.getMost() == 0 ? DEFAULT_SIZE : Math.min(DEFAULT_SIZE, range.getMost() / GRAIN * GRAIN);
    }

    private static long smallestFor(Wire.Usage usage) {
        return usage.hasBlock() ? GRAIN : Usages.fileSystem(usage).equals(Usages.XFS) ? MIN_XFS_SIZE : MIN_EXT4_SIZE;
    }

    /** The smallest size that the range and the floor allow. */
    private static long choose(Wire.SizeRange range, long floor) {
        if (range.getLeast() < 0 || range.getMost() < 0) {
            throw CsiException.invalid("a size cannot be negative");
        }
        long size = Math.max(floor, (Math.min(range.getLeast(), MAX_SIZE + 1) + GRAIN - 1) / GRAIN * GRAIN);
        if (size > MAX_SIZE || (range.getMost() != 0 && size > range.getMost())) {
            throw new CsiException(
                    GrpcStatus.OUT_OF_RANGE,
                    "this volume's size is a multiple of 4 KiB, from " + floor + " bytes to 1 PiB");
        }
        return size;
    }

    private static @Nullable String originOf(Wire.Source source) {
        return source.hasSnapshot()
                ? source.getSnapshot().getId()
                : source.hasVolume() ? source.getVolume().getId() : null;
    }

    /** 0 without a source. */
    private long sizeOf(Wire.Source source) throws IOException {
        if (source.hasSnapshot()) {
            String id = source.getSnapshot().getId();
            if (!Ids.isSnapshot(id)) {
                throw CsiException.notFound("there is no snapshot " + CsiException.quote(id));
            }
            return storage.get("/snapshots/" + id, Api.SnapshotView.class).size();
        }
        return source.hasVolume() ? storage.volume(source.getVolume().getId()).size() : 0;
    }

    private static boolean matches(Api.VolumeView volume, Wire.CreateVolume request, StorageClass wanted) {
        return !volume.deleted()
                && contextOf(volume).equals(wanted.route().asContext())
                && Objects.equals(volume.origin(), originOf(request.getSource()))
                && volume.size() >= request.getSize().getLeast()
                && (request.getSize().getMost() == 0
                        || volume.size() <= request.getSize().getMost())
                && (wanted.replicas() == null || wanted.replicas() == volume.replicas());
    }

    private static Map<String, String> contextOf(Api.VolumeView volume) {
        return Stream.of(Route.TRANSPORT, Route.LANE)
                .filter(key -> volume.labels().containsKey(ROUTE_LABEL + key))
                .collect(Collectors.toMap(key -> key, key -> volume.labels().get(ROUTE_LABEL + key)));
    }

    private static Wire.Volume describe(Api.VolumeView volume) {
        return Wire.Volume.newBuilder()
                .setId(volume.name())
                .setSize(volume.size())
                .putAllContext(contextOf(volume))
                .build();
    }

    /** The snapshots that a schedule has taken go with the volume. All others outlive it. */
    public Wire.Empty delete(Wire.ById request) throws IOException {
        String id = CsiException.required(request.getId(), "the volume's id");
        return locks.with(id, () -> {
            if (Ids.isVolume(id)) {
                if (storage.findVolume(id).filter(Api.VolumeView::exported).isPresent()) {
                    throw CsiException.precondition(
                            "volume '" + id + "' is still exported: see `blocklane export show " + id + "`");
                }
                // The volume goes first, so that its schedules take no further snapshot.
                storage.deleteIfThere("/volumes/" + id + "?keep_snapshots=true");
                for (Api.SnapshotView snapshot :
                        storage.get("/snapshots?prefix=" + id + "@", Api.SnapshotView[].class)) {
                    if (snapshot.schedule() != null && !snapshot.exported()) {
                        storage.deleteIfThere("/snapshots/" + snapshot.name());
                    }
                }
            }
            return Wire.Empty.getDefaultInstance();
        });
    }

    public Wire.ExpandedVolume expand(Wire.ExpandVolume request) throws IOException {
        String id = CsiException.required(request.getVolumeId(), "the volume's id");
        if (!request.hasSize()) {
            throw CsiException.invalid("the capacity range is missing");
        }
        return locks.with(id, () -> {
            Api.VolumeView volume = storage.volume(id);
            // The request is sent for an unchanged size too, because that finishes a resize that was interrupted.
            Api.VolumeView grown = storage.put(
                    "/volumes/" + id + "/size",
                    new Api.NewSize(choose(request.getSize(), volume.size()), false),
                    Api.VolumeView.class);
            return Wire.ExpandedVolume.newBuilder()
                    .setSize(grown.size())
                    .setNeedsNode(true)
                    .build();
        });
    }

    public Wire.Verdict validate(Wire.ValidateUsages request) throws IOException {
        if (request.getUsagesCount() == 0) {
            throw CsiException.invalid("the volume capabilities are missing");
        }
        var unused = storage.volume(request.getVolumeId());
        return request.getUsagesList().stream()
                .flatMap(usage -> Usages.objection(usage).stream())
                .findFirst()
                .map(objection -> Wire.Verdict.newBuilder().setObjection(objection))
                .orElseGet(() -> Wire.Verdict.newBuilder()
                        .setConfirmed(Wire.Verdict.Confirmed.newBuilder()
                                .putAllContext(request.getContextMap())
                                .addAllUsages(request.getUsagesList())))
                .build();
    }

    public Wire.VolumeState show(Wire.ById request) throws IOException {
        return stateOf(storage.volume(request.getId())).orElseThrow(() -> Ids.noVolume(request.getId()));
    }

    public Wire.VolumePage list(Wire.ListVolumes request) throws IOException {
        Page page = Page.of(request.getToken(), request.getLimit());
        List<Api.VolumeView> fetched = List.of(storage.get("/volumes" + page.query(), Api.VolumeView[].class));
        Wire.VolumePage.Builder answer =
                Wire.VolumePage.newBuilder().setNextToken(page.nextToken(fetched, Api.VolumeView::name));
        for (Api.VolumeView volume : page.entriesOf(fetched)) {
            if (!volume.deleted()) {
                stateOf(volume).ifPresent(answer::addEntries);
            }
        }
        return answer.build();
    }

    /** Empty if the volume has been deleted meanwhile. */
    private Optional<Wire.VolumeState> stateOf(Api.VolumeView volume) throws IOException {
        return storage.find("/volumes/" + volume.name() + "/health", Api.HealthView.class)
                .map(health -> Wire.VolumeState.newBuilder()
                        .setVolume(describe(volume))
                        .setStatus(Wire.VolumeState.Status.newBuilder()
                                .setCondition(Wire.Condition.newBuilder()
                                        .setAbnormal(health.state() != Api.HealthState.OK)
                                        .setText(
                                                health.problems().isEmpty()
                                                        ? "ok"
                                                        : health.problems().stream()
                                                                .map(Api.Problem::message)
                                                                .collect(Collectors.joining(" ")))))
                        .build());
    }

    /** The free space, divided by how often the class stores each block. */
    public Wire.Capacity capacity(Wire.GetCapacity request) throws IOException {
        StorageClass wanted = StorageClass.of(request.getParametersMap());
        Api.SpaceView space = storage.get("/space?cluster=true", Api.SpaceView.class);
        int stored = space.nodes() > 1
                ? Objects.requireNonNullElse(wanted.replicas(), DEFAULT_REPLICAS)
                : Objects.requireNonNullElse(wanted.copies(), 1);
        return Wire.Capacity.newBuilder()
                .setBytes(space.available() / Math.max(1, stored))
                .build();
    }
}
