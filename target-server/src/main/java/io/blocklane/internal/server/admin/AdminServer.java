package io.blocklane.internal.server.admin;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.Addresses;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.core.net.ServerSSLOptions;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.LoggerFactory;

/** The API's listeners: plain HTTP on loopback, and HTTPS wherever the configuration asks for it. */
public final class AdminServer implements Closeable {
    private static final int IDLE_SECONDS = 300;
    private static final int GRACE_SECONDS = 3;

    private final Vertx vertx;

    private final PendingConnections pending = new PendingConnections();
    private final Routes routes;
    private final List<HttpServer> listeners = new ArrayList<>();
    private final String url;
    private final Optional<CertificateWatch> certificateWatch;

    public AdminServer(Vertx vertx, Administration admin, Tokens tokens, CredentialFiles credentials, Config config)
            throws IOException {
        this.vertx = vertx;

        routes = new Routes(vertx, admin, new AuthHandler(tokens, pending));
        InetSocketAddress address =
                new InetSocketAddress(config.get(Config.ADMIN_LISTEN), config.get(Config.ADMIN_PORT));
        Optional<PemKeyCertOptions> certificate = Tls.load(config);
        url = listen(address, certificate);
        HttpServer first = listeners.get(0);
        certificateWatch = certificate.map(pem -> new CertificateWatch(
                config,
                Config.TLS_CERTIFICATE,
                Config.TLS_KEY,
                pem,
                next -> SystemClock.INSTANCE.await(
                        first.updateSSLOptions(new ServerSSLOptions().setKeyCertOptions(next))
                                .toCompletionStage()
                                .toCompletableFuture())));
        // No certificate covers loopback, so local commands get a separate plain HTTP port.
        credentials.publish(
                certificate.isEmpty()
                        ? url
                        : listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), Optional.empty()));
    }

    private String listen(InetSocketAddress address, Optional<PemKeyCertOptions> certificate) throws IOException {
        HttpServerOptions options =
                new HttpServerOptions().setIdleTimeout(IDLE_SECONDS).setHttp2ClearTextEnabled(false);
        certificate.ifPresent(pem -> options.setSsl(true).setUseAlpn(false).setKeyCertOptions(pem));

        HttpServer http = vertx.createHttpServer(options)
                .connectionHandler(pending::add)
                .exceptionHandler(
                        cause -> LoggerFactory.getLogger(AdminServer.class).debug("An API connection failed", cause))
                .invalidRequestHandler(Replies::explainInvalid)
                .requestHandler(routes.router());
        listeners.add(http);
        try {
            int port = http.listen(address.getPort(), address.getAddress().getHostAddress())
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join()
                    .actualPort();
            return (options.isSsl() ? "https://" : "http://")
                    + Addresses.format(new InetSocketAddress(address.getAddress(), port));
        } catch (CompletionException e) {
            throw new IOException(
                    "cannot listen on admin port " + Addresses.format(address) + " ("
                            + requireNonNull(e.getCause()).getMessage()
                            + "): stop the program that holds it, or choose another with --admin-port",
                    e);
        }
    }

    /** Empty for an API without TLS. */
    public Optional<CertificateWatch> certificateWatch() {
        return certificateWatch;
    }

    public String url() {
        return url;
    }

    /** Returns each route as an HTTP method and a path. */
    public Set<String> routes() {
        return routes.router().getRoutes().stream()
                .filter(route -> route.getPath() != null)
                .flatMap(route -> route.methods().stream().map(method -> method + " " + route.getPath()))
                .collect(Collectors.toSet());
    }

    @Override
    public void close() throws IOException {

        listeners.forEach(http -> http.shutdown(GRACE_SECONDS, TimeUnit.SECONDS).await());
        routes.close();
    }
}
