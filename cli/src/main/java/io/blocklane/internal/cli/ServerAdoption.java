package io.blocklane.internal.cli;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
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
        long deadline = SystemClock.INSTANCE.after(PATIENCE);
        Debounce failing = new Debounce(SystemClock.INSTANCE);
        while (!isAdopted(request, folder, failing)) {
            if (SystemClock.INSTANCE.hasReached(deadline)) {
                throw new IOException("the server has not come back as a node: see its log, and keep " + out
                        + ", because its next start may finish the adoption");
            }
            Thread.sleep(POLL_MILLIS);
        }
        return folder;
    }

    /** The request is repeated while the server is a single one, because only the answer tells if its restart has failed. */
    private boolean isAdopted(Api.Adoption request, ClusterFolder folder, Debounce failing) throws IOException {
        try {
            AdminClient client = server.connect();
            ClusterView cluster = client.get(PATH, ClusterView.class);
            if (cluster.id().equals(folder.clusterId())) {
                return cluster.groups().stream().allMatch(group -> group.leader() != null);
            }
            client.put(PATH + "/adoption", request, ClusterView.class);
            failing.reset();
        } catch (ExitStatus.Failure restarting) {
            // The server has withdrawn its address.
        } catch (ApiException e) {
            if (failing.isTrueFor(e.reason() == ApiException.Reason.FAILED, STOP_TIME)) {
                throw e;
            }
            if (e.reason() != ApiException.Reason.UNREACHABLE && e.reason() != ApiException.Reason.FAILED) {
                folder.discard(nodes.keySet());
                throw e.reason() == ApiException.Reason.NOT_FOUND
                        ? new IOException("the server runs an older release: upgrade it first", e)
                        : e;
            }
        }
        return false;
    }
}
