package io.blocklane.system.csi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Message;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.wire.Wire;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.net.SocketAddress;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.common.GrpcMessageDecoder;
import io.vertx.grpc.common.GrpcMessageEncoder;
import io.vertx.grpc.common.GrpcStatus;
import io.vertx.grpc.common.ServiceMethod;
import io.vertx.grpc.common.ServiceName;
import java.nio.file.Path;
import java.util.Map;

/** Calls a driver over its socket, as Kubernetes' sidecars and the kubelet do. */
public final class CsiClient implements AutoCloseable {
    public static final long MIB = 1 << 20;
    public static final Wire.Usage BLOCK = Wire.Usage.newBuilder()
            .setBlock(Wire.Empty.getDefaultInstance())
            .setAccess(Wire.Usage.Access.newBuilder().setMode(Wire.Usage.Mode.SINGLE_NODE_WRITER))
            .build();

    private static final Wire.Empty EMPTY = Wire.Empty.getDefaultInstance();

    private final Vertx vertx = Vertx.vertx();
    private final GrpcClient grpc = GrpcClient.client(vertx);
    private final SocketAddress socket;

    public CsiClient(Path socket) {
        this.socket = SocketAddress.domainSocketAddress(socket.toString());
    }

    public static Wire.Usage fileSystem(String type) {
        return BLOCK.toBuilder()
                .setFileSystem(Wire.Usage.FileSystem.newBuilder().setType(type))
                .build();
    }

    public static Wire.Usage in(Wire.Usage.Mode mode, Wire.Usage usage) {
        return usage.toBuilder()
                .setAccess(Wire.Usage.Access.newBuilder().setMode(mode))
                .build();
    }

    public static void assertRefused(GrpcStatus status, String cause, Runnable call) {
        assertThatThrownBy(call::run)
                .hasMessageContaining(cause)
                .isInstanceOfSatisfying(
                        CsiException.class,
                        refusal -> assertThat(refusal.status()).isEqualTo(status));
    }

    public <A extends Message> A call(String name, Message.Builder request, A answerType) {
        String[] parts = name.split("/", 2);
        ServiceMethod<A, Message> method = ServiceMethod.client(
                ServiceName.create("csi.v1", parts[0]),
                parts[1],
                GrpcMessageEncoder.encoder(),
                GrpcMessageDecoder.decoder(answerType));
        // Without a context of its own, the answer could arrive before its handlers are set.
        return Future.<A>future(done -> vertx.runOnContext(unused -> grpc.request(socket, method)
                        .compose(call -> call.send(request.build()))
                        .compose(answer -> answer.last()
                                .recover(failure -> Future.failedFuture(
                                        answer.status() == null
                                                ? failure
                                                : new CsiException(
                                                        answer.status(), String.valueOf(answer.statusMessage())))))
                        .onComplete(done)))
                .await();
    }

    public static Wire.CreateVolume.Builder claim(String name, long size, Wire.Usage usage) {
        return Wire.CreateVolume.newBuilder()
                .setName(name)
                .setSize(Wire.SizeRange.newBuilder().setLeast(size))
                .addUsages(usage);
    }

    public static Wire.ById.Builder byId(String id) {
        return Wire.ById.newBuilder().setId(id);
    }

    public Wire.Volume create(Wire.CreateVolume.Builder request) {
        return call("Controller/CreateVolume", request, Wire.CreatedVolume.getDefaultInstance())
                .getVolume();
    }

    public void delete(String id) {
        call("Controller/DeleteVolume", byId(id), EMPTY);
    }

    public long expand(String id, long size) {
        return call(
                        "Controller/ControllerExpandVolume",
                        Wire.ExpandVolume.newBuilder()
                                .setVolumeId(id)
                                .setSize(Wire.SizeRange.newBuilder().setLeast(size)),
                        Wire.ExpandedVolume.getDefaultInstance())
                .getSize();
    }

    public Wire.Snapshot snapshot(String volume, String name) {
        return call(
                        "Controller/CreateSnapshot",
                        Wire.CreateSnapshot.newBuilder().setVolumeId(volume).setName(name),
                        Wire.OneSnapshot.getDefaultInstance())
                .getSnapshot();
    }

    public void deleteSnapshot(String id) {
        call("Controller/DeleteSnapshot", byId(id), EMPTY);
    }

    public String nodeId() {
        return call("Node/NodeGetInfo", EMPTY.toBuilder(), Wire.NodeInfo.getDefaultInstance())
                .getNodeId();
    }

    public Map<String, String> grant(Wire.Volume volume, String nodeId, Wire.Usage usage) {
        return call(
                        "Controller/ControllerPublishVolume",
                        Wire.Grant.newBuilder()
                                .setVolumeId(volume.getId())
                                .setNodeId(nodeId)
                                .setUsage(usage)
                                .putAllContext(volume.getContextMap()),
                        Wire.Granted.getDefaultInstance())
                .getGrantMap();
    }

    public void revoke(Wire.Volume volume, String nodeId) {
        call(
                "Controller/ControllerUnpublishVolume",
                Wire.Revoke.newBuilder().setVolumeId(volume.getId()).setNodeId(nodeId),
                EMPTY);
    }

    public void stage(Wire.Volume volume, Map<String, String> grant, Wire.Usage usage, Path staging) {
        call(
                "Node/NodeStageVolume",
                Wire.Stage.newBuilder()
                        .setVolumeId(volume.getId())
                        .putAllGrant(grant)
                        .setUsage(usage)
                        .setStagingPath(staging.toString())
                        .putAllContext(volume.getContextMap()),
                EMPTY);
    }

    public void publish(Wire.Volume volume, Wire.Usage usage, Path staging, Path target, boolean readOnly) {
        call(
                "Node/NodePublishVolume",
                Wire.Publish.newBuilder()
                        .setVolumeId(volume.getId())
                        .setUsage(usage)
                        .setStagingPath(staging.toString())
                        .setTargetPath(target.toString())
                        .setReadOnly(readOnly),
                EMPTY);
    }

    private static Wire.AtPath.Builder at(Wire.Volume volume, Path path) {
        return Wire.AtPath.newBuilder().setVolumeId(volume.getId()).setPath(path.toString());
    }

    public void unpublish(Wire.Volume volume, Path target) {
        call("Node/NodeUnpublishVolume", at(volume, target), EMPTY);
    }

    public void unstage(Wire.Volume volume, Path staging) {
        call("Node/NodeUnstageVolume", at(volume, staging), EMPTY);
    }

    public long expandOnNode(Wire.Volume volume, Path target) {
        return call(
                        "Node/NodeExpandVolume",
                        Wire.ExpandOnNode.newBuilder()
                                .setVolumeId(volume.getId())
                                .setPath(target.toString()),
                        Wire.Capacity.getDefaultInstance())
                .getBytes();
    }

    public Wire.Statistics statistics(Wire.Volume volume, Path target) {
        return call("Node/NodeGetVolumeStats", at(volume, target), Wire.Statistics.getDefaultInstance());
    }

    public Wire.Condition condition(Wire.Volume volume) {
        return call("Controller/ControllerGetVolume", byId(volume.getId()), Wire.VolumeState.getDefaultInstance())
                .getStatus()
                .getCondition();
    }

    @Override
    public void close() {
        vertx.close().await();
    }
}
