package io.blocklane.internal.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.client.RailStatus;
import io.blocklane.internal.target.admin.Api;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The results as one page with plots, which loads nothing from elsewhere. */
final class HtmlReport {
    private static final String UPLOT = "/META-INF/resources/webjars/uplot/1.6.30/dist/";
    private static final Pattern SLOT = Pattern.compile("/\\*(STYLE|LIBRARY|REPORT)\\*/");

    private HtmlReport() {}

    static String of(List<Result> results, List<RailStatus> rails, List<String> warnings) throws IOException {
        ObjectNode report = JsonReport.of(results, rails).putPOJO("warnings", warnings);
        for (int i = 0; i < results.size(); i++) {
            Result result = results.get(i);
            ObjectNode job = ((ObjectNode) report.get("jobs").get(i)).put("summary", TextReport.describe(result));
            result.operations()
                    .forEach(operation -> job.withObjectProperty(operation.toString())
                            .putPOJO("samples", result.of(operation).samples()));
        }
        Map<String, String> parts = Map.of(
                "STYLE", resource(UPLOT + "uPlot.min.css"),
                "LIBRARY", resource(UPLOT + "uPlot.iife.min.js"),
                // No name in the report can then end the script.
                "REPORT", Api.JSON.writeValueAsString(report).replace("<", "\\u003c"));
        return SLOT.matcher(resource("report.html"))
                .replaceAll(slot -> Matcher.quoteReplacement(requireNonNull(parts.get(slot.group(1)))));
    }

    private static String resource(String name) throws IOException {
        try (InputStream in = requireNonNull(HtmlReport.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
