package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where in a cluster a new volume goes. */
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
            description =
                    "In a cluster, keep it with that volume, so that they can share a target or a snapshot's moment.")
    @Nullable
    String groupWith;

    /** Returns the options as query parameters, to be appended after other parameters. */
    String asQuery() {
        return (replicas == null ? "" : "&replicas=" + replicas)
                + (groupWith == null ? "" : "&group_with=" + URLEncoder.encode(groupWith, UTF_8));
    }
}
