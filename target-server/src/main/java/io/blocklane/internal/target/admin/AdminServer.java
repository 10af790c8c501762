package io.blocklane.internal.target.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.target.catalog.CatalogBackup;
import io.blocklane.internal.target.catalog.CatalogException;
import io.blocklane.internal.target.catalog.Names;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The HTTP side of the API. It listens on loopback only, since the token travels in the clear. */
public final class AdminServer implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(AdminServer.class);
    private static final String HOST = "127.0.0.1";
    private static final int MAX_BODY_BYTES = 64 * 1024;
    private static final int MAX_CATALOG_BYTES = 64 << 20;
    private static final int IDLE_SECONDS = 300;
    private static final int GRACE_SECONDS = 3;

    private interface Query {
        Object answer(RoutingContext request) throws IOException;
    }

    private interface Removal {
        void perform(RoutingContext request) throws IOException;
    }

    private final Path dataDirectory;
    private final byte[] authorization;
    private final Router router;
    private final TransferRoutes transfers;
    private final HttpServer http;
    private final String url;

    public AdminServer(Vertx vertx, Administration admin, Path dataDirectory, int port) throws IOException {
        this.dataDirectory = dataDirectory;
        authorization = ("Bearer " + AdminCredentials.loadOrCreateToken(dataDirectory)).getBytes(UTF_8);
        router = Router.router(vertx);
        router.route().handler(this::authenticate).failureHandler(AdminServer::explainFailure);
        transfers = new TransferRoutes(router, admin);
        router.put("/v1/catalog").handler(BodyHandler.create(false).setBodyLimit(MAX_CATALOG_BYTES));
        router.route().handler(BodyHandler.create(false).setBodyLimit(MAX_BODY_BYTES));
        addRoutes(admin.volumes());
        addRoutes(admin.access());
        addRoutes(admin.scrubber());
        for (HttpResponseStatus status : List.of(
                HttpResponseStatus.BAD_REQUEST, HttpResponseStatus.NOT_FOUND, HttpResponseStatus.METHOD_NOT_ALLOWED)) {
            router.errorHandler(
                    status.code(),
                    request -> respond(request, status, new Api.Failure("there is no such route: see docs/api.md")));
        }
        http = vertx.createHttpServer(
                        new HttpServerOptions().setIdleTimeout(IDLE_SECONDS).setHttp2ClearTextEnabled(false))
                .requestHandler(router);
        try {
            url = "http://" + HOST + ":"
                    + http.listen(port, HOST)
                            .toCompletionStage()
                            .toCompletableFuture()
                            .join()
                            .actualPort();
        } catch (CompletionException e) {
            throw new IOException(
                    "cannot listen on admin port " + HOST + ":" + port + " ("
                            + requireNonNull(e.getCause()).getMessage()
                            + "): stop the program that holds it, or choose another with --admin-port",
                    e);
        }
        AdminCredentials.publishUrl(dataDirectory, url);
    }

    private void addRoutes(VolumeAdmin volumes) {
        on(HttpMethod.GET, "/v1/volumes", request -> volumes.list());
        on(HttpMethod.POST, "/v1/volumes", request -> volumes.create(body(request, Api.NewVolume.class)));
        on(HttpMethod.GET, "/v1/volumes/:name", request -> volumes.show(name(request)));
        on(
                HttpMethod.PUT,
                "/v1/volumes/:name/limits",
                request -> volumes.limit(name(request), body(request, Api.NewLimits.class)));
        on(
                HttpMethod.PUT,
                "/v1/volumes/:name/size",
                request -> volumes.resize(name(request), body(request, Api.NewSize.class)));
        onDelete("/v1/volumes/:name", request -> volumes.delete(name(request), flag(request, "force")));
        on(HttpMethod.GET, "/v1/volumes/:name/snapshots", request -> volumes.snapshots(name(request)));
        on(HttpMethod.GET, "/v1/snapshots", request -> volumes.snapshots(null));
        on(HttpMethod.POST, "/v1/snapshots", request -> volumes.takeSnapshots(body(request, Api.NewSnapshots.class)));
        on(HttpMethod.GET, "/v1/snapshots/:name", request -> volumes.snapshot(name(request)));
        on(HttpMethod.POST, "/v1/snapshots/:name/rollback", request -> volumes.rollBack(name(request)));
        onDelete("/v1/snapshots/:name", request -> volumes.deleteSnapshot(name(request), flag(request, "force")));
        on(HttpMethod.GET, "/v1/space", request -> volumes.space());
        on(HttpMethod.PUT, "/v1/space", request -> volumes.limitSpace(body(request, Api.NewSpaceLimit.class)));
    }

    private void addRoutes(Scrubber scrubber) {
        on(HttpMethod.GET, "/v1/scrub", request -> scrubber.status());
        on(
                HttpMethod.POST,
                "/v1/scrub",
                request -> scrubber.start(
                        request.body().isEmpty() ? new Api.NewScrub(null) : body(request, Api.NewScrub.class)));
        onDelete("/v1/scrub", request -> scrubber.close());
    }

    private void addRoutes(AccessAdmin admin) {
        on(HttpMethod.GET, "/v1/catalog", request -> admin.backUpCatalog());
        on(HttpMethod.PUT, "/v1/catalog", request -> admin.restoreCatalog(body(request, CatalogBackup.class)));
        on(HttpMethod.GET, "/v1/exports", request -> admin.exports());
        on(HttpMethod.POST, "/v1/exports", request -> admin.createExport(body(request, Api.NewExport.class)));
        on(HttpMethod.GET, "/v1/exports/:name", request -> admin.export(name(request)));
        onDelete("/v1/exports/:name", request -> admin.deleteExport(name(request)));
        onDelete("/v1/exports/:name/any-host", request -> admin.revoke(name(request), null));
        onDelete("/v1/exports/:name/hosts/:host", request -> admin.revoke(name(request), request.pathParam("host")));
        on(HttpMethod.GET, "/v1/hosts", request -> admin.hosts());
        on(HttpMethod.POST, "/v1/hosts", request -> admin.createHost(body(request, Api.NewHost.class)));
        on(HttpMethod.GET, "/v1/hosts/:name", request -> admin.host(name(request)));
        on(
                HttpMethod.PUT,
                "/v1/hosts/:name",
                request -> admin.updateHost(name(request), body(request, Api.NewHost.class)));
        onDelete("/v1/hosts/:name", request -> admin.deleteHost(name(request)));
    }

    public String url() {
        return url;
    }

    private void authenticate(RoutingContext request) {
        String offered = Objects.requireNonNullElse(request.request().getHeader(HttpHeaders.AUTHORIZATION), "");
        if (MessageDigest.isEqual(offered.getBytes(UTF_8), authorization)) {
            // curl calls any body a form, which Vert.x would then try to decode.
            request.request().headers().remove(HttpHeaders.CONTENT_TYPE);
            request.next();
        } else {
            request.response().putHeader("WWW-Authenticate", "Bearer");
            respond(
                    request,
                    HttpResponseStatus.UNAUTHORIZED,
                    new Api.Failure(
                            "the token is missing or wrong: the right one is in admin.token, in the server's data directory"));
        }
    }

    private void on(HttpMethod method, String path, Query query) {
        router.route(method, path)
                .blockingHandler(
                        request -> {
                            try {
                                allowQuery(
                                        request,
                                        method.equals(HttpMethod.DELETE) ? new String[] {"force"} : new String[0]);
                                respond(request, HttpResponseStatus.OK, query.answer(request));
                            } catch (IOException e) {
                                request.fail(e);
                            }
                        },
                        false);
    }

    private void onDelete(String path, Removal removal) {
        on(HttpMethod.DELETE, path, request -> {
            removal.perform(request);
            return Map.of();
        });
    }

    private static String name(RoutingContext request) {
        return request.pathParam("name");
    }

    static void allowQuery(RoutingContext request, String... known) {
        for (String name : request.queryParams().names()) {
            if (!List.of(known).contains(name)) {
                throw CatalogException.invalid("the query has the unknown parameter " + Names.quote(name)
                        + "; the known ones are " + List.of(known));
            }
        }
    }

    static boolean flag(RoutingContext request, String name) {
        String value = Objects.requireNonNullElse(request.queryParams().get(name), "false");
        if (!value.matches("true|false")) {
            throw CatalogException.invalid(name + " is true or false");
        }
        return Boolean.parseBoolean(value);
    }

    private static <T> T body(RoutingContext request, Class<T> type) throws IOException {
        String problem = "is not a JSON object";
        try {
            T body = request.body().isEmpty()
                    ? null
                    : Api.JSON.readValue(request.body().buffer().getBytes(), type);
            if (body != null) {
                return body;
            }
        } catch (UnrecognizedPropertyException e) {
            problem = "has the unknown field " + Names.quote(e.getPropertyName()) + "; the known ones are "
                    + e.getKnownPropertyIds();
        } catch (JsonProcessingException e) {
            // Jackson's own message would quote the body, which may hold a secret.
            if (e instanceof JsonMappingException mapping && !mapping.getPath().isEmpty()) {
                problem = "has a bad value for '" + mapping.getPath().get(0).getFieldName() + "'";
            }
            if (e instanceof com.fasterxml.jackson.databind.exc.ValueInstantiationException
                    && e.getCause() instanceof IllegalArgumentException cause) {
                problem += ": " + cause.getMessage();
            }
        }
        throw CatalogException.invalid("the body " + problem);
    }

    private static void explainFailure(RoutingContext request) {
        Throwable cause = request.failure();
        HttpResponseStatus status = HttpResponseStatus.valueOf(request.statusCode());
        String message = status.equals(HttpResponseStatus.REQUEST_ENTITY_TOO_LARGE)
                ? "the body is larger than 64 KiB or, for a catalog, 64 MiB"
                : status.reasonPhrase();
        if (cause instanceof CatalogException refusal) {
            message = refusal.getMessage();
            status = switch (refusal.kind()) {
                case INVALID -> HttpResponseStatus.BAD_REQUEST;
                case NOT_FOUND -> HttpResponseStatus.NOT_FOUND;
                case CONFLICT -> HttpResponseStatus.CONFLICT;
            };
        } else if (cause instanceof MalformedException) {
            message = cause.getMessage();
            status = HttpResponseStatus.BAD_REQUEST;
        } else if (cause instanceof IOException) {
            message = cause.getMessage();
            status = HttpResponseStatus.SERVICE_UNAVAILABLE;
        } else if (status.equals(HttpResponseStatus.INTERNAL_SERVER_ERROR)) {
            LOG.error("An API request hit a bug", cause);
        }
        respond(request, status, new Api.Failure(String.valueOf(message)));
    }

    static void respond(RoutingContext request, HttpResponseStatus status, Object body) {
        try {
            var unused = request.response()
                    .setStatusCode(status.code())
                    .putHeader(HttpHeaders.CONTENT_TYPE, "application/json")
                    .end(Buffer.buffer(Api.JSON.writeValueAsBytes(body)));
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        AdminCredentials.withdrawUrl(dataDirectory);
        http.shutdown(GRACE_SECONDS, TimeUnit.SECONDS).await();
        transfers.close();
    }
}
