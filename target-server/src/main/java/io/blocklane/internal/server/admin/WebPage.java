package io.blocklane.internal.server.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.Sha256;
import io.vertx.core.http.HttpServerResponse;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** The web page. It holds no data, and needs no token until it calls the API. */
final class WebPage {
    /** The scripts share one scope, so each is listed after the scripts that it uses while loading. */
    private static final List<String> SCRIPTS = List.of(
            "dom",
            "figures",
            "table",
            "dialog",
            "charts",
            "traffic",
            "exports",
            "backups",
            "schedules",
            "volumes",
            "access",
            "cluster",
            "drives",
            "overview",
            "session");

    private WebPage() {}

    static void send(HttpServerResponse response) throws IOException {
        String style = Pages.chartStyle() + part("page.css");
        StringJoiner scripts = new StringJoiner("\n").add(Pages.chartScript());
        for (String name : SCRIPTS) {
            scripts.add(part(name + ".js"));
        }
        String script = scripts.toString();
        // Allow only this style and this script, so that markup in a displayed name can never run.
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
