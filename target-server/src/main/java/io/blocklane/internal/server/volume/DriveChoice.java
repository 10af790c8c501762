package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;

/**
 * The drives that a new volume goes to.
 *
 * @param drives the names of drives that have to be among them
 * @param beside the id of a volume whose drives to use instead, or 0
 */
public record DriveChoice(
        @JsonProperty("drives") List<String> drives,
        @JsonProperty("copies") int copies,
        @JsonProperty("beside") long beside) {
    public static final int MAX_COPIES = 2;
    public static final DriveChoice ANY = new DriveChoice(List.of(), 1, 0);

    public static DriveChoice beside(long volume) {
        return new DriveChoice(List.of(), 1, volume);
    }
}
