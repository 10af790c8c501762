package io.blocklane.internal.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import io.blocklane.internal.api.ApiException.Reason;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Objects;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Calls a server's REST API. It uses {@link HttpURLConnection}, which starts in a fraction of HttpClient's time. */
public final class AdminClient {
    private static final int CONNECT_MILLIS = 10_000;
    private static final int READ_MILLIS = 300_000;
    private static final int CHUNK_BYTES = 256 * 1024;
    private static final int HTTP_HEADERS_TOO_LARGE = 431;

    public interface Body {
        void writeTo(OutputStream out) throws IOException;
    }

    private static final String LOOPBACK_URL = "(?i)http://(localhost|127(\\.\\d+){3}|\\[[0:]+1])(:\\d+)?(/.*)?";

    private final AdminCredentials server;
    private final @Nullable SSLSocketFactory trust;
    private String forceOption = "--force";

    /** @param trust null for the JVM's own certificates */
    public AdminClient(AdminCredentials server, @Nullable SSLSocketFactory trust) {
        if (!server.url().matches("(?i)https?://[^@]+") || !server.token().matches("[!-~]*")) {
            throw new IllegalArgumentException(
                    "BLOCKLANE_URL must be like https://192.0.2.1:7460, and BLOCKLANE_TOKEN what `token create` printed");
        }
        if (!server.url().matches("(?i)https:.*") && !server.url().matches(LOOPBACK_URL)) {
            throw new IllegalArgumentException(
                    "off loopback BLOCKLANE_URL has to be https, or the token would travel in the clear");
        }
        this.server = server;
        this.trust = trust;
    }

    /** Sets the option that error messages suggest for the API's {@code force}, if it is not {@code --force}. */
    public AdminClient withForceOption(String option) {
        forceOption = option;
        return this;
    }

    /** Encodes a name as one segment of a URL path, with the leading slash. */
    public static String segment(String name) {
        if (name.isEmpty()) {
            throw new IllegalArgumentException("a name cannot be empty");
        }
        return "/" + URLEncoder.encode(name, UTF_8).replace("+", "%20");
    }

    public <T> T get(String path, Class<T> type) throws IOException {
        return call("GET", path, null, type);
    }

    /** Like {@link #get}, but returns empty if the resource does not exist. */
    public <T> Optional<T> find(String path, Class<T> type) throws IOException {
        try {
            return Optional.of(get(path, type));
        } catch (ApiException e) {
            if (e.reason() != Reason.NOT_FOUND) {
                throw e;
            }
            return Optional.empty();
        }
    }

    public <T> T post(String path, Object body, Class<T> type) throws IOException {
        return call("POST", path, body, type);
    }

    /** Posts without a body and without a read timeout, for requests whose duration grows with the stored data. */
    public <T> T postWithoutTimeout(String path, Class<T> type) throws IOException {
        HttpURLConnection http = open("POST", path);
        http.setReadTimeout(0);
        return parse(answer(http), type);
    }

    public <T> T put(String path, Object body, Class<T> type) throws IOException {
        return call("PUT", path, body, type);
    }

    public void delete(String path) throws IOException {
        call("DELETE", path, null, Object.class);
    }

    public InputStream download(String path) throws IOException {
        return answer(open("GET", path));
    }

    /**
     * Streams a request body. If {@code body} throws, the connection is dropped, so the server sees a broken request.
     */
    public <T> T upload(String path, Body body, Class<T> type) throws IOException {
        HttpURLConnection http = open("PUT", path);
        http.setDoOutput(true);
        http.setChunkedStreamingMode(CHUNK_BYTES);
        http.setRequestProperty("Content-Type", "application/octet-stream");
        OutputStream connection = connect(http);
        try {
            body.writeTo(new FilterOutputStream(connection) {
                @Override
                public void write(byte[] bytes, int offset, int length) throws IOException {
                    try {
                        out.write(bytes, offset, length);
                    } catch (IOException e) {
                        throw unreachable(e);
                    }
                }
            });
        } catch (IOException e) {
            http.disconnect();
            throw e;
        }
        return parse(answer(http), type);
    }

    private <T> T call(String method, String path, @Nullable Object body, Class<T> type) throws IOException {
        HttpURLConnection http = open(method, path);
        if (body != null) {
            http.setDoOutput(true);
            http.setRequestProperty("Content-Type", "application/json");
            Api.JSON.writeValue(connect(http), body);
        }
        return parse(answer(http), type);
    }

    private OutputStream connect(HttpURLConnection http) throws IOException {
        try {
            return http.getOutputStream();
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    private ApiException unreachable(IOException cause) {
        return new ApiException(
                Reason.UNREACHABLE,
                "cannot reach the server at " + server.url() + " (" + cause.getMessage()
                        + (cause instanceof SSLException
                                ? "): check that it has TLS, and name its certificate in BLOCKLANE_CA_FILE"
                                : "): check that it is running"));
    }

    private HttpURLConnection open(String method, String path) throws IOException {
        HttpURLConnection http = (HttpURLConnection) URI.create(server.url().replaceAll("/+$", "") + "/v1" + path)
                .toURL()
                .openConnection(Proxy.NO_PROXY);
        if (trust != null && http instanceof HttpsURLConnection https) {
            https.setSSLSocketFactory(trust);
        }
        http.setRequestMethod(method);
        http.setConnectTimeout(CONNECT_MILLIS);
        http.setReadTimeout(READ_MILLIS);
        http.setInstanceFollowRedirects(false);
        http.setRequestProperty("Authorization", "Bearer " + server.token());
        return http;
    }

    private InputStream answer(HttpURLConnection http) throws IOException {
        int status;
        try {
            status = http.getResponseCode();
        } catch (IOException e) {
            throw unreachable(e);
        }
        if (status == HttpURLConnection.HTTP_OK) {
            return http.getInputStream();
        }
        Api.Failure failure = parse(
                Objects.requireNonNullElseGet(http.getErrorStream(), InputStream::nullInputStream), Api.Failure.class);
        throw new ApiException(
                switch (status) {
                    case HttpURLConnection.HTTP_FORBIDDEN -> Reason.FORBIDDEN;
                    case HttpURLConnection.HTTP_BAD_REQUEST,
                            HttpURLConnection.HTTP_ENTITY_TOO_LARGE,
                            HttpURLConnection.HTTP_REQ_TOO_LONG,
                            HTTP_HEADERS_TOO_LARGE -> Reason.INVALID_REQUEST;
                    case HttpURLConnection.HTTP_UNAUTHORIZED -> Reason.UNAUTHORIZED;
                    case HttpURLConnection.HTTP_NOT_FOUND -> Reason.NOT_FOUND;
                    case HttpURLConnection.HTTP_CONFLICT -> Reason.CONFLICT;
                    default -> Reason.FAILED;
                },
                failure.error() + (failure.needsForce() ? "; add " + forceOption + " if that is meant" : ""));
    }

    private <T> T parse(InputStream body, Class<T> type) throws IOException {
        try (body) {
            // A newer server may send fields that this client does not know.
            return Api.JSON
                    .readerFor(type)
                    .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                    .readValue(body);
        } catch (JsonProcessingException e) {
            throw new ApiException(
                    Reason.UNREACHABLE, "what answers at " + server.url() + " is not a Blocklane server");
        }
    }
}
