package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.dynatrace.hash4j.hashing.Hashing;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.system.Cli;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Compares the replicas of a cluster that has stopped. */
final class Replicas {
    private static final byte[] ZEROS = new byte[Volume.MAX_TRANSFER];

    private Replicas() {}

    /** Every byte of every volume and snapshot, and every replicated record. Each store has to pass its own check too. */
    static void assertIdentical(ClusterView cluster, Function<String, Path> dataOf) throws IOException {
        for (ClusterView.GroupView group : cluster.groups()) {
            Map<String, String> first = null;
            for (ClusterView.MemberView member : group.members()) {
                Map<String, String> content = digest(dataOf.apply(member.node()).resolve("groups/" + group.number()));
                first = first == null ? content : first;
                assertThat(content)
                        .as("group %d on %s", group.number(), member.node())
                        .isEqualTo(first);
                assertThat(content.keySet().stream().filter(key -> key.startsWith("volume ")))
                        .hasSizeGreaterThanOrEqualTo(group.volumes().size());
            }
        }
        for (ClusterView.NodeView node : cluster.nodes()) {
            new Cli(dataOf.apply(node.name())).run("check");
        }
    }

    private static Map<String, String> digest(Path directory) throws IOException {
        try (Store store =
                Store.openForCheck(directory, Server.storeOptions(Config.DEFAULTS.with(Config.RESERVE, "8M")))) {
            Map<String, String> content = new TreeMap<>(store.withPrefix(""));
            content.keySet().removeIf(key -> key.startsWith("local/"));
            for (long id : store.replicaAccess().ids()) {
                if (content.containsKey("line/" + id)) {
                    content.put("volume " + id, digest(store.find(id).orElseThrow()));
                }
            }
            return content;
        }
    }

    /** Long holes are passed over, so that a large thin volume is quick. A hole and written zeros count as the same. */
    private static String digest(Volume volume) throws IOException {
        BlockingIo io = new BlockingIo(volume, Volume.MAX_TRANSFER);
        var hash = Hashing.xxh3_64().hashStream();
        byte[] piece = new byte[Volume.MAX_TRANSFER];
        long size = volume.spec().size();
        for (long offset = 0; offset < size; offset += piece.length) {
            if (offset % Volume.MAX_DISCARD == 0
                    && isHole(volume, offset, Math.min(Volume.MAX_DISCARD, size - offset))) {
                offset += Volume.MAX_DISCARD - piece.length;
                continue;
            }
            int length = (int) Math.min(piece.length, size - offset);
            io.read(offset, length).get(piece, 0, length);
            if (!Arrays.equals(piece, 0, length, ZEROS, 0, length)) {
                hash.putLong(offset).putBytes(piece, 0, length);
            }
        }
        return size + " bytes, " + Long.toHexString(hash.getAsLong());
    }

    private static boolean isHole(Volume volume, long offset, long length) throws IOException {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        VolumeIo search = new VolumeIo(BufferSlice.allocate(0), () -> done.complete(true));
        volume.submit(search.prepare(volume, VolumeIo.Op.FIND_EXTENT, offset, (int) length, false));
        volume.await(done);
        BlockingIo.requireSuccess(search);
        return search.extent().equals(new VolumeIo.Extent((int) length, true));
    }
}
