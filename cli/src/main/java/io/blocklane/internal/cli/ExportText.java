package io.blocklane.internal.cli;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.export.Lane;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Formats an export, and the commands that attach it, as human-readable text. */
final class ExportText {
    private ExportText() {}

    static String hosts(Api.ExportView export) {
        return export.hosts().stream()
                .map(grant ->
                        Objects.requireNonNullElse(grant.host(), "any host") + (grant.readOnly() ? " (read-only)" : ""))
                .collect(Collectors.joining(", "));
    }

    static String describe(Api.ExportView export, List<Api.Recipe> recipes) {
        List<List<String>> facts = new ArrayList<>(List.of(
                List.of("Volume", export.volume()),
                List.of("Target", export.iqn()),
                List.of("LUN", Integer.toString(export.lun())),
                List.of("Hosts", hosts(export))));
        if (!export.nvmePaths().isEmpty()) {
            facts.add(List.of("NVMe", export.nqn() + ", namespace " + export.nsid()));
        }
        export.allPaths().forEach(uri -> facts.add(List.of("URI", uri)));
        export.lanes().stream()
                .filter(lane -> !lane.name().equals(Lane.DEFAULT))
                .forEach(lane -> facts.add(List.of(
                        "Lane " + lane.name(),
                        lane.iqn() + " (for SRP, id_ext=" + lane.srp().idExt() + "; for NVMe, " + lane.nqn() + ")")));
        export.warnings().forEach(warning -> facts.add(List.of("WARNING", warning)));
        return Stream.concat(
                        Stream.of(Output.columns(facts)),
                        recipes.stream()
                                .map(recipe -> "# " + recipe.name() + ": " + recipe.title() + "\n" + recipe.text()))
                .collect(Collectors.joining("\n\n"));
    }
}
