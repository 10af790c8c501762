package io.blocklane.internal.target.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.vertx.core.http.HttpServerResponse;
import java.io.IOException;
import java.util.Base64;
import java.util.Map;

/** The web page. It holds no data, and needs no token until it calls the API. */
final class WebPage {
    private WebPage() {}

    static void send(HttpServerResponse response) throws IOException {
        String style = Pages.chartStyle() + part("page.css");
        String script = String.join(
                "\n",
                Pages.chartScript(),
                part("dom.js"),
                part("charts.js"),
                part("actions.js"),
                part("views.js"),
                part("cluster.js"),
                part("session.js"));
        // Only these very two may run, whatever a name on the page might hold.
        response.putHeader(
                "Content-Security-Policy",
                "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; style-src "
                        + source(style) + "; script-src " + source(script));
        Replies.send(
                response,
                "text/html; charset=utf-8",
                Pages.fill(part("page.html"), Map.of("STYLE", style, "SCRIPT", script))
                        .getBytes(UTF_8));
    }

    private static String part(String name) throws IOException {
        return Pages.resource(WebPage.class, "web/" + name);
    }

    private static String source(String text) {
        return "'sha256-" + Base64.getEncoder().encodeToString(Sha256.of(text)) + "'";
    }
}
