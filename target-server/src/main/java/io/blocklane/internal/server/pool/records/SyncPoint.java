package io.blocklane.internal.server.pool.records;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Map;

/**
 * A moment at which the current copies of every volume were equal, and on disk. They can differ only in blocks that
 * one of their stores has changed since. An earlier moment is always as true, and only means more blocks to compare.
 *
 * @param sequences the next sequence number of each drive's store at that moment
 * @param clean whether the server stopped at that moment, so that nothing has changed since
 */
public record SyncPoint(
        @JsonProperty("sequences") Map<String, Long> sequences,
        @JsonProperty("clean") boolean clean) {
    public static final SyncPoint NONE = new SyncPoint(Map.of(), false);

    public long of(String drive) {
        return sequences.getOrDefault(drive, 0L);
    }
}
