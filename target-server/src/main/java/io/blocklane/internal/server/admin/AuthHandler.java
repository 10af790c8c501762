package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.Names;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.vertx.core.Handler;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.RoutingContext;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Authenticates each request by its bearer token, checks the token's rights, and logs the requests that need an admin
 * token.
 */
record AuthHandler(Tokens tokens, PendingConnections strangers) implements Handler<RoutingContext> {
    private static final Logger LOG = LoggerFactory.getLogger(AuthHandler.class);
    private static final String CALLER = "caller";
    private static final Pattern BEARER = Pattern.compile("(?i)bearer +(\\S+)");

    /** Empty unless the request has a valid token. */
    Optional<Api.TokenView> identify(RoutingContext request) {
        Matcher header = BEARER.matcher(String.valueOf(request.request().getHeader(HttpHeaders.AUTHORIZATION)));
        return header.matches() ? tokens.identify(header.group(1)) : Optional.empty();
    }

    @Override
    public void handle(RoutingContext request) {
        Optional<Api.TokenView> caller = identify(request);
        if (caller.isEmpty()) {
            request.response().putHeader("WWW-Authenticate", "Bearer");
            Replies.refuse(
                    request.response(),
                    HttpResponseStatus.UNAUTHORIZED,
                    "the token is missing or wrong: get one on the server, with `blocklane token create`");
            return;
        }
        request.put(CALLER, caller.get());
        strangers.remove(request.request().connection());
        // curl labels every body as a form by default, and Vert.x would then try to decode it.
        request.request().headers().remove(HttpHeaders.CONTENT_TYPE);
        if (request.request().method().equals(HttpMethod.GET)) {
            request.next();
        } else {
            requireAdmin(request);
        }
    }

    static Optional<Api.TokenView> findCaller(RoutingContext request) {
        return Optional.ofNullable(request.get(CALLER));
    }

    static Api.TokenView caller(RoutingContext request) {
        return findCaller(request).orElseThrow();
    }

    /** Requires an admin token. This guards every change, and the reads that reveal volume data or secrets. */
    static void requireAdmin(RoutingContext request) {
        request.addEndHandler(ended -> LOG.info(
                "API: {} {} by token {} from {}: {}",
                request.request().method(),
                Names.quote(request.request().uri()),
                caller(request).name(),
                request.request().remoteAddress().hostAddress(),
                ended.succeeded() ? request.response().getStatusCode() : "the client left"));
        if (caller(request).readOnly()) {
            Replies.refuse(
                    request.response(),
                    HttpResponseStatus.FORBIDDEN,
                    "token '" + caller(request).name() + "' is read-only, and this needs an admin token");
        } else {
            request.next();
        }
    }
}
