package io.blocklane.internal.target.catalog;

import io.blocklane.internal.target.volume.RateLimits;
import io.blocklane.internal.target.volume.VolumeSpec;

/**
 * A volume in the catalog.
 *
 * @param wwid 32 hex digits, an NAA identifier: the disk's identity on every path, for good
 */
public record VolumeEntry(String name, String wwid, VolumeSpec spec, RateLimits limits, Phase phase) {
    public static final long MAX_SIZE = 1L << 50;

    /** The catalog and the store may be logged apart, so the catalog notes its intent first, and finishes it at start-up. */
    public enum Phase {
        CREATING,
        READY,
        DELETING
    }

    VolumeEntry in(Phase next) {
        return new VolumeEntry(name, wwid, spec, limits, next);
    }

    VolumeEntry limitedTo(RateLimits next) {
        return new VolumeEntry(name, wwid, spec, next, phase);
    }
}
