package io.blocklane.internal.server.cluster;
import java.util.function.IntFunction;

import io.blocklane.internal.server.cluster.raft.RatisServer;
import io.blocklane.internal.server.cluster.node.NodeTrust;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.NodeIdentity;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.common.PeriodicTask;
import io.blocklane.internal.server.cluster.node.TransferBuffers;
import io.blocklane.internal.server.cluster.group.ReplicaLifecycle;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.node.RefusedException;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.rpc.GrpcPeerTransport;
import io.blocklane.internal.server.cluster.membership.Gossip;
import static java.util.Objects.requireNonNull;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.common.Closeables;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The groups that this node knows of, with or without a replica. A group is built the first time that it is asked for. */
final class Groups {
    private final Map<Integer, GroupParts> byNumber = new ConcurrentSkipListMap<>();
    private final IntFunction<GroupParts> build;

    Groups(IntFunction<GroupParts> build) { this.build = build; }

    GroupParts parts(int number) { return byNumber.computeIfAbsent(number, build::apply); }

    List<GroupParts> allParts() { return List.copyOf(byNumber.values()); }

    Group get(int number) { return parts(number).group(); }

    Group catalog() { return get(ClusterMap.CATALOG_GROUP); }

    Group ofVolume(long id) { return get(VolumeSpec.groupOf(id)); }

    Stream<Group> all() { return byNumber.values().stream().map(GroupParts::group); }
}
