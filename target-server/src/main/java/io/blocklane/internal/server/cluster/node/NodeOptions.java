package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.Setting;
import io.blocklane.internal.server.store.StoreOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The cluster settings of this node.
 *
 * @param peers the founders or, for a node that joins later, the nodes to contact
 * @param logBytes how much of each group's log is kept for replicas that are away
 * @param fillRate the rate limit of the resync that fills an empty replica, in bytes a second
 * @param rebuildAfter how long a replica may be out of service before it is rebuilt elsewhere, or zero for ever
 * @param store the options of each group's store
 */
public record NodeOptions(
        String name,
        String address,
        Map<String, String> peers,
        int port,
        Duration electionTimeout,
        long logBytes,
        long fillRate,
        Duration rebuildAfter,
        @Nullable String rack,
        NodeDrives drives,
        StoreOptions store) {
    private static final int TIMEOUTS_PER_CALL = 3;
    private static final int TIMEOUTS_OF_PATIENCE = 10;

    public static NodeOptions of(Config config, StoreOptions whole) throws IOException {
        for (Setting<?> setting : List.of(Config.NODE_ADDRESS, Config.PEERS)) {
            if (!config.isSet(setting)) {
                throw config.refuse(Config.NODE, "it needs " + setting.key() + " too: see `blocklane cluster init`");
            }
        }
        String name = config.get(Config.NODE);
        String address = IpAddresses.format(config.get(Config.NODE_ADDRESS));
        if (!config.get(Config.PEERS).getOrDefault(name, address).equals(address)) {
            throw config.refuse(Config.PEERS, "it gives " + name + " another address than cluster.address does");
        }
        return new NodeOptions(
                name,
                address,
                config.get(Config.PEERS),
                config.get(Config.CLUSTER_PORT),
                Duration.ofMillis(config.get(Config.ELECTION_MILLIS)),
                config.get(Config.LOG_SIZE),
                config.get(Config.FILL_RATE),
                Duration.ofSeconds(config.get(Config.REBUILD_SECONDS)),
                config.isSet(Config.RACK) ? config.get(Config.RACK) : null,
                new NodeDrives(config.get(Config.DATA_DIR)),
                whole.forReplica(ClusterMap.MAX_GROUPS_PER_NODE));
    }

    public static Path groupsIn(Path dataDirectory) {
        return dataDirectory.resolve("groups");
    }

    /** The directory of the catalog's store, which every node has. */
    public static Path catalogIn(Path dataDirectory) {
        return groupsIn(dataDirectory).resolve(Integer.toString(ClusterMap.CATALOG_GROUP));
    }

    /** The folder, on the first drive, of the catalog's replica and of the node's own files. */
    public Path groupsDirectory() {
        return groupsIn(drives.all().get(0).directory());
    }

    public Path directoryOf(int group) {
        return drives.directoryOf(group);
    }

    public boolean isFounder() {
        return peers.containsKey(name);
    }

    /** A node that has not answered for this long counts as down. */
    public Duration callTimeout() {
        return electionTimeout.multipliedBy(TIMEOUTS_PER_CALL);
    }

    /** The general timeout for waiting on the cluster. It is long enough for any election to finish. */
    public Duration patience() {
        return electionTimeout.multipliedBy(TIMEOUTS_OF_PATIENCE);
    }
}
