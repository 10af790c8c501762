package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * A host that writes numbered blocks to its volumes in turn, one at a time, at each tick of the clock. Like a multipath
 * driver, it repeats a write on any node until one acknowledges it.
 */
final class SimulatedHost {
    private static final int BLOCK = SimulatedCluster.BLOCK;
    private static final int BLOCKS = 64;

    private final SimulatedCluster cluster;
    private final List<String> volumes;
    private final Map<String, Volume> paths = new HashMap<>();
    private final BufferSlice buffer = BufferSlice.allocateAligned(BLOCK);
    private final VolumeIo io = new VolumeIo(buffer, this::completed);
    private long acknowledged;
    private long acknowledgedAt;
    private long longestPause;
    private boolean waiting;
    private boolean repeating;
    private boolean stopping;

    SimulatedHost(SimulatedCluster cluster, String... volumes) {
        this.cluster = cluster;
        this.volumes = List.of(volumes);
        acknowledgedAt = cluster.clock.nanoTime();
        cluster.clock.onTick(this::send);
    }

    private String volumeOf(long write) {
        return volumes.get((int) (write % volumes.size()));
    }

    private long offsetOf(long write) {
        return write / volumes.size() % BLOCKS * BLOCK;
    }

    private static ByteBuffer contentOf(long write) {
        return ByteBuffer.wrap(SimulatedCluster.noise(write, BLOCK)).putLong(0, write + 1);
    }

    private void send() {
        if (waiting || (stopping && !repeating)) {
            return;
        }
        String name = volumeOf(acknowledged);
        for (String node : cluster.reachableNodes()) {
            // A login keeps its volume, wherever that moves.
            Volume path = paths.computeIfAbsent(node + name, unused -> cluster.volumeOn(node, name));
            if (path.replication().role() == Replication.Role.LEADER) {
                waiting = true;
                buffer.put(0, contentOf(acknowledged), 0, BLOCK);
                path.submit(io.prepare(path, VolumeIo.Op.WRITE, offsetOf(acknowledged), BLOCK, false));
                return;
            }
        }
    }

    private void completed() {
        waiting = false;
        repeating = io.status() != VolumeIo.Status.OK;
        if (!repeating) {
            acknowledged++;
            longestPause = Math.max(longestPause, cluster.clock.nanoTime() - acknowledgedAt);
            acknowledgedAt = cluster.clock.nanoTime();
        }
    }

    Duration longestPause() {
        return Duration.ofNanos(longestPause);
    }

    void awaitWrites() {
        long goal = acknowledged + 2L * volumes.size();
        cluster.advanceUntil("the host's writes", () -> acknowledged >= goal);
    }

    /** The numbers, from 1, of the latest writes that a volume or a snapshot holds. */
    List<Long> writesIn(String name) throws IOException {
        ByteBuffer content = ByteBuffer.wrap(cluster.read(name, 0, BLOCKS * BLOCK));
        return IntStream.range(0, BLOCKS)
                .mapToObj(block -> content.getLong(block * BLOCK))
                .toList();
    }

    void stopAndVerify() throws IOException {
        awaitWrites();
        stopping = true;
        cluster.advanceUntil("the last write", () -> !waiting && !repeating);
        for (long write = Math.max(0, acknowledged - (long) BLOCKS * volumes.size()); write < acknowledged; write++) {
            assertThat(ByteBuffer.wrap(cluster.read(volumeOf(write), offsetOf(write), BLOCK)))
                    .as("write %d of %d", write, acknowledged)
                    .isEqualTo(contentOf(write));
        }
    }
}
