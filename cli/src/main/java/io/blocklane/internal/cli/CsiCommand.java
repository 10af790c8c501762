package io.blocklane.internal.cli;

import io.blocklane.internal.csi.CsiServer;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Storage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "csi",
        description =
                "Run the CSI driver for Kubernetes. BLOCKLANE_URL may list a cluster's nodes, with commas between them.")
final class CsiCommand implements Callable<Integer> {
    /** CSI allows 256 bytes for a node's id, which has a check value after the name. */
    private static final String NODE_NAME = "[!-~]{1,240}";

    @Mixin
    ServerLocation server;

    @Option(names = "--endpoint", paramLabel = "unix://PATH", required = true, description = "The socket to serve on.")
    String endpoint;

    @Option(
            names = "--node-id",
            paramLabel = "NAME",
            required = true,
            description = "This machine's name in Kubernetes.")
    String node;

    @Option(
            names = "--host-root",
            paramLabel = "DIR",
            defaultValue = "/",
            description = "In a container, where the node's root is mounted, for iscsiadm, multipath and modprobe.")
    Path hostRoot;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (!endpoint.matches("(?i)unix:.+") || !node.matches(NODE_NAME)) {
            throw new IllegalArgumentException(
                    "--endpoint is like unix:///csi/csi.sock, and --node-id has up to 240 printable ASCII characters");
        }
        Path socket = Path.of(endpoint.replaceFirst("(?i)unix:(//)?", ""));
        String keyText = System.getenv().getOrDefault("BLOCKLANE_CSI_KEY", "").strip();
        // This also refuses a bad URL now, and not at the first call.
        var unused = server.connectToEach();
        SharedKey key = new SharedKey(keyText.isEmpty() ? server.token() : keyText);
        try (CsiServer driver =
                new CsiServer(new Storage(server::connectToEach), key, node, hostRoot.toAbsolutePath())) {
            driver.listen(socket);
            System.out.println("ready: " + CsiServer.DRIVER_NAME + " serves on " + socket);
            // Every call is safe to interrupt, so a signal simply ends the process.
            new CountDownLatch(1).await();
        }
        return 0;
    }
}
