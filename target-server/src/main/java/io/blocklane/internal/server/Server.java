package io.blocklane.internal.server;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.admin.AdminServer;
import io.blocklane.internal.server.admin.Administration;
import io.blocklane.internal.server.admin.CredentialFiles;
import io.blocklane.internal.server.admin.Portal;
import io.blocklane.internal.server.admin.Tokens;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.Cluster;
import io.blocklane.internal.server.common.Closeables;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import io.blocklane.internal.server.export.ClusterListener;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.schedule.Repeater;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.verbs.Fabric;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import java.io.Closeable;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;

/** A running server: its storage, the transports and the API. */
public final class Server implements Closeable {
    /**
     * The heap must be this many times the map cache, because it also holds a checkpoint, the free-space cache and the
     * connections.
     */
    private static final int HEAP_PER_MAP_CACHE = 2;

    /** By default the block cache gets a quarter of the memory, as the Java heap does. */
    private static final int MEMORY_PER_BLOCK_CACHE = 4;

    private static final int MIB_SHIFT = 20;
    /**
     * The interval of Vert.x's blocked-thread check, and of the checks whether the catalog needs tidying, or a
     * certificate has changed. Vert.x's
     * default of one second would be a large part of an idle server's work.
     */
    private static final long WATCHDOG_MILLIS = 10_000;

    /** Opens the RDMA stack. Tests substitute their own fabric. */
    public interface FabricSource {
        Fabric open() throws IOException;
    }

    /** The parts that have been opened. They are closed in reverse order. */
    private final Deque<Closeable> parts = new ArrayDeque<>();

    private final Adoption adoption;
    private final Storage storage;
    private final Transports transports;
    private final Administration administration;
    private final AdminServer admin;

    public Server(Config given, FabricSource fabric) throws IOException {
        this(given, fabric, InstantSource.system());
    }

    /** @param clock the time of day that schedules run by */
    public Server(Config given, FabricSource fabric, InstantSource clock) throws IOException {
        adoption = new Adoption(given);
        Config config = adoption.finish();
        try {
            List<Runnable> watches = new ArrayList<>();
            storage = Storage.open(config, parts::push, watches::add);
            Catalog catalog = storage.catalog();
            Exports exports = storage.exports();
            Vertx vertx = Vertx.vertx(new VertxOptions()
                    .setEventLoopPoolSize(1)
                    .setBlockedThreadCheckInterval(WATCHDOG_MILLIS)
                    .setFileSystemOptions(new FileSystemOptions()
                            .setClassPathResolvingEnabled(false)
                            .setFileCachingEnabled(false)));
            parts.push(() -> vertx.close().await());
            parts.push(exports::close);
            transports = new Transports(config, storage, fabric);
            parts.push(transports);
            transports.start();
            Cluster cluster = storage.cluster();
            if (cluster != null) {
                cluster.start(
                        new ClusterListener(exports),
                        this::portalsForCatalog,
                        (who, why) -> exports.refusals().refused("a connection", who, why));
            }
            CredentialFiles credentials = new CredentialFiles(Storage.homeOf(config), storage::directories);
            parts.push(credentials);
            storage.onDrivesChanged(credentials::refresh);
            vertx.setPeriodic(WATCHDOG_MILLIS, timer -> {
                if (catalog.hasPendingIntents()) {
                    var unused = vertx.executeBlocking(catalog::finishPendingIntents);
                }
            });
            administration = new Administration(
                    catalog,
                    storage.volumes(),
                    storage.monitor(),
                    storage.drives(),
                    exports,
                    cluster,
                    transports::state,
                    this::adopt,
                    config,
                    clock);
            parts.push(administration.scrubber());
            Repeater scrubs = new Repeater("schedule-scrubs", () -> {
                administration.scrubSchedule().tick();
                return Repeater.LONGEST_SLEEP;
            });
            parts.push(scrubs);
            scrubs.start();
            admin = new AdminServer(vertx, administration, new Tokens(catalog, credentials), credentials, config);
            parts.push(admin);
            admin.certificateWatch().ifPresent(watches::add);
            for (Runnable watch : watches) {
                vertx.setPeriodic(WATCHDOG_MILLIS, timer -> {
                    var unused = vertx.executeBlocking(Executors.callable(watch), false);
                });
            }
            if (cluster != null) {
                parts.push(cluster::resign);
            }
            parts.push(administration.scheduler());
            administration.scheduler().start();
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    private void adopt(Api.Adoption request) throws IOException {
        adoption.accept(request, storage, portalsForCatalog());
    }

    private List<ClusterMap.Portal> portalsForCatalog() {
        return transports.state().advertised().stream()
                .filter(portal -> !portal.transport().isNvme() || storage.knowsNvme())
                .map(Portal::forCatalog)
                .toList();
    }

    public static StoreOptions storeOptions(Config config) throws ConfigException {
        long affordable = Runtime.getRuntime().maxMemory() / HEAP_PER_MAP_CACHE;
        long cache = config.isSet(Config.MAP_CACHE) ? config.get(Config.MAP_CACHE) : affordable;
        if (cache > affordable) {
            throw config.refuse(
                    Config.MAP_CACHE,
                    "it needs a Java heap of twice its size: lower it to " + (affordable >> MIB_SHIFT) + "M"
                            + ", or raise the heap with -Xmx in BLOCKLANE_JAVA_OPTS");
        }
        return new StoreOptions(
                cache,
                new BlockCache(
                        config.isSet(Config.BLOCK_CACHE)
                                ? config.get(Config.BLOCK_CACHE)
                                : memory() / MEMORY_PER_BLOCK_CACHE),
                !config.get(Config.PAGE_CACHE),
                config.get(Config.RESERVE),
                config.get(Config.READ_THREADS),
                config.spin());
    }

    /** The machine's memory, or the limit of the server's control group if that is lower. */
    private static long memory() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                .getTotalMemorySize();
    }

    /** Completes when the server has to be closed and started again, in order to become a node of a cluster. */
    public CompletableFuture<?> restartDue() {
        return adoption.restartDue();
    }

    public Storage storage() {
        return storage;
    }

    public Transports transports() {
        return transports;
    }

    public Administration administration() {
        return administration;
    }

    public AdminServer admin() {
        return admin;
    }

    /** Whether every acknowledged write is durable. Call this after {@link #close}. */
    public boolean hasEveryWriteOnDisk() {
        return storage.isSynced().getAsBoolean();
    }

    @Override
    public synchronized void close() throws IOException {
        List<Closeable> open = List.copyOf(parts);
        parts.clear();
        Closeables.closeAll(open);
    }
}
