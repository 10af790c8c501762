package io.blocklane.internal.csi.controller;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Ids;
import io.blocklane.internal.csi.common.Locks;
import io.blocklane.internal.csi.common.Storage;
import io.blocklane.internal.csi.wire.Wire;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** Takes, lists and deletes snapshots. */
public final class Snapshotter {
    private final Storage storage;
    private final Locks locks;

    public Snapshotter(Storage storage, Locks locks) {
        this.storage = storage;
        this.locks = locks;
    }

    public Wire.OneSnapshot create(Wire.CreateSnapshot request) throws IOException {
        String suffix = "@" + Ids.serverName(CsiException.required(request.getName(), "the name"));
        String volume = Ids.existingVolume(request.getVolumeId());
        if (request.getParametersMap().keySet().stream().anyMatch(key -> !key.startsWith("csi.storage.k8s.io/"))) {
            throw CsiException.invalid("a VolumeSnapshotClass of this driver takes no parameters");
        }
        return locks.with(suffix, () -> {
            // CSI's names are unique among all volumes. The listing also leaves out a snapshot that is not finished.
            List<Api.SnapshotView> namesakes = Stream.of(storage.get("/snapshots", Api.SnapshotView[].class))
                    .filter(snapshot -> snapshot.name().endsWith(suffix))
                    .toList();
            if (namesakes.isEmpty()) {
                return describe(take(storage.volume(volume).name() + suffix));
            }
            return namesakes.stream()
                    .filter(snapshot -> snapshot.volume().equals(volume))
                    .findAny()
                    .map(Snapshotter::describe)
                    .orElseThrow(() -> new CsiException(
                            GrpcStatus.ALREADY_EXISTS,
                            "the snapshot '" + namesakes.get(0).name() + "' has that name"));
        });
    }

    private Api.SnapshotView take(String id) throws IOException {
        try {
            return storage.post("/snapshots", new Api.NewSnapshots(List.of(id)), Api.SnapshotView[].class)[0];
        } catch (ApiException e) {
            // After any other status, Kubernetes would take it that no snapshot was made.
            if (e.reason() == ApiException.Reason.CONFLICT
                    && storage.find("/snapshots/" + id, Api.SnapshotView.class).isPresent()) {
                throw new CsiException(GrpcStatus.ABORTED, "the snapshot '" + id + "' is still being taken");
            }
            throw e;
        }
    }

    public Wire.Empty delete(Wire.ById request) throws IOException {
        if (Ids.isSnapshot(CsiException.required(request.getId(), "the snapshot's id"))) {
            storage.deleteIfThere("/snapshots/" + request.getId());
        }
        return Wire.Empty.getDefaultInstance();
    }

    public Wire.SnapshotPage list(Wire.ListSnapshots request) throws IOException {
        Page page = Page.of(request.getToken(), request.getLimit());
        String id = request.getSnapshotId();
        String volume = request.getVolumeId();
        if ((!id.isEmpty() && !Ids.isSnapshot(id)) || (!volume.isEmpty() && !Ids.isVolume(volume))) {
            return Wire.SnapshotPage.getDefaultInstance();
        }
        String prefix = id.isEmpty() && !volume.isEmpty() ? volume + "@" : id;
        List<Api.SnapshotView> fetched = Stream.of(
                        storage.get("/snapshots" + page.query() + "&prefix=" + prefix, Api.SnapshotView[].class))
                .filter(snapshot -> (id.isEmpty() || snapshot.name().equals(id))
                        && (volume.isEmpty() || snapshot.volume().equals(volume)))
                .toList();
        return Wire.SnapshotPage.newBuilder()
                .addAllEntries(page.entriesOf(fetched).stream()
                        .map(Snapshotter::describe)
                        .toList())
                .setNextToken(page.nextToken(fetched, Api.SnapshotView::name))
                .build();
    }

    private static Wire.OneSnapshot describe(Api.SnapshotView snapshot) {
        Instant taken = Instant.parse(snapshot.taken());
        return Wire.OneSnapshot.newBuilder()
                .setSnapshot(Wire.Snapshot.newBuilder()
                        .setId(snapshot.name())
                        .setVolumeId(snapshot.volume())
                        .setSize(snapshot.size())
                        .setTaken(Wire.Time.newBuilder()
                                .setSeconds(taken.getEpochSecond())
                                .setNanos(taken.getNano()))
                        .setReady(true))
                .build();
    }
}
