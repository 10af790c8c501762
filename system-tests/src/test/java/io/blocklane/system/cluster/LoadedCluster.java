package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.GROUP;
import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static io.blocklane.system.cluster.ProcessCluster.patiently;

import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** The two ways to start the cluster that {@link Nemesis} breaks. Each returns the clients, which are at work by then. */
final class LoadedCluster {
    static final String VOLUME = "disk";
    private static final MountOptions HOST = MountOptions.defaults().withRailTimeout(Duration.ofSeconds(2));

    private LoadedCluster() {}

    static Clients found(Rack rack, String protocol) throws IOException {
        rack.start(NODES);
        List<String> scsi = rack.serve(VOLUME, Clients.VOLUME_SIZE);
        return new Clients(urisOver(protocol, scsi, rack.nvmePaths(VOLUME)), HOST);
    }

    static Clients adopt(Rack rack, String protocol) throws IOException {
        String adoption = Api.JSON.writeValueAsString(rack.prepareAdoption());
        rack.start("n1");
        rack.call(
                "n1",
                "POST",
                "/volumes",
                "{'name': '" + VOLUME + "', 'size': " + Clients.VOLUME_SIZE + "}",
                Object.class);
        Api.ExportView export = rack.call(
                "n1", "POST", "/exports", "{'volume': '" + VOLUME + "', 'any_host': true}", Api.ExportView.class);
        Clients clients = new Clients(urisOver(protocol, export.paths(), export.nvmePaths()), HOST);
        clients.awaitProgress();
        rack.send("n1", "PUT", "/v1/cluster/adoption", adoption, ProcessCluster.PATIENCE);
        rack.start(ProcessCluster.othersThan("n1"));
        rack.awaitWhole();
        rack.call("n1", "PUT", "/volumes/" + VOLUME + "/move", "{'replicas': 3}", Object.class);
        patiently("three replicas")
                .until(() -> rack.view("n1").groups().get(GROUP).members().size() == NODES.size());
        rack.awaitWhole();
        System.out.printf(
                "n1 was adopted; the longest write took %d ms%n",
                clients.takeLongestWrite().toMillis());
        return clients;
    }

    /** Without a choice, the clients take SCSI and NVMe in turn. */
    private static List<String> urisOver(String protocol, List<String> scsi, List<String> nvme) {
        return switch (protocol) {
            case "scsi" -> scsi;
            case "nvme" -> nvme;
            case "" ->
                IntStream.range(0, 2 * scsi.size())
                        .mapToObj(i -> (i % 2 == 0 ? scsi : nvme).get(i % scsi.size()))
                        .toList();
            default -> throw new IllegalArgumentException("PROTOCOL is scsi or nvme");
        };
    }
}
