package io.blocklane.system.lab;

import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;

/** The guest that {@code scripts/lab} boots. */
public final class Lab {
    /** Null outside the lab. */
    public static final String ADDRESS = System.getenv("LAB_IP");

    private Lab() {}

    /** A new directory on ext4, on the guest's own disk. */
    static Path directoryOnDisk() throws IOException {
        Shell.run(
                "mountpoint -q /srv || { mkfs.ext4 -q -E lazy_itable_init=1,nodiscard /dev/vda; mount /dev/vda /srv; }");
        return Files.createTempDirectory(Path.of("/srv"), "data");
    }

    static int port(String uri) {
        return URI.create(uri).getPort();
    }
}
