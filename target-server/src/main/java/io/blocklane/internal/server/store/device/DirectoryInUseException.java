package io.blocklane.internal.server.store.device;

import java.io.IOException;
import java.nio.file.Path;

/** Another process has locked the data directory, or this process has it open already. */
public final class DirectoryInUseException extends IOException {
    private final String directory;

    DirectoryInUseException(Path directory) {
        super("another server is using the data directory " + directory
                + ": stop it, or choose another directory with --data-dir");
        this.directory = directory.toString();
    }

    public String directory() {
        return directory;
    }
}
