package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where a new volume goes: to which drives of a single server, or to which group of a cluster. */
final class PlacementOptions {
    @Option(
            names = "--replicas",
            paramLabel = "1|3|5",
            description = "In a cluster, how many nodes keep it (default: 3).")
    @Nullable
    Integer replicas;

    @Option(
            names = "--group-with",
            paramLabel = "VOLUME",
            description = "In a cluster, keep it with that volume, so that they can share a target.")
    @Nullable
    String groupWith;

    @Option(
            names = "--drive",
            paramLabel = "NAME",
            description = "Put a copy on that drive; repeatable (default: where there is most room).")
    List<String> drives = new ArrayList<>();

    @Option(
            names = "--copies",
            paramLabel = "1|2",
            description = "On a single server, how many drives keep it (default: 1).")
    @Nullable
    Integer copies;

    /** Two drives are two copies, unless the command says otherwise. */
    @Nullable
    Integer copies() {
        return copies == null && drives.size() > 1 ? Integer.valueOf(drives.size()) : copies;
    }

    /** Returns the options as query parameters, to be appended after other parameters. */
    String asQuery() {
        return (replicas == null ? "" : "&replicas=" + replicas)
                + (copies() == null ? "" : "&copies=" + copies())
                + drives.stream()
                        .map(drive -> "&drive=" + URLEncoder.encode(drive, UTF_8))
                        .collect(Collectors.joining())
                + (groupWith == null ? "" : "&group_with=" + URLEncoder.encode(groupWith, UTF_8));
    }
}
