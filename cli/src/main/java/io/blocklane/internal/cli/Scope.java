package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.ClusterMap;
import java.io.IOException;
import picocli.CommandLine.Option;

/** Whether a command that is sent to a cluster's node is for all nodes. */
final class Scope {
    @Option(names = "--local", description = "In a cluster: only the node that answers.")
    boolean local;

    /** Returns the path with the query that selects the scope. Nodes answer for each other only once all are upgraded. */
    String of(String path, AdminClient client) throws IOException {
        return local || client.get("/cluster", ClusterView.class).level() <= ClusterMap.FIRST_LEVEL
                ? path
                : path + "?cluster=true";
    }
}
