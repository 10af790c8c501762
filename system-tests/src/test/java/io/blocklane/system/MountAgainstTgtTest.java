package io.blocklane.system;

import io.blocklane.client.MountOptions;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

class MountAgainstTgtTest extends MountContract {
    private Tgt tgt;

    @BeforeAll
    void start(@TempDir Path directory) throws IOException {
        tgt = new Tgt(directory);
    }

    @AfterAll
    void stop() {
        if (tgt != null) {
            tgt.close();
        }
    }

    @Override
    protected String uri() {
        return tgt.uri;
    }

    @Override
    protected MountOptions options() {
        return MountOptions.defaults()
                .withMutualChap("host", "initiator-secret", "target", "target-secret")
                .withDigests(true);
    }
}
