package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes the API's responses, and maps each kind of failure to an HTTP status and a message. */
final class Replies {
    private static final Logger LOG = LoggerFactory.getLogger(Replies.class);

    private Replies() {}

    static void json(HttpServerResponse response, HttpResponseStatus status, Object body) {
        try {
            JsonBody stream = new JsonBody(withHeaders(response.setStatusCode(status.code()), "application/json"));
            Api.JSON.writeValue(stream, body);
            stream.end();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void send(HttpServerResponse response, String type, byte[] body) {
        var unused = withHeaders(response, type).end(Buffer.buffer(body));
    }

    private static HttpServerResponse withHeaders(HttpServerResponse response, String type) {
        return response.putHeader(HttpHeaders.CONTENT_TYPE, type)
                .putHeader(HttpHeaders.CACHE_CONTROL, "no-store")
                .putHeader("X-Content-Type-Options", "nosniff");
    }

    static void refuse(HttpServerResponse response, HttpResponseStatus status, @Nullable String cause) {
        json(response, status, new Api.Failure(Names.plain(String.valueOf(cause)), false));
    }

    static void explainFailure(RoutingContext request) {
        Throwable cause = request.failure();
        HttpServerResponse response = request.response();
        if (response.ended() || response.closed()) {
            return;
        }
        if (response.headWritten()) {
            var unused = request.request().connection().close();
        } else if (cause instanceof CatalogException refusal) {
            json(
                    response,
                    switch (refusal.kind()) {
                        case INVALID -> HttpResponseStatus.BAD_REQUEST;
                        case NOT_FOUND -> HttpResponseStatus.NOT_FOUND;
                        case FORBIDDEN -> HttpResponseStatus.FORBIDDEN;
                        case CONFLICT, NEEDS_FORCE -> HttpResponseStatus.CONFLICT;
                    },
                    new Api.Failure(
                            Names.plain(String.valueOf(cause.getMessage())),
                            refusal.kind() == CatalogException.Kind.NEEDS_FORCE));
        } else if (cause instanceof IOException) {
            refuse(
                    response,
                    cause instanceof MalformedException
                            ? HttpResponseStatus.BAD_REQUEST
                            : HttpResponseStatus.SERVICE_UNAVAILABLE,
                    cause.getMessage());
        } else {
            explain(request, HttpResponseStatus.valueOf(request.statusCode()));
        }
    }

    /** Responds to a request that the router itself has refused. */
    static void explain(RoutingContext request, HttpResponseStatus status) {
        String cause = status.reasonPhrase();
        if (status.equals(HttpResponseStatus.REQUEST_ENTITY_TOO_LARGE)) {
            cause = "the body is larger than 64 KiB or, for a catalog, 64 MiB";
        } else if (status.equals(HttpResponseStatus.NOT_FOUND)
                || status.equals(HttpResponseStatus.METHOD_NOT_ALLOWED)) {
            cause = "there is no such route: see /v1/openapi.json";
        } else if (status.equals(HttpResponseStatus.BAD_REQUEST)) {
            cause = "the request's path, query, Host header or body is malformed";
        } else if (status.equals(HttpResponseStatus.INTERNAL_SERVER_ERROR)) {
            LOG.error("An API request hit a bug", request.failure());
        }
        refuse(request.response(), status, cause);
    }

    /** Responds to a request that is not valid HTTP, and so never reaches the router. */
    static void explainInvalid(HttpServerRequest request) {
        Throwable cause = request.decoderResult().cause();
        if (cause instanceof TooLongHttpLineException) {
            refuse(
                    request.response(),
                    HttpResponseStatus.REQUEST_URI_TOO_LONG,
                    "the request line is longer than 4 KiB");
        } else if (cause instanceof TooLongHttpHeaderException) {
            refuse(
                    request.response(),
                    HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
                    "the headers are larger than 8 KiB");
        } else {
            refuse(request.response(), HttpResponseStatus.BAD_REQUEST, "the request is not valid HTTP");
        }
        var unused = request.connection().close();
    }
}
