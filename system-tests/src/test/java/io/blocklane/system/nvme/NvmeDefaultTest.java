package io.blocklane.system.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.admin.Portal;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.verbs.MemoryFabric;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An upgrade opens no new port, and a new installation has NVMe. */
class NvmeDefaultTest {
    /** NVMe's default port has to be free, so each run takes a loopback address of its own. */
    private static final String ADDRESS = "127." + (1 + ProcessHandle.current().pid() % 250) + ".250.1";

    private static Config config(Path directory) {
        return Config.DEFAULTS
                .with(Config.DATA_DIR, directory.toString())
                .with(Config.LISTEN, ADDRESS)
                .with(Config.RESERVE, "8M")
                .with(Config.SRP_PORT, "0")
                .with(Config.ISCSI_PORT, "0")
                .with(Config.ADMIN_PORT, "0");
    }

    private static List<String> nvmePortals(Config config) throws IOException {
        try (Server server = new Server(config, MemoryFabric::new)) {
            return server.transports().portals().stream()
                    .filter(portal -> portal.transport().isNvme())
                    .map(Portal::toString)
                    .toList();
        }
    }

    @Test
    void aNewDataDirectoryHasNvmeAtEveryStartUnlessItIsTurnedOff(@TempDir Path directory) throws IOException {
        assertThat(nvmePortals(config(directory))).hasSize(2).contains("nvme+tcp://" + ADDRESS + ":4420");
        assertThat(nvmePortals(config(directory))).hasSize(2);
        assertThat(nvmePortals(config(directory).with(Config.NVME, "false"))).isEmpty();
    }

    @Test
    void anOlderDataDirectoryHasNvmeOnlyIfTheConfigurationAsks(@TempDir Path directory) throws IOException {
        Config config = config(directory);
        try (Store store = Store.open(directory, Server.storeOptions(config))) {
            var unused = new Catalog(store, store);
        }
        assertThat(nvmePortals(config)).isEmpty();
        assertThat(nvmePortals(config.with(Config.NVME_PORT, "0"))).hasSize(2);
        assertThat(nvmePortals(config)).isEmpty();
    }

    @Test
    void aBusyPortStopsTheServerOnlyIfNvmeWasAskedFor(@TempDir Path directory) throws IOException {
        try (ServerSocket taken = new ServerSocket(4420, 1, InetAddress.getByName(ADDRESS))) {
            try (Server server = new Server(config(directory), MemoryFabric::new)) {
                assertThat(server.transports().state().warnings())
                        .singleElement()
                        .asString()
                        .contains("NVMe/TCP is off", "--nvme-port");
            }
            assertThatThrownBy(() -> nvmePortals(config(directory).with(Config.NVME_PORT, "" + taken.getLocalPort())))
                    .hasMessageContaining("cannot listen on NVMe port");
        }
    }
}
