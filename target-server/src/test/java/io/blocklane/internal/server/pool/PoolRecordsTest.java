package io.blocklane.internal.server.pool;

import java.util.HashMap;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.io.Router;
import org.junit.jupiter.api.io.TempDir;
import io.blocklane.internal.server.pool.state.PoolOpener;
import io.blocklane.internal.server.pool.state.PoolSurvey;
import io.blocklane.internal.server.pool.state.PoolOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import java.util.Random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

class PoolRecordsTest {
    @Test
    void aCommitThatHasReachedNoDriveDoesNotMakeThemAllLookOutdated(@TempDir Path directory) throws IOException {
        SimulatedMachine machine = new SimulatedMachine(directory, new HashMap<>());
        PoolOptions options = machine.options();
        try (Pool pool = new Pool(options)) {
            pool.add("b", machine.pathOf("b"));
        }
        PoolState state = new PoolOpener(options, PoolSurvey.find(options).orElseThrow()).open(new Router(), null);
        machine.crashNow();
        assertThatThrownBy(() -> state.records().commit(List.of())).isInstanceOf(IOException.class);
        assertThatThrownBy(state.records()::seal).isInstanceOf(IOException.class);
        state.openDrives().forEach(drive -> drive.lose().join());
        machine.reboot(new Random(1), true, List.of());

        try (Pool pool = new Pool(options)) {
            assertThat(pool.directories()).hasSize(2);
        }
    }
}
