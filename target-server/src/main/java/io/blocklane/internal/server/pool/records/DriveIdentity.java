package io.blocklane.internal.server.pool.records;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.JsonRecords;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The record in a drive's store that says whose drive it is. It is the only record that differs between drives. */
public record DriveIdentity(
        @JsonProperty("pool") String pool,
        @JsonProperty("drive") String drive) {
    static final JsonRecords<DriveIdentity> STORED = new JsonRecords<>("local/drive", DriveIdentity.class);

    public static Optional<DriveIdentity> in(Records records) throws IOException {
        return Optional.ofNullable(STORED.load(records).get(""));
    }

    public List<Records.Edit> edits() {
        return STORED.edits(Map.of(), Map.of("", this));
    }
}
