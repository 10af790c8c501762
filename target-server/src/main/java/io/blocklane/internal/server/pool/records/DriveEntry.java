package io.blocklane.internal.server.pool.records;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.nio.file.Path;

/** A drive of the pool. Its id is written in its store, and its path is only where it was last found. */
public record DriveEntry(
        @JsonProperty("id") String id,
        @JsonProperty("name") String name,
        @JsonProperty("path") String path,
        @JsonProperty("role") Role role) {
    public enum Role {
        @JsonProperty("ACTIVE")
        ACTIVE,
        @JsonProperty("DRAINING")
        DRAINING,
        /** Draining, and removed once it is empty. */
        @JsonProperty("REPLACED")
        REPLACED
    }

    public Path directory() {
        return Path.of(path);
    }

    public DriveEntry with(Role next) {
        return new DriveEntry(id, name, path, next);
    }

    public DriveEntry at(Path directory) {
        return new DriveEntry(id, name, directory.toString(), role);
    }
}
