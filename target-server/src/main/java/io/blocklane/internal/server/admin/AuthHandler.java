package io.blocklane.internal.server.admin;

import static java.util.Objects.requireNonNull;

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

/** Lets through the requests whose token allows them, and logs those that need an admin's. */
record AuthHandler(Tokens tokens, PendingConnections strangers) implements Handler<RoutingContext> {
    private static final Logger LOG = LoggerFactory.getLogger(AuthHandler.class);
    private static final String CALLER = "caller";
    private static final Pattern BEARER = Pattern.compile("(?i)bearer +(\\S+)");

    @Override
    public void handle(RoutingContext request) {
        Matcher header = BEARER.matcher(String.valueOf(request.request().getHeader(HttpHeaders.AUTHORIZATION)));
        Optional<Api.TokenView> caller = header.matches() ? tokens.identify(header.group(1)) : Optional.empty();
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
        // curl calls any body a form, which Vert.x would then try to decode.
        request.request().headers().remove(HttpHeaders.CONTENT_TYPE);
        if (request.request().method().equals(HttpMethod.GET)) {
            request.next();
        } else {
            requireAdmin(request);
        }
    }

    static Api.TokenView caller(RoutingContext request) {
        return requireNonNull(request.get(CALLER));
    }

    /** Every change passes here, and so do the reads that give data or secrets away. */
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
