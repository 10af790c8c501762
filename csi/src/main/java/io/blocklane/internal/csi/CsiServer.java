package io.blocklane.internal.csi;

import com.google.protobuf.Message;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Locks;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Storage;
import io.blocklane.internal.csi.controller.Attacher;
import io.blocklane.internal.csi.controller.Provisioner;
import io.blocklane.internal.csi.controller.Snapshotter;
import io.blocklane.internal.csi.node.NodeService;
import io.blocklane.internal.csi.node.Programs;
import io.blocklane.internal.csi.wire.Wire;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.SocketAddress;
import io.vertx.grpc.common.GrpcMessageDecoder;
import io.vertx.grpc.common.GrpcMessageEncoder;
import io.vertx.grpc.common.GrpcStatus;
import io.vertx.grpc.common.ServiceMethod;
import io.vertx.grpc.common.ServiceName;
import io.vertx.grpc.server.GrpcServer;
import io.vertx.grpc.server.GrpcServerOptions;
import io.vertx.grpc.server.GrpcServerResponse;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.EnumSet;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves CSI's identity, controller and node services on a Unix socket. Each call blocks a worker thread of its own. */
public final class CsiServer implements AutoCloseable {
    public static final String DRIVER_NAME = "csi.blocklane.io";

    private static final Logger LOG = LoggerFactory.getLogger(CsiServer.class);
    private static final int WORKERS = 32;
    private static final int MAX_REQUEST_BYTES = 256 << 10;
    private static final Duration PATH_CHECK_PERIOD = Duration.ofSeconds(20);

    private interface Method<Q, A> {
        A answer(Q request) throws IOException;
    }

    private final Vertx vertx = Vertx.vertx(new VertxOptions()
            .setEventLoopPoolSize(1)
            .setWorkerPoolSize(WORKERS)
            .setMaxWorkerExecuteTime(Long.MAX_VALUE)
            .setFileSystemOptions(new FileSystemOptions().setClassPathResolvingEnabled(false)));
    private final GrpcServer grpc =
            GrpcServer.server(vertx, new GrpcServerOptions().setMaxMessageSize(MAX_REQUEST_BYTES));
    private final ScheduledExecutorService pathChecks =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "csi-paths"));
    private final NodeService nodeService;

    public CsiServer(Storage storage, SharedKey key, String node, Path hostRoot) {
        nodeService = new NodeService(storage, node, key, new Programs(hostRoot));
        Locks locks = new Locks();
        addIdentity();
        addController(
                new Provisioner(storage, locks),
                new Attacher(storage, locks, key, node),
                new Snapshotter(storage, locks));
        addNode(key.nodeId(node));
    }

    private void addIdentity() {
        addConstant(
                "Identity/GetPluginInfo",
                Wire.PluginInfo.newBuilder()
                        .setName(DRIVER_NAME)
                        .setVersion(String.valueOf(CsiServer.class.getPackage().getImplementationVersion()))
                        .build());
        addConstant(
                "Identity/GetPluginCapabilities",
                Wire.PluginFeatures.newBuilder()
                        .addFeatures(Wire.PluginFeatures.Feature.newBuilder()
                                .setService(Wire.PluginFeatures.OfService.newBuilder()
                                        .setType(Wire.PluginFeatures.Service.CONTROLLER)))
                        .addFeatures(Wire.PluginFeatures.Feature.newBuilder()
                                .setExpansion(Wire.PluginFeatures.OfExpansion.newBuilder()
                                        .setType(Wire.PluginFeatures.Expansion.ONLINE)))
                        .build());
        // This does not ask the server. Kubernetes restarts a driver that fails its probe, which would not bring a
        // server back.
        addConstant(
                "Identity/Probe",
                Wire.Readiness.newBuilder()
                        .setReady(Wire.Flag.newBuilder().setValue(true))
                        .build());
    }

    private void addController(Provisioner volumes, Attacher attacher, Snapshotter snapshots) {
        Wire.ControllerFeatures.Builder features = Wire.ControllerFeatures.newBuilder();
        EnumSet.complementOf(EnumSet.of(Wire.ControllerFeatures.Type.NONE, Wire.ControllerFeatures.Type.UNRECOGNIZED))
                .forEach(type -> features.addFeaturesBuilder().getCallBuilder().setType(type));
        addConstant("Controller/ControllerGetCapabilities", features.build());
        add("Controller/CreateVolume", Wire.CreateVolume.getDefaultInstance(), volumes::create);
        add("Controller/DeleteVolume", Wire.ById.getDefaultInstance(), volumes::delete);
        add("Controller/ControllerExpandVolume", Wire.ExpandVolume.getDefaultInstance(), volumes::expand);
        add("Controller/ValidateVolumeCapabilities", Wire.ValidateUsages.getDefaultInstance(), volumes::validate);
        add("Controller/ControllerGetVolume", Wire.ById.getDefaultInstance(), volumes::show);
        add("Controller/ListVolumes", Wire.ListVolumes.getDefaultInstance(), volumes::list);
        add("Controller/GetCapacity", Wire.GetCapacity.getDefaultInstance(), volumes::capacity);
        add("Controller/ControllerPublishVolume", Wire.Grant.getDefaultInstance(), attacher::publish);
        add("Controller/ControllerUnpublishVolume", Wire.Revoke.getDefaultInstance(), attacher::unpublish);
        add("Controller/CreateSnapshot", Wire.CreateSnapshot.getDefaultInstance(), snapshots::create);
        add("Controller/DeleteSnapshot", Wire.ById.getDefaultInstance(), snapshots::delete);
        add("Controller/ListSnapshots", Wire.ListSnapshots.getDefaultInstance(), snapshots::list);
    }

    private void addNode(String nodeId) {
        Wire.NodeFeatures.Builder features = Wire.NodeFeatures.newBuilder();
        EnumSet.complementOf(EnumSet.of(Wire.NodeFeatures.Type.NONE, Wire.NodeFeatures.Type.UNRECOGNIZED))
                .forEach(type -> features.addFeaturesBuilder().getCallBuilder().setType(type));
        addConstant("Node/NodeGetCapabilities", features.build());
        addConstant(
                "Node/NodeGetInfo", Wire.NodeInfo.newBuilder().setNodeId(nodeId).build());
        add("Node/NodeStageVolume", Wire.Stage.getDefaultInstance(), nodeService::stage);
        add("Node/NodeUnstageVolume", Wire.AtPath.getDefaultInstance(), nodeService::unstage);
        add("Node/NodePublishVolume", Wire.Publish.getDefaultInstance(), nodeService::publish);
        add("Node/NodeUnpublishVolume", Wire.AtPath.getDefaultInstance(), nodeService::unpublish);
        add("Node/NodeExpandVolume", Wire.ExpandOnNode.getDefaultInstance(), nodeService::expand);
        add("Node/NodeGetVolumeStats", Wire.AtPath.getDefaultInstance(), nodeService::statistics);
    }

    private static <Q extends Message> ServiceMethod<Q, Message> methodOf(String name, Q prototype) {
        String[] parts = name.split("/", 2);
        return ServiceMethod.server(
                ServiceName.create("csi.v1", parts[0]),
                parts[1],
                GrpcMessageEncoder.encoder(),
                GrpcMessageDecoder.decoder(prototype));
    }

    /** These need no worker, so the probe is answered while all workers wait for a server or a disk. */
    private void addConstant(String name, Message answer) {
        grpc.callHandler(
                methodOf(name, Wire.Empty.getDefaultInstance()),
                call -> call.last().onSuccess(request -> call.response().end(answer)));
    }

    private <Q extends Message> void add(String name, Q prototype, Method<Q, Message> method) {
        grpc.callHandler(
                methodOf(name, prototype),
                call -> call.last()
                        .compose(request -> vertx.executeBlocking(
                                () -> {
                                    // A call that waited for a worker until its caller gave up must not undo what that
                                    // caller did next.
                                    if (call.response().isCancelled()) {
                                        throw new CsiException(GrpcStatus.CANCELLED, "the caller has given up");
                                    }
                                    return method.answer(request);
                                },
                                false))
                        .onSuccess(answer -> call.response().end(answer))
                        .onFailure(cause -> fail(name, call.response(), cause)));
    }

    private static void fail(String name, GrpcServerResponse<?, ?> response, Throwable cause) {
        GrpcStatus status = statusOf(cause);
        String message = String.valueOf(cause instanceof FileSystemException ? cause : cause.getMessage())
                .replaceAll("[^ -~]+", " ");
        if (status == GrpcStatus.INTERNAL) {
            LOG.error("{} has failed", name, cause);
        } else {
            LOG.info("{}: {}: {}", name, status.name(), message);
        }
        var unused = response.status(status).statusMessage(message).end();
    }

    /** An outcome that is not known is UNAVAILABLE. After most other statuses, Kubernetes takes it that nothing was made. */
    private static GrpcStatus statusOf(Throwable cause) {
        if (cause instanceof CsiException refusal) {
            return refusal.status();
        }
        if (cause instanceof ApiException refusal) {
            return switch (refusal.reason()) {
                case INVALID_REQUEST -> GrpcStatus.INVALID_ARGUMENT;
                case NOT_FOUND -> GrpcStatus.NOT_FOUND;
                case CONFLICT -> GrpcStatus.FAILED_PRECONDITION;
                case UNAUTHORIZED -> GrpcStatus.UNAUTHENTICATED;
                case FORBIDDEN -> GrpcStatus.PERMISSION_DENIED;
                case UNREACHABLE, FAILED -> GrpcStatus.UNAVAILABLE;
            };
        }
        return cause instanceof IOException ? GrpcStatus.UNAVAILABLE : GrpcStatus.INTERNAL;
    }

    /** Replaces the socket that a driver before it has left. */
    public void listen(Path socket) throws IOException {
        if (Files.exists(socket)
                && !Files.readAttributes(socket, BasicFileAttributes.class).isOther()) {
            throw new IOException(socket + " exists, and is not a socket");
        }
        Files.deleteIfExists(socket);
        try {
            vertx.createHttpServer(new HttpServerOptions())
                    .requestHandler(grpc)
                    .listen(SocketAddress.domainSocketAddress(socket.toString()))
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join();
        } catch (CompletionException e) {
            throw new IOException("cannot listen on " + socket + ": " + e.getMessage(), e);
        }
        var unused = pathChecks.scheduleWithFixedDelay(
                nodeService::maintainPaths,
                PATH_CHECK_PERIOD.toSeconds(),
                PATH_CHECK_PERIOD.toSeconds(),
                TimeUnit.SECONDS);
    }

    @Override
    public void close() {
        pathChecks.shutdownNow();
        vertx.close().await();
    }
}
