package io.blocklane.internal.server.cluster;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test three simulated nodes, and the volume "disk" on all of them, whose first block is {@link #OLD}. */
abstract class SimulatedClusterFixture {
    static final int MIB = 1 << 20;
    static final int BLOCK = SimulatedCluster.BLOCK;
    static final byte[] OLD = SimulatedCluster.noise(1, BLOCK);
    static final byte[] NEW = SimulatedCluster.noise(2, BLOCK);

    SimulatedCluster cluster;
    int group;
    String leader;
    String follower;
    String third;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        cluster = new SimulatedCluster(folder);
        group = cluster.createVolume("disk", 8 * MIB, 3);
        cluster.write("disk", 0, OLD);
        // By then the lead has moved to where it balances the nodes.
        cluster.clock.sleep(Duration.ofSeconds(15));
        cluster.awaitWhole();
        leader = cluster.leaderOf("disk");
        follower = SimulatedCluster.othersThan(leader).get(0);
        third = SimulatedCluster.othersThan(leader).get(1);
    }

    @AfterEach
    void stop() throws IOException {
        cluster.close();
    }

    byte[] firstBlock() throws IOException {
        return cluster.read("disk", 0, BLOCK);
    }

    ModelRaft.Member memberOn(String node) {
        return cluster.raft.member(node, group).orElseThrow();
    }

    long bytesCopiedTo(String node) {
        return cluster.node(node).repairs().copiedBytes().sum();
    }
}
