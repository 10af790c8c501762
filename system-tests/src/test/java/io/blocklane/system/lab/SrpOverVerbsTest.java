package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.Shell;
import io.blocklane.system.SrpContract;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@InLab
class SrpOverVerbsTest extends SrpContract {
    @Override
    protected Fabric fabric() throws IOException {
        return RdmaCore.open();
    }

    /** siw's side of the host ends the connection, and tells the target no reason. */
    @Override
    protected String badKeyReason() {
        return Lab.isIwarp() ? "closed" : super.badKeyReason();
    }

    @Test
    void aBusyPortIsExplained(@TempDir Path directory) {
        assertThatThrownBy(() ->
                        new TestServer(directory, fabric(), config -> config.with(Config.SRP_PORT, "" + Lab.port(uri))))
                .hasMessageContaining("is in use: stop the program");
    }

    @Test
    void aLowMemlockLimitIsExplained(@TempDir Path directory) {
        Shell.Result result = Shell.attempt("""
                echo 'srp: {enabled: true}' > "$1/a.yaml"; ulimit -l 64; unset BLOCKLANE_DATA_DIR
                setpriv --bounding-set -ipc_lock bin/blocklane serve --config "$1/a.yaml"
                """, directory);

        assertThat(result.output()).hasLineCount(1).contains("memlock limit is 64 KiB", "ulimit -l unlimited");
    }

    /** On iWARP the flush of the receives races with the event that reports the disconnect, so this tries many times. */
    @Test
    void aHostThatDisconnectsCausesNoWarning() throws IOException {
        for (int i = 0; i < 10; i++) {
            try (Mount mount = server.mount(uri, MountOptions.defaults())) {
                mount.flush();
            }
        }
        await().atMost(Duration.ofMinutes(1)).until(() -> server.connections() == 0);

        assertThat(log.warnings()).isEmpty();
    }
}
