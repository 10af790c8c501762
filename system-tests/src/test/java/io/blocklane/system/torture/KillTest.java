package io.blocklane.system.torture;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.system.InjectsFaults;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@InjectsFaults
class KillTest {
    /** It fails on any block that a kill has lost, or mixed. */
    @Test
    void aKilledServerKeepsWhatItAcknowledged(@TempDir Path directory) throws Exception {
        assertThat(Torture.kill(directory, 2)).isPositive();
    }
}
