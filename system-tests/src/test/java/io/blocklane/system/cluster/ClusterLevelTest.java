package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterLevelTest {
    @Test
    void theFeatureLevelRisesByItselfAndOutlastsARestart(@TempDir Path folder) throws IOException {
        try (TestCluster cluster = new TestCluster(folder)) {
            await().atMost(TestCluster.PATIENCE).until(() -> cluster.view("n1").level() == 2);
            assertThat(cluster.view("n1").nodes())
                    .extracting(node -> node.level())
                    .containsExactly(2, 2, 2);
            cluster.close();

            // Alone, it has only its own disk to go by.
            cluster.start("n1");
            assertThat(cluster.cli().attempt("cluster status").output()).contains("at feature level 2");
        }
    }
}
