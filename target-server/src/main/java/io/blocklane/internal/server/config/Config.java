package io.blocklane.internal.server.config;

import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.server.export.Lane;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The settings of one server. Immutable; {@code conf/blocklane.yaml} explains each. */
public final class Config {
    private static final int DEFAULT_THREADS =
            Math.max(1, Math.min(8, Runtime.getRuntime().availableProcessors() / 2));

    public static final Setting<Path> DATA_DIR =
            Setting.scalar("data-dir", userDirectory("XDG_DATA_HOME", "/.local/share"), Path::of);
    public static final Setting<List<InetAddress>> LISTEN = Setting.addresses("listen", "127.0.0.1");
    public static final Setting<InetAddress> ADMIN_LISTEN =
            Setting.scalar("admin.listen", "127.0.0.1", Setting::address);
    public static final Setting<Integer> ADMIN_PORT = Setting.port("admin.port", 7460);
    public static final Setting<Path> TLS_CERTIFICATE =
            Setting.scalar("admin.tls-certificate", "certificate.pem", Path::of);
    public static final Setting<Path> TLS_KEY = Setting.scalar("admin.tls-key", "key.pem", Path::of);
    public static final Setting<Demand> ISCSI = Setting.demand("iscsi.enabled");
    public static final Setting<Integer> ISCSI_PORT = Setting.port("iscsi.port", 3260);
    public static final Setting<List<InetSocketAddress>> ADVERTISE =
            Setting.portals("iscsi.advertise", "192.0.2.1:3260");
    public static final Setting<Boolean> OPEN_DISCOVERY = Setting.flag("iscsi.open-discovery");
    public static final Setting<Integer> TCP_POLLERS = Setting.number("pollers.tcp", 1, 256, DEFAULT_THREADS);
    public static final Setting<Demand> ISER = Setting.demand("iser.enabled");
    public static final Setting<Integer> ISER_PORT = Setting.port("iser.port", 3260);
    public static final Setting<Demand> SRP = Setting.demand("srp.enabled");
    public static final Setting<Integer> SRP_PORT = Setting.port("srp.port", 5555);
    public static final Setting<Demand> NVME = Setting.demand("nvme.enabled");
    public static final Setting<Integer> NVME_PORT = Setting.port("nvme.port", 4420);
    public static final Setting<Demand> NVME_RDMA = Setting.demand("nvme.rdma");
    public static final Setting<Integer> NVME_RDMA_PORT = Setting.port("nvme.rdma-port", 4420);
    public static final Setting<List<InetSocketAddress>> NVME_ADVERTISE =
            Setting.portals("nvme.advertise", "192.0.2.1:4420");
    public static final Setting<Boolean> NVME_OPEN_DISCOVERY = Setting.flag("nvme.open-discovery");
    public static final Setting<Integer> NVME_QUEUES = Setting.number("nvme.queues", 1, 64, 4);
    public static final Setting<Integer> RDMA_POLLERS = Setting.number("pollers.rdma", 1, 256, DEFAULT_THREADS);
    public static final Setting<Integer> SPIN_MICROS = Setting.number("pollers.spin-micros", 0, 1_000_000, 50);
    public static final Setting<Integer> MAX_CONNECTIONS = Setting.number("limits.max-connections", 1, 65_536, 1024);
    public static final Setting<Integer> HOST_CONNECTIONS =
            Setting.number("limits.max-connections-per-host", 1, 65_536, 768);
    public static final Setting<Long> CONNECTION_BUFFER = Setting.size("limits.connection-buffer", "3M", "512M", "4M");
    public static final Setting<Integer> PEER_TIMEOUT = Setting.number("limits.peer-timeout-seconds", 2, 3600, 30);
    public static final Setting<Integer> LOGIN_TIMEOUT = Setting.number("limits.login-timeout-seconds", 1, 3600, 15);
    // The sizes given for the two caches are only examples. Unless they are set, the server derives them from its
    // memory.
    public static final Setting<Long> MAP_CACHE = Setting.size("store.map-cache", "1M", "1T", "256M");
    public static final Setting<Long> BLOCK_CACHE = Setting.size("store.block-cache", "1M", "1T", "1G");
    public static final Setting<Boolean> PAGE_CACHE = Setting.flag("store.use-page-cache");
    public static final Setting<Long> RESERVE = Setting.size("store.reserve", "1M", "1T", "128M");
    public static final Setting<Integer> READ_THREADS = Setting.number("store.read-threads", 1, 1024, 32);

    public static final Setting<Integer> STALL_MILLIS = Setting.number("store.stall-millis", 100, 600_000, 5000);
    public static final Setting<Path> WITNESS_DIR =
            Setting.scalar("store.witness-dir", userDirectory("XDG_CACHE_HOME", "/.cache"), Path::of);

    public static final Setting<Integer> SCRUB_DAYS = Setting.number("store.scrub-every-days", 0, 3660, 30);
    public static final Setting<Long> BACKUP_RATE = Setting.size("backup.rate", "1M", "1T", "20M");
    public static final Setting<Integer> BACKUP_TIMEOUT = Setting.number("backup.timeout-seconds", 1, 3600, 30);
    public static final Setting<String> NODE = Setting.scalar("cluster.node", "n1", Setting::nodeName);
    public static final Setting<InetAddress> NODE_ADDRESS =
            Setting.scalar("cluster.address", "192.0.2.1", Setting::nodeAddress);
    public static final Setting<Map<String, String>> PEERS =
            new Setting<>("cluster.peers", Setting::peers, List.of("n1=192.0.2.1"));
    public static final Setting<Integer> CLUSTER_PORT = Setting.number("cluster.port", 1, Character.MAX_VALUE, 7461);
    public static final Setting<Path> NODE_CERTIFICATE = Setting.scalar("cluster.certificate", "node.pem", Path::of);
    public static final Setting<Path> NODE_KEY = Setting.scalar("cluster.key", "node.key", Path::of);
    public static final Setting<Path> AUTHORITY = Setting.scalar("cluster.authority", "authority.pem", Path::of);
    public static final Setting<Integer> ELECTION_MILLIS =
            Setting.number("cluster.election-timeout-millis", 200, 60_000, 800);
    public static final Setting<Long> LOG_SIZE = Setting.size("cluster.log-size", "1M", "64G", "256M");
    public static final Setting<String> RACK = Setting.scalar("cluster.rack", "a", Setting::rackName);
    public static final Setting<Integer> REBUILD_SECONDS =
            Setting.number("cluster.rebuild-after-seconds", 0, 10_000_000, 600);
    public static final Setting<Long> FILL_RATE = Setting.size("cluster.fill-rate", "1M", "1T", "100M");

    static final List<Setting<?>> ALL = List.of(
            DATA_DIR,
            LISTEN,
            ADMIN_LISTEN,
            ADMIN_PORT,
            TLS_CERTIFICATE,
            TLS_KEY,
            ISCSI,
            ISCSI_PORT,
            ADVERTISE,
            OPEN_DISCOVERY,
            ISER,
            ISER_PORT,
            SRP,
            SRP_PORT,
            NVME,
            NVME_PORT,
            NVME_RDMA,
            NVME_RDMA_PORT,
            NVME_ADVERTISE,
            NVME_OPEN_DISCOVERY,
            NVME_QUEUES,
            TCP_POLLERS,
            RDMA_POLLERS,
            SPIN_MICROS,
            MAX_CONNECTIONS,
            HOST_CONNECTIONS,
            CONNECTION_BUFFER,
            PEER_TIMEOUT,
            LOGIN_TIMEOUT,
            MAP_CACHE,
            BLOCK_CACHE,
            PAGE_CACHE,
            RESERVE,
            READ_THREADS,
            STALL_MILLIS,
            WITNESS_DIR,
            SCRUB_DAYS,
            BACKUP_RATE,
            BACKUP_TIMEOUT,
            NODE,
            NODE_ADDRESS,
            PEERS,
            CLUSTER_PORT,
            NODE_CERTIFICATE,
            NODE_KEY,
            AUTHORITY,
            ELECTION_MILLIS,
            LOG_SIZE,
            FILL_RATE,
            RACK,
            REBUILD_SECONDS);

    /** In a configuration file, these settings are relative to the file's folder. */
    static final List<Setting<Path>> PATHS =
            List.of(DATA_DIR, WITNESS_DIR, TLS_CERTIFICATE, TLS_KEY, NODE_CERTIFICATE, NODE_KEY, AUTHORITY);

    static final String LANES = "lanes.";
    private static final Pattern LANE_KEY = Pattern.compile("lanes\\.(" + LaneAlias.NAME + ")\\.(weight|tos)");
    private static final int MAX_LANES = 16;

    public static final Config DEFAULTS = new Config(Map.of());

    /**
     * @param origin the prefix for error messages about the value, such as its file and line
     */
    private record Value(List<String> items, String origin) {}

    private final Map<String, Value> values;

    private Config(Map<String, Value> values) {
        this.values = values;
    }

    private static String userDirectory(String variable, String inHome) {
        String base = System.getenv().getOrDefault(variable, "");
        return (base.isEmpty() ? HomePaths.home() + inHome : base) + "/blocklane";
    }

    public static Setting<Integer> laneWeight(String lane) {
        return Setting.number(LANES + lane + ".weight", 1, 100, 4);
    }

    public static Setting<Integer> laneTypeOfService(String lane) {
        return Setting.number(LANES + lane + ".tos", 0, 255, 0);
    }

    static Optional<Setting<?>> find(String key) {
        Matcher lane = LANE_KEY.matcher(key);
        Stream<Setting<?>> candidates =
                lane.matches() ? Stream.of(laneWeight(lane.group(1)), laneTypeOfService(lane.group(1))) : ALL.stream();
        return candidates.filter(setting -> setting.key().equals(key)).findAny();
    }

    public Duration spin() {
        return Duration.ofNanos(TimeUnit.MICROSECONDS.toNanos(get(SPIN_MICROS)));
    }

    /**
     * Whether NVMe runs. If the configuration does not say, any other NVMe setting asks for it.
     *
     * @param byDefault whether it runs if the configuration does not mention it
     */
    public Demand nvme(boolean byDefault) {
        if (isSet(NVME)) {
            return get(NVME);
        }
        if (isSet(NVME_PORT)) {
            return Demand.REQUIRED;
        }
        return byDefault || values.keySet().stream().anyMatch(key -> key.startsWith("nvme."))
                ? Demand.AUTO
                : Demand.OFF;
    }

    /** The setting that gives NVMe/RDMA its port. */
    public Setting<Integer> nvmeRdmaPort() {
        return isSet(NVME_RDMA_PORT) ? NVME_RDMA_PORT : NVME_PORT;
    }

    /** The setting that gives iSER its port. */
    public Setting<Integer> iserPort() {
        return isSet(ISER_PORT) ? ISER_PORT : ISCSI_PORT;
    }

    /**
     * Returns the per-host connection limit. If it is not set, it is the same fraction of the total limit as with the
     * default values.
     */
    public int connectionsPerHost() {
        return isSet(HOST_CONNECTIONS)
                ? get(HOST_CONNECTIONS)
                : Math.max(1, get(MAX_CONNECTIONS) * DEFAULTS.get(HOST_CONNECTIONS) / DEFAULTS.get(MAX_CONNECTIONS));
    }

    /** Returns the default lane, and every lane that has a setting. */
    public List<Lane> lanes() {
        return Stream.concat(
                        Stream.of(Lane.DEFAULT),
                        values.keySet().stream()
                                .map(LANE_KEY::matcher)
                                .filter(Matcher::matches)
                                .map(key -> key.group(1))
                                .sorted())
                .distinct()
                .map(name -> new Lane(name, get(laneWeight(name)), get(laneTypeOfService(name))))
                .toList();
    }

    public <T> T get(Setting<T> setting) {
        return setting.parser().apply(valueOf(setting).items());
    }

    private Value valueOf(Setting<?> setting) {
        return values.getOrDefault(setting.key(), new Value(setting.defaults(), ""));
    }

    /** Creates the error for a value that proves invalid only in use, or in combination with another. */
    public ConfigException refuse(Setting<?> setting, String reason) {
        return new ConfigException(valueOf(setting).origin() + setting.key() + ": " + reason);
    }

    public boolean isSet(Setting<?> setting) {
        return values.containsKey(setting.key());
    }

    /** @throws IllegalArgumentException if the setting does not take that value */
    public Config with(Setting<?> setting, List<String> value) {
        return with(setting, value, "");
    }

    Config with(Setting<?> setting, List<String> value, String origin) {
        var unused = setting.parser().apply(value);
        Map<String, Value> next = new HashMap<>(values);
        next.put(setting.key(), new Value(List.copyOf(value), origin));
        Config changed = new Config(next);
        if (changed.lanes().size() > MAX_LANES) {
            throw new IllegalArgumentException("there can be at most " + MAX_LANES + " lanes");
        }
        return changed;
    }

    /** Adds those settings of the other configuration that this one does not have, except its data directory. */
    public Config orElse(Config fallback) {
        Map<String, Value> next = new HashMap<>(fallback.values);
        next.remove(DATA_DIR.key());
        next.putAll(values);
        return new Config(next);
    }

    public Config with(Setting<?> setting, String value) {
        return with(setting, List.of(value));
    }
}
