package io.blocklane.internal.server;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.admin.ApiValues;
import io.blocklane.internal.server.adoption.AdoptionSurvey;
import io.blocklane.internal.server.adoption.Conversion;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.server.config.NodeSettings;
import io.blocklane.internal.server.config.Setting;
import io.blocklane.internal.server.pool.drive.JsonFile;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.store.device.DirectoryInUseException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a running single server the first node of a cluster. The server saves the request in the folder {@code
 * adoption} of its data directory, and starts again. That start converts its stores, and renames the folder to {@code
 * node}. The folder's settings then add to the configuration, which the server may have no right to change.
 */
public final class Adoption {
    private static final Logger LOG = LoggerFactory.getLogger(Adoption.class);
    private static final String PENDING = "adoption";
    private static final String DRAFT = "adoption.new";
    private static final String ADOPTED = "node";
    private static final String PORTALS = "portals";

    /** Tells the folder of an adoption from an admin's own folder of the same name. */
    private static final String MARK = "adopted";

    /** The stores of the catalog and of one group. */
    private static final int RESERVES_PER_DRIVE = 2;

    private final Config config;
    private final Path home;
    private final CompletableFuture<Boolean> accepted = new CompletableFuture<>();

    /** Why this start has dropped a request. The next request is refused with it, so that the admin hears of it. */
    private @Nullable String failure;

    Adoption(Config config) {
        this.config = config;
        home = Storage.homeOf(config);
    }

    /** Adds the settings that a server has got by its adoption, if it has. */
    public static Config withNodeSettings(Config config) throws IOException {
        Path folder = Storage.homeOf(config).resolve(ADOPTED);
        return Files.exists(folder.resolve(MARK))
                ? config.orElse(ConfigFile.read(folder.resolve(NodeSettings.CONFIG)))
                : config;
    }

    /** Throws while an adoption has converted only some of the stores, which no offline tool may then open. */
    public static void requireFinished(Config config) throws IOException {
        Path directory = Storage.homeOf(config);
        if (Conversion.isPrepared(directory.resolve(PENDING))) {
            throw new IOException(
                    directory + " is partly converted for a cluster: start the server, which does the rest");
        }
    }

    /** Completes when the server has to be closed, and started again. */
    CompletableFuture<?> restartDue() {
        return accepted;
    }

    private long room() {
        return RESERVES_PER_DRIVE * config.get(Config.RESERVE) + config.get(Config.LOG_SIZE);
    }

    /** Checks and saves a request. Repeating it before the restart changes nothing. */
    synchronized void accept(Api.Adoption request, Storage storage, List<ClusterMap.Portal> portals)
            throws IOException {
        if (accepted.isDone()) {
            if (!Files.readString(home.resolve(PENDING).resolve(NodeSettings.AUTHORITY))
                    .equals(request.authority())) {
                throw CatalogException.conflict("the server is becoming a node of another cluster");
            }
            return;
        }
        if (failure != null) {
            String cause = failure;
            failure = null;
            throw CatalogException.conflict("the server has started again as it was, because " + cause);
        }
        if (Files.exists(home.resolve(ADOPTED))) {
            throw CatalogException.conflict(
                    "the node's settings go into " + home.resolve(ADOPTED) + ": move away what is there");
        }
        var unused = AdoptionSurvey.of(storage.catalog().state(), storage.drives(), home, room());
        Path draft = home.resolve(DRAFT);
        DataDirectory.deleteFolder(draft);
        try (DataDirectory lock = DataDirectory.open(draft)) {
            JsonFile.write(draft.resolve(PORTALS), portals);
            write(draft, request, storage.nvmeByDefault());
            requireUsable(config.orElse(ConfigFile.read(draft.resolve(NodeSettings.CONFIG))));
            rename(draft, PENDING);
        } catch (ConfigException | IllegalArgumentException e) {
            throw CatalogException.invalid(String.valueOf(e.getMessage()));
        } finally {
            DataDirectory.deleteFolder(draft);
        }
        LOG.info("Starting again, as the first node of a cluster");
        accepted.complete(true);
    }

    private void write(Path folder, Api.Adoption request, boolean nvmeByDefault) throws IOException {
        Map<String, String> others =
                new LinkedHashMap<>(Setting.peers(ApiValues.required(request.nodes(), "nodes").stream()
                        .map(String::valueOf)
                        .toList()));
        String node = Setting.nodeName(ApiValues.required(request.node(), "node"));
        String address = others.remove(node);
        if (address == null || others.size() < ClusterMap.MIN_NODES - 1 || others.size() >= ClusterMap.MAX_NODES) {
            throw CatalogException.invalid("'nodes' has to list this node, and in all from " + ClusterMap.MIN_NODES
                    + " to " + ClusterMap.MAX_NODES);
        }
        // The node is not among its own peers, so that it never founds the cluster anew after the loss of its stores.
        NodeSettings settings = new NodeSettings(
                node, address, request.rack() == null ? null : Setting.rackName(request.rack()), others);
        boolean keepsNvmeOn = config.nvme(nvmeByDefault) != config.nvme(false);
        Map<String, String> files = Map.of(
                MARK,
                "This server is a node of a cluster.\n",
                NodeSettings.CONFIG,
                "# These settings apply wherever the server's own configuration is silent.\n" + settings.toYaml()
                        + (keepsNvmeOn ? "nvme: {enabled: auto}\n" : ""),
                NodeSettings.CERTIFICATE,
                ApiValues.required(request.certificate(), "certificate"),
                NodeSettings.KEY,
                ApiValues.required(request.key(), "key"),
                NodeSettings.AUTHORITY,
                ApiValues.required(request.authority(), "authority"));
        Files.createFile(
                folder.resolve(NodeSettings.KEY),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        for (Map.Entry<String, String> file : files.entrySet()) {
            DataDirectory.sync(Files.writeString(folder.resolve(file.getKey()), file.getValue()));
        }
        DataDirectory.sync(folder);
    }

    /** There is no way back from the conversion, so what would keep the node from starting is found before it. */
    private static void requireUsable(Config node) throws ConfigException {
        var unused = NodeCertificate.load(node);
        InetSocketAddress address = new InetSocketAddress(node.get(Config.NODE_ADDRESS), node.get(Config.CLUSTER_PORT));
        try (ServerSocket trial = new ServerSocket()) {
            trial.bind(address);
        } catch (IOException e) {
            throw CatalogException.invalid("the server cannot listen on " + IpAddresses.format(address.getAddress())
                    + ", port " + address.getPort() + " (" + e.getMessage() + "): name its own address first");
        }
    }

    private void rename(Path folder, String name) throws IOException {
        Files.move(folder, home.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        DataDirectory.sync(home);
    }

    /** Carries out a saved request, before the storage is opened. Returns the configuration to open it with. */
    synchronized Config finish() throws IOException {
        Path folder = home.resolve(PENDING);
        if (Files.exists(folder.resolve(NodeSettings.CONFIG))) {
            try (DataDirectory lock = DataDirectory.open(folder)) {
                convert(folder);
            }
        }
        Path adopted = home.resolve(ADOPTED);
        if (Conversion.isPrepared(adopted)) {
            try (DataDirectory lock = DataDirectory.open(home)) {
                conversionIn(adopted, ConfigFile.read(adopted.resolve(NodeSettings.CONFIG)))
                        .convertOtherDrives();
            }
        }
        return withNodeSettings(config);
    }

    private Conversion conversionIn(Path folder, Config node) throws IOException {
        return new Conversion(
                folder,
                Storage.poolOptions(config),
                node.get(Config.NODE),
                IpAddresses.format(node.get(Config.NODE_ADDRESS)));
    }

    private void convert(Path folder) throws IOException {
        Config node = ConfigFile.read(folder.resolve(NodeSettings.CONFIG));
        Conversion conversion = conversionIn(folder, node);
        if (!Conversion.isPrepared(folder)) {
            try {
                conversion.prepare(
                        JsonFile.read(folder.resolve(PORTALS), ClusterMap.Portal[].class)
                                .map(List::of)
                                .orElse(List.of()),
                        node.get(Config.PEERS),
                        room());
            } catch (DirectoryInUseException e) {
                throw e;
            } catch (IOException | CatalogException e) {
                LOG.error("The server stays a single server: {}", e.getMessage());
                failure = String.valueOf(e.getMessage());
                DataDirectory.deleteFolder(home.resolve(DRAFT));
                rename(folder, DRAFT);
                DataDirectory.deleteFolder(home.resolve(DRAFT));
                return;
            }
        }
        conversion.carryOut();
        rename(folder, ADOPTED);

        Files.deleteIfExists(home.resolve(ADOPTED).resolve(PORTALS));
        LOG.info("The server is now node {} of a cluster", node.get(Config.NODE));
    }
}
