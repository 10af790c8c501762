package io.blocklane.system;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.api.AdminCredentials;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;

/** Plain requests to a server's API. A null token sends none. */
public record Http(String url, String token) {
    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    public static Http of(Path dataDirectory) throws IOException {
        AdminCredentials local = AdminCredentials.read(dataDirectory);
        return new Http(local.url(), local.token());
    }

    Http with(String otherToken) {
        return new Http(url, otherToken);
    }

    /** @param line a method, a path and perhaps a body, in which ' stands for " */
    public HttpResponse<String> send(String line) {
        String[] parts = (line + " ").split(" ", 3);
        return send(
                parts[0],
                parts[1],
                parts[2].strip().replace('\'', '"').getBytes(UTF_8),
                HttpResponse.BodyHandlers.ofString());
    }

    <T> HttpResponse<T> send(String method, String path, byte[] body, HttpResponse.BodyHandler<T> handler) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + path))
                .method(method, HttpRequest.BodyPublishers.ofByteArray(body));
        if (token != null) {
            request.header("Authorization", "Bearer " + token);
        }
        return CLIENT.sendAsync(request.build(), handler).join();
    }
}
