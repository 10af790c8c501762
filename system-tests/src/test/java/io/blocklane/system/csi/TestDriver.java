package io.blocklane.system.csi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.AdminCredentials;
import io.blocklane.internal.csi.CsiServer;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Storage;
import io.blocklane.system.Cli;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A driver in this process, with a token that is limited to a scope, as the guide sets it up. */
public final class TestDriver implements AutoCloseable {
    public static final SharedKey KEY = new SharedKey("the key of the tests' drivers");

    public final CsiClient client;
    private final CsiServer server;

    /** @param urls the API of each node */
    public TestDriver(Cli cli, List<String> urls, Path folder) throws IOException {
        String token = cli.run("token create driver --scope k8s");
        List<AdminClient> clients = urls.stream()
                .map(url -> new AdminClient(new AdminCredentials(url, token), null))
                .toList();
        server = new CsiServer(new Storage(() -> clients), KEY, "worker1", Path.of("/"));
        server.listen(folder.resolve("csi.sock"));
        client = new CsiClient(folder.resolve("csi.sock"));
    }

    public static void assertNothingIsLeft(Cli cli) {
        assertThat(Stream.of("volume", "snapshot", "export", "host")
                        .map(kind -> cli.json(kind + " list", Object[].class)))
                .allSatisfy(listed -> assertThat(listed).isEmpty());
    }

    @Override
    public void close() {
        client.close();
        server.close();
    }
}
