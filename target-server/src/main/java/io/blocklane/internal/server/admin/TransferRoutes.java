package io.blocklane.internal.server.admin;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.BackupReader;
import io.blocklane.internal.server.backup.BackupWriter;
import io.blocklane.internal.server.backup.ExtentSink;
import io.blocklane.internal.server.backup.RawImage;
import io.blocklane.internal.server.catalog.CatalogBackup;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.vertx.core.Context;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The routes whose bodies are a volume's content, or a whole catalog. Each request has a thread of its own. */
final class TransferRoutes implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(TransferRoutes.class);
    private static final int MAX_TRANSFERS = 8;
    private static final int MAX_CATALOG_BYTES = 64 << 20;
    /**
     * The limit on JSON tokens (names, values and brackets). A short token takes many times its size on the heap, so
     * the byte limit alone does not bound memory.
     */
    private static final int MAX_CATALOG_TOKENS = 2 << 20;
    /** Far above the longest name or secret. */
    private static final int MAX_CATALOG_STRING = 4096;

    private static final JsonFactory CATALOG_JSON = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxDocumentLength(MAX_CATALOG_BYTES)
                    .maxTokenCount(MAX_CATALOG_TOKENS)
                    .maxStringLength(MAX_CATALOG_STRING)
                    .build())
            .build();

    private interface Transfer {
        void run(Call call, InputStream body) throws IOException;
    }

    private final Administration admin;
    private final Semaphore permits = new Semaphore(MAX_TRANSFERS);
    /** Serializes catalog uploads, because the heap has room for only one catalog besides the one in use. */
    private final Object catalogUpload = new Object();

    TransferRoutes(Router router, Administration admin) {
        this.admin = admin;
        router.put("/v1/catalog")
                .handler(request -> start(request, (call, body) -> restoreCatalog(call.allowing(), body)));
        router.get("/v1/volumes/:name/backup")
                .handler(AuthHandler::requireAdmin)
                .handler(request -> start(request, (call, body) -> sendBackup(call.allowing("since"))));
        router.put("/v1/volumes/:name/backup")
                .handler(request -> start(
                        request,
                        (call, body) -> restore(
                                call.allowing("force", "dry_run", "replicas", "group_with", "drive", "copies"), body)));
        router.get("/v1/volumes/:name/image")
                .handler(AuthHandler::requireAdmin)
                .handler(request -> start(request, (call, body) -> sendImage(call.allowing())));
        router.put("/v1/volumes/:name/image")
                .handler(request -> start(
                        request,
                        (call, body) -> importImage(
                                call.allowing(
                                        "force",
                                        "block_size",
                                        "write_back",
                                        "replicas",
                                        "group_with",
                                        "drive",
                                        "copies"),
                                body)));
    }

    private void start(RoutingContext request, Transfer transfer) {
        Scope.of(new Call(request)).ifPresent(scope -> {
            throw scope.refusal("use this route");
        });
        if (!permits.tryAcquire()) {
            request.fail(new IOException(
                    "at most " + MAX_TRANSFERS + " backups, restores and images move at once: try again later"));
            return;
        }
        InputStream body = BodyStreams.of(request.request());
        Context eventLoop = request.vertx().getOrCreateContext();
        new Thread(
                        () -> {
                            try (body) {
                                admin.catalog().refresh();
                                transfer.run(new Call(request), body);
                            } catch (IOException | RuntimeException | Error e) {
                                if (request.response().headWritten()) {
                                    LOG.warn("A transfer failed: {}", e.getMessage());
                                    var unused = request.request().connection().close();
                                } else {
                                    eventLoop.runOnContext(unused -> request.fail(e));
                                }
                            } finally {
                                permits.release();
                            }
                        },
                        "transfer")
                .start();
    }

    private void restoreCatalog(Call call, InputStream body) throws IOException {
        String length = call.context().request().getHeader(HttpHeaders.CONTENT_LENGTH);
        if (length != null && Long.parseLong(length) > MAX_CATALOG_BYTES) {
            throw new HttpException(HttpResponseStatus.REQUEST_ENTITY_TOO_LARGE.code());
        }
        synchronized (catalogUpload) {
            continueIfAsked(call);
            Replies.json(
                    call.context().response(),
                    HttpResponseStatus.OK,
                    admin.access().restoreCatalog(Call.parse(CATALOG_JSON, body, CatalogBackup.class)));
        }
    }

    private void sendBackup(Call call) throws IOException {
        HttpServerResponse response = call.context().response();
        admin.backups().send(call.name(), call.query("since"), (header, content) -> {
            BackupWriter writer =
                    new BackupWriter(BodyStreams.of(binary(response).setChunked(true)), header);
            try {
                content.copyTo(writer);
            } catch (IOException e) {
                if (response.headWritten()) {
                    writer.fail(String.valueOf(e.getMessage()));
                }
                throw e;
            }
        });
        var unused = response.end();
    }

    private void sendImage(Call call) throws IOException {
        HttpServerResponse response = call.context().response();
        admin.backups().send(call.name(), null, (header, content) -> {
            binary(response)
                    .putHeader(HttpHeaders.CONTENT_LENGTH, Long.toString(header.size()))
                    .writeHead();
            content.copyTo(RawImage.writer(BodyStreams.of(response), header.size()));
        });
        var unused = response.end();
    }

    private static HttpServerResponse binary(HttpServerResponse response) {
        return response.putHeader(HttpHeaders.CONTENT_TYPE, "application/octet-stream");
    }

    private void restore(Call call, InputStream body) throws IOException {
        continueIfAsked(call);
        BackupReader reader = new BackupReader(body);
        if (call.flag("dry_run")) {
            admin.backups().check(call.name(), reader.header(), call.flag("force"), placement(call));
            Replies.json(call.context().response(), HttpResponseStatus.OK, Map.of());
        } else {
            receive(call, reader.header(), reader);
        }
    }

    private void importImage(Call call, InputStream body) throws IOException {
        String length = call.context().request().getHeader(HttpHeaders.CONTENT_LENGTH);
        String blockSize =
                Objects.requireNonNullElse(call.query("block_size"), Integer.toString(VolumeAdmin.DEFAULT_BLOCK_SIZE));
        if ((length != null && !length.matches("[1-9]\\d{0,17}")) || !blockSize.matches("\\d{1,9}")) {
            throw CatalogException.invalid("an image cannot be empty, and block_size is 512 or 4096");
        }
        BackupHeader header = admin.backups()
                .fitted(
                        call.name(),
                        BackupHeader.ofImage(
                                length == null ? VolumeEntry.MAX_SIZE : Long.parseLong(length),
                                Integer.parseInt(blockSize),
                                call.flag("write_back")));
        admin.backups().check(call.name(), header, call.flag("force"), placement(call));
        continueIfAsked(call);
        if (length == null) {
            admin.backups().importStream(call.name(), header, call.flag("force"), placement(call), body);
            replyWithVolume(call);
        } else {
            receive(call, header, new RawImage.Reader(body, header.size()));
        }
    }

    private Placement placement(Call call) throws IOException {
        return admin.catalog()
                .placement(
                        call.number("replicas"),
                        call.query("group_with"),
                        DriveOperations.choiceOf(call.context().queryParam("drive"), call.number("copies")));
    }

    private static void continueIfAsked(Call call) {
        if (call.context().request().headers().contains(HttpHeaders.EXPECT, HttpHeaders.CONTINUE, true)) {
            var unused = call.context().response().writeContinue();
        }
    }

    private void receive(Call call, BackupHeader header, ExtentSink.Source content) throws IOException {
        admin.backups().restore(call.name(), header, call.flag("force"), placement(call), content);
        replyWithVolume(call);
    }

    private void replyWithVolume(Call call) {
        Replies.json(
                call.context().response(),
                HttpResponseStatus.OK,
                admin.volumes().show(call.name()));
    }

    /** Waits for the running transfers. Call this after closing the connections, which ends the transfers. */
    @Override
    public void close() {
        permits.acquireUninterruptibly(MAX_TRANSFERS);
    }
}
