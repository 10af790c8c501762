package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The guest that {@code scripts/lab} boots. */
public final class Lab {
    /** Null outside the lab. */
    public static final String ADDRESS = System.getenv("LAB_IP");

    /** That of the second RDMA device. */
    static final String SECOND_ADDRESS = System.getenv("LAB_IP2");

    private Lab() {}

    static boolean isIwarp() {
        return "siw".equals(System.getenv("LAB_PROVIDER"));
    }

    /** A new directory on ext4, on the guest's own disk. */
    static Path directoryOnDisk() throws IOException {
        Shell.run(
                "mountpoint -q /srv || { mkfs.ext4 -q -E lazy_itable_init=1,nodiscard /dev/vda; mount /dev/vda /srv; }");
        return Files.createTempDirectory(Path.of("/srv"), "data");
    }

    public static void assertNoRdmaResourcesAreHeld() {
        long self = ProcessHandle.current().pid();
        await().atMost(Duration.ofMinutes(1)).pollDelay(Duration.ZERO).untilAsserted(() -> {
            assertThat(Files.readString(Path.of("/proc/self/status"))).containsPattern("VmPin:\\s+0 kB");
            assertThat(Shell.run("rdma res show qp; rdma res show cq; rdma res show pd"))
                    .doesNotContain("pid " + self + " ");
        });
    }

    static int port(String uri) {
        return URI.create(uri).getPort();
    }
}
