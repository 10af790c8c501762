package io.blocklane.internal.cli.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.client.RailStatus;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.admin.Pages;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** The results as one page with plots, which loads nothing from elsewhere. */
final class HtmlReport {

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
                "STYLE", Pages.chartStyle(),
                "LIBRARY", Pages.chartScript(),
                // Escape '<', so that no name in the report can close the script element.
                "REPORT", Api.JSON.writeValueAsString(report).replace("<", "\\u003c"));
        return Pages.fill(Pages.resource(HtmlReport.class, "report.html"), parts);
    }
}
