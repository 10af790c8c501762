package io.blocklane.internal.server.admin;

import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.cluster.node.NodeQuestion;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.Route;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import java.io.Closeable;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Defines the API's routes, in the order in which they are matched. {@code openapi.yaml} describes each. */
final class Routes implements Closeable {
    private static final int MAX_BODY_BYTES = 64 * 1024;
    private static final int READ_THREADS = 4;

    /** The query parameter that extends a request from this node to all nodes. */
    private static final String CLUSTER = "cluster";

    private interface Query {
        Object answer(Call call) throws IOException;
    }

    private interface Action {
        void perform(Call call) throws IOException;
    }

    private final Router router;
    private final TransferRoutes transfers;
    private final Catalog catalog;

    /**
     * The threads for queries. They are separate from the threads for changes, which a hung disk would exhaust just
     * when an administrator needs to look.
     */
    private final WorkerExecutor readers;
    /** The threads for queries that need no other node. The readers may all be waiting for a frozen node. */
    private final WorkerExecutor monitors;

    Routes(Vertx vertx, Administration admin, AuthHandler auth) {
        router = Router.router(vertx);
        catalog = admin.catalog();
        readers = vertx.createSharedWorkerExecutor("admin-reader", READ_THREADS);
        monitors = vertx.createSharedWorkerExecutor("admin-monitor", READ_THREADS);
        router.route().failureHandler(Replies::explainFailure);
        Stream.of(HttpResponseStatus.BAD_REQUEST, HttpResponseStatus.NOT_FOUND, HttpResponseStatus.METHOD_NOT_ALLOWED)
                .forEach(status -> router.errorHandler(status.code(), request -> Replies.explain(request, status)));

        addOpen(admin.health(), auth);
        router.route().handler(auth);
        transfers = new TransferRoutes(router, admin);
        router.route().handler(BodyHandler.create(false).setBodyLimit(MAX_BODY_BYTES));
        addMonitoring(admin);
        add(admin.volumes());
        addSpace(admin.volumes(), admin.wholeCluster());
        add(admin.drives(), admin.volumes());
        add(admin.access());
        add(admin.schedules());
        add(admin.backupJobs());
        add(admin.scrubber(), admin.wholeCluster());
        add(admin.cluster());
        addMoves(admin.cluster(), admin.volumes());
        add(auth.tokens(), admin.cluster());
    }

    Router router() {
        return router;
    }

    private void addOpen(HealthCheck health, AuthHandler auth) {
        read(router.get("/"), call -> WebPage.send(call.context().response()));
        router.headWithRegex("/health(/live)?")
                .handler(request -> request.reroute(HttpMethod.GET, request.normalizedPath()));
        read(
                router.get("/health"),
                call -> report(
                        call,
                        health.check(auth.identify(call.context())
                                .filter(token -> token.scope() == null)
                                .isPresent()),
                        view -> view.state() != Api.HealthState.FAILING));
        read(
                router.get("/health/live"),
                call -> report(
                        call,
                        health.check(false),
                        view -> view.problems().stream()
                                .noneMatch(problem -> problem.code() == Api.ProblemCode.FAILED)));
    }

    private static void report(Call call, Api.HealthView health, Predicate<Api.HealthView> passes) {
        Replies.json(
                call.context().response(),
                passes.test(health) ? HttpResponseStatus.OK : HttpResponseStatus.SERVICE_UNAVAILABLE,
                health);
    }

    private void addMonitoring(Administration admin) {
        read(
                router.get("/metrics"),
                call -> Replies.send(
                        call.context().response(),
                        Metrics.CONTENT_TYPE,
                        admin.metrics().scrape()));
        getOwn("/v1/openapi.json", call -> new YAMLMapper().readTree(Pages.resource(Api.class, "openapi.yaml")));
        get(
                "/v1/volumes/:name/health",
                call -> admin.health().check(catalog.state().volume(call.name())));
        router.get("/v1/status").handler(request -> reportStatus(request, admin));
    }

    /** Measures the rates with a timer, so that no thread is blocked during the measurement. */
    private void reportStatus(RoutingContext request, Administration admin) {
        boolean wholeCluster = new Call(request).allowing(CLUSTER).flag(CLUSTER);
        Future<Map<String, Optional<String>>> others = wholeCluster
                ? Future.fromCompletionStage(
                        admin.wholeCluster().askOthers(new NodeQuestion(NodeQuestion.Topic.STATUS)),
                        request.vertx().getOrCreateContext())
                : Future.succeededFuture(Map.of());
        var unused = monitors.executeBlocking(admin.status()::begin, false)
                .compose(start -> request.vertx().timer(StatusReport.PERIOD).map(start))
                .compose(start -> monitors.executeBlocking(() -> admin.status().since(start), false))
                .compose(own -> others.onSuccess(answers -> run(
                        monitors,
                        request,
                        answer(call -> wholeCluster ? admin.wholeCluster().status(own, answers) : own, CLUSTER))))
                .onFailure(request::fail);
    }

    private void add(VolumeAdmin volumes) {
        get("/v1/volumes", call -> volumes.list(Listing.of(call)), Listing.BY_NAME_AND_LABEL);
        change(
                router.post("/v1/volumes"),
                call -> volumes.create(Scope.newVolume(call), call.flag("exclusive")),
                "exclusive");
        get("/v1/volumes/:name", call -> volumes.show(call.name()));
        change(
                router.put("/v1/volumes/:name/limits"),
                call -> volumes.limit(call.name(), call.body(Api.NewLimits.class)));
        change(router.put("/v1/volumes/:name/size"), call -> volumes.resize(call.name(), call.body(Api.NewSize.class)));
        change(router.put("/v1/volumes/:name/name"), call -> volumes.rename(call.name(), call.body(Api.NewName.class)));
        change(
                router.put("/v1/volumes/:name/settings"),
                call -> volumes.set(call.name(), call.body(Api.NewSettings.class)));
        delete(
                "/v1/volumes/:name",
                call -> volumes.delete(call.name(), call.flag("force"), call.flag("keep_snapshots")),
                "force",
                "keep_snapshots");
        get("/v1/volumes/:name/snapshots", call -> volumes.snapshots(call.name(), Listing.of(call)), Listing.BY_NAME);
        get("/v1/snapshots", call -> volumes.snapshots(null, Listing.of(call)), Listing.BY_NAME_AND_LABEL);
        change(router.post("/v1/snapshots"), call -> volumes.takeSnapshots(call.body(Api.NewSnapshots.class)));
        get("/v1/snapshots/:name", call -> volumes.snapshot(call.name()));
        change(
                router.post("/v1/snapshots/:name/rollback"),
                call -> volumes.rollBack(
                        call.name(), call.hasBody() ? call.body(Api.Rollback.class) : new Api.Rollback(null)));
        delete("/v1/snapshots/:name", call -> volumes.deleteSnapshot(call.name(), call.flag("force")), "force");
    }

    private void addSpace(VolumeAdmin volumes, WholeCluster all) {
        BiFunction<Call, Api.SpaceView, Api.SpaceView> widen =
                (call, here) -> call.flag(CLUSTER) ? all.space(here) : here;
        get("/v1/space", call -> widen.apply(call, ApiValues.view(volumes.space())), CLUSTER);
        change(
                router.put("/v1/space"),
                call -> widen.apply(call, volumes.limitSpace(call.body(Api.NewSpaceLimit.class))),
                CLUSTER);
    }

    private void add(DriveOperations drives, VolumeAdmin volumes) {
        getOwn("/v1/drives", call -> drives.list());
        change(router.post("/v1/drives"), call -> drives.add(call.body(DriveApi.NewDrive.class)));
        change(
                router.post("/v1/drives/:name/drain"),
                call -> drives.drain(
                        call.name(), call.hasBody() ? call.body(DriveApi.Drain.class) : new DriveApi.Drain(null)));
        change(router.post("/v1/drives/:name/enable"), call -> drives.enable(call.name()));
        change(
                router.post("/v1/drives/:name/replacement"),
                call -> drives.replace(call.name(), call.body(DriveApi.Replacement.class)));
        delete("/v1/drives/:name", call -> drives.drives().remove(call.name()));
        change(router.put("/v1/volumes/:name/copies"), call -> {
            drives.place(call.name(), call.body(DriveApi.NewCopies.class));
            return volumes.show(call.name());
        });
    }

    private void add(Scrubber scrubber, WholeCluster all) {
        getOwnOrAll(
                "/v1/scrub",
                CLUSTER,
                call -> scrubber.status(),
                call -> all.scrub(scrubber.status(), new NodeQuestion(NodeQuestion.Topic.SCRUB)));
        change(
                router.post("/v1/scrub"),
                call -> {
                    boolean everywhere = call.flag(CLUSTER);
                    Api.NewScrub request = call.hasBody() ? call.body(Api.NewScrub.class) : new Api.NewScrub(null);
                    Api.ScrubView here = scrubber.start(request);
                    return everywhere
                            ? all.scrub(here, new NodeQuestion(NodeQuestion.Topic.START_SCRUB, request.rate()))
                            : here;
                },
                CLUSTER);
        delete(
                "/v1/scrub",
                call -> {
                    boolean everywhere = call.flag(CLUSTER);
                    scrubber.close();
                    if (everywhere) {
                        all.stopOtherScrubs();
                    }
                },
                CLUSTER);
    }

    private void add(AccessAdmin access) {
        query(router.get("/v1/catalog").handler(AuthHandler::requireAdmin), call -> access.backUpCatalog());
        get("/v1/exports", call -> access.exports(Listing.of(call)), Listing.BY_NAME);
        change(
                router.post("/v1/exports"),
                call -> access.createExport(call.body(Api.NewExport.class), call.flag("exclusive")),
                "exclusive");
        get("/v1/exports/:name", call -> access.export(call.name()));
        get("/v1/exports/:name/commands", call -> access.commands(call.name(), call.query("host")), "host");
        get(
                "/v1/exports/:name/attachment",
                call -> access.attachment(call.name(), call.query("host"), call.query("lane")),
                "host",
                "lane");
        change(router.post("/v1/volumes/:name/fence"), call -> {
            catalog.fence(call.name());
            return Map.of();
        });
        delete("/v1/exports/:name", call -> access.deleteExport(call.name()));
        delete("/v1/exports/:name/any-host", call -> access.revoke(call.name(), null));
        delete(
                "/v1/exports/:name/hosts/:host",
                call -> access.revoke(call.name(), call.context().pathParam("host")));
        get("/v1/hosts", call -> access.hosts(Listing.of(call)), Listing.BY_NAME);
        change(
                router.post("/v1/hosts"),
                call -> access.createHost(Scope.newHost(call), call.flag("exclusive")),
                "exclusive");
        get("/v1/hosts/:name", call -> access.host(call.name()));
        change(router.put("/v1/hosts/:name"), call -> access.updateHost(call.name(), call.body(Api.NewHost.class)));
        delete("/v1/hosts/:name", call -> access.deleteHost(call.name()));
    }

    private void add(ScheduleAdmin schedules) {
        get("/v1/schedules", call -> schedules.list());
        change(router.post("/v1/schedules"), call -> schedules.create(call.body(BackupApi.NewSchedule.class)));
        get("/v1/schedules/:name", call -> schedules.show(call.name()));
        change(
                router.put("/v1/schedules/:name"),
                call -> schedules.update(call.name(), call.body(BackupApi.NewSchedule.class)));
        change(router.post("/v1/schedules/:name/runs"), call -> schedules.run(call.name()));
        delete("/v1/schedules/:name", call -> schedules.delete(call.name()));
    }

    private void add(BackupAdmin backups) {
        change(router.post("/v1/backups"), call -> backups.backUp(call.body(BackupApi.NewBackup.class)));
        change(router.post("/v1/restores"), call -> backups.restore(call.body(BackupApi.NewRestore.class)));
        getOwn("/v1/backup-jobs", call -> backups.list());
        getOwn("/v1/backup-jobs/:name", call -> backups.show(call.name()));
        delete("/v1/backup-jobs/:name", call -> backups.cancel(call.name()));
    }

    private void add(ClusterAdmin cluster) {
        getOwnOrAll("/v1/cluster", "fresh", call -> cluster.status(), call -> cluster.freshStatus());
        change(router.put("/v1/cluster/adoption"), call -> cluster.adopt(call.body(Api.Adoption.class)));
        change(router.post("/v1/cluster/nodes"), call -> cluster.add(call.body(Api.NewNode.class)));
        change(
                router.put("/v1/cluster/nodes/:name/drain"),
                call -> cluster.drain(
                        call.name(),
                        ApiValues.required(call.body(Api.NodeDrain.class).drain(), "drain")));
        change(
                router.put("/v1/cluster/nodes/:name/maintenance"),
                call -> cluster.setMaintenance(
                        call.name(),
                        ApiValues.required(call.body(Api.NodeMaintenance.class).maintenance(), "maintenance")));
        change(router.post("/v1/cluster/rebalances"), call -> cluster.rebalance());
        change(router.post("/v1/cluster/verifications"), call -> cluster.verify());
        change(router.post("/v1/cluster/removals"), call -> cluster.remove(call.body(Api.NodeRemoval.class)));
    }

    private void addMoves(ClusterAdmin cluster, VolumeAdmin volumes) {
        change(router.put("/v1/volumes/:name/move"), call -> {
            cluster.move(call.name(), call.body(Api.NewMove.class));
            return volumes.show(call.name());
        });
        delete("/v1/volumes/:name/move", call -> cluster.cancelMove(call.name()));
    }

    private void add(Tokens tokens, ClusterAdmin cluster) {
        getOwn("/v1/caller", call -> AuthHandler.caller(call.context()));
        get("/v1/tokens", call -> tokens.list());
        change(router.post("/v1/tokens"), call -> tokens.create(call.body(Api.NewToken.class), cluster));
        delete("/v1/tokens/:name", call -> tokens.delete(call.name()));
    }

    private void get(String path, Query query, String... parameters) {
        query(router.get(path), query, parameters);
    }

    private void query(Route route, Query query, String... parameters) {
        route.handler(request -> run(readers, request, answer(current(query), parameters)));
    }

    /** Adds a GET route that this server answers without asking another node. */
    private void getOwn(String path, Query query) {
        read(router.get(path), answer(query));
    }

    /** Like {@link #getOwn}, but with the flag the answer needs the other nodes, and so one of the threads that may wait for them. */
    private void getOwnOrAll(String path, String flag, Query own, Query all) {
        router.get(path).handler(request -> {
            boolean asksOthers = new Call(request).flag(flag);
            run(asksOthers ? readers : monitors, request, answer(asksOthers ? all : own, flag));
        });
    }

    private Query current(Query query) {
        return call -> {
            catalog.refresh();
            return query.answer(call);
        };
    }

    private void read(Route route, Action action) {
        route.handler(request -> run(monitors, request, action));
    }

    private void run(WorkerExecutor threads, RoutingContext request, Action action) {
        var unused = threads.executeBlocking(perform(request, action), false).onFailure(request::fail);
    }

    private void change(Route route, Query query, String... parameters) {
        route.handler(request -> request.vertx()
                .executeBlocking(perform(request, answer(current(query), parameters)), false)
                .onFailure(request::fail));
    }

    private void delete(String path, Action removal, String... parameters) {
        change(
                router.delete(path),
                call -> {
                    removal.perform(call);
                    return Map.of();
                },
                parameters);
    }

    private static Action answer(Query query, String... parameters) {
        return call ->
                Replies.json(call.context().response(), HttpResponseStatus.OK, query.answer(call.allowing(parameters)));
    }

    private Callable<Boolean> perform(RoutingContext request, Action action) {
        return () -> {
            Call call = new Call(request);
            Callable<Boolean> work = () -> {
                action.perform(call);
                return true;
            };
            Optional<Scope> scope = Scope.of(call);
            return scope.isPresent() ? scope.get().confine(call, catalog, work) : work.call();
        };
    }

    @Override
    public void close() {
        transfers.close();
    }
}
