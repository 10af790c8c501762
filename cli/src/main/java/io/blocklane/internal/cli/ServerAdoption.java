package io.blocklane.internal.cli;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.api.ApiException.Reason;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.cli.cluster.ClusterFolder;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.config.NodeSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/** {@code cluster init --adopt}: writes the nodes' folders, and has a running single server become the first node. */
record ServerAdoption(ServerLocation server, Map<String, String> nodes, Map<String, String> racks) {
    private static final String PATH = "/cluster";
    private static final long POLL_MILLIS = 200;

    /** As long as the packaged service may take to start. */
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    /** A server that is stopping may fail requests for this long. */
    private static final Duration STOP_TIME = Duration.ofSeconds(5);

    String adopted() {
        return nodes.keySet().iterator().next();
    }

    Map<String, String> nodesOtherThan(String node) {
        Map<String, String> others = new LinkedHashMap<>(nodes);
        others.remove(node);
        return others;
    }

    ClusterFolder run(Path out) throws IOException, InterruptedException {
        if (!server.connect().get(PATH, ClusterView.class).nodes().isEmpty()) {
            throw new ExitStatus.Failure(
                    ExitStatus.CONFLICT, "the server is a node of a cluster already: see `blocklane cluster add`");
        }
        ClusterFolder folder = ClusterFolder.create(out, nodes.keySet());
        Api.Adoption request = folder.writeAdopted(new NodeSettings(
                adopted(), requireNonNull(nodes.get(adopted())), racks.get(adopted()), nodesOtherThan(adopted())));
        for (Map.Entry<String, String> node : nodesOtherThan(adopted()).entrySet()) {
            folder.write(node.getKey(), node.getValue(), racks.get(node.getKey()), nodesOtherThan(node.getKey()));
        }
        try {
            server.connect().put(PATH + "/adoption", request, ClusterView.class);
        } catch (ApiException e) {
            // After no answer or a failure, the server may have saved the request.
            if (!isInconclusive(e)) {
                folder.discard(nodes.keySet());
                throw e.reason() == Reason.NOT_FOUND
                        ? new IOException("the server runs an older release: upgrade it first", e)
                        : e;
            }
        }
        awaitNode(request, folder, out);
        return folder;
    }

    private static boolean isInconclusive(ApiException e) {
        return e.reason() == Reason.UNREACHABLE || e.reason() == Reason.FAILED;
    }

    private void awaitNode(Api.Adoption request, ClusterFolder folder, Path out)
            throws IOException, InterruptedException {
        long deadline = SystemClock.INSTANCE.after(PATIENCE);
        Debounce failing = new Debounce(SystemClock.INSTANCE);
        while (!SystemClock.INSTANCE.hasReached(deadline)) {
            try {
                if (isAdopted(request, folder)) {
                    return;
                }
                failing.reset();
            } catch (ExitStatus.Failure restarting) {
                failing.reset();
            } catch (ApiException e) {
                if (failing.isTrueFor(e.reason() == Reason.FAILED, STOP_TIME) || !isInconclusive(e)) {
                    throw e;
                }
            }
            Thread.sleep(POLL_MILLIS);
        }
        throw new IOException("the server has not come back as a node: see its log, and keep " + out
                + ", because its next start may finish the adoption");
    }

    /** The request is repeated while the server is a single one, because only the answer tells if its restart has failed. */
    private boolean isAdopted(Api.Adoption request, ClusterFolder folder) throws IOException {
        AdminClient client = server.connect();
        ClusterView cluster = client.get(PATH, ClusterView.class);
        if (cluster.id().equals(folder.clusterId())) {
            return cluster.groups().stream()
                    .allMatch(group -> group.leader() != null
                            || group.members().stream().anyMatch(member -> member.fault() != null));
        }
        try {
            client.put(PATH + "/adoption", request, ClusterView.class);
        } catch (ApiException e) {
            if (e.reason() != Reason.CONFLICT) {
                throw e;
            }
            // A server that has become the node since the last question refuses too.
            if (!client.get(PATH, ClusterView.class).id().equals(folder.clusterId())) {
                folder.discard(nodes.keySet());
                throw e;
            }
        }
        return false;
    }
}
