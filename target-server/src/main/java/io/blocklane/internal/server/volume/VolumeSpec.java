package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.security.SecureRandom;

/**
 * What a volume is. Being a plain value, it can travel in a replicated log.
 *
 * @param id never given to another volume or snapshot
 * @param blockSize the logical block size; the physical one is always {@link Volume#PHYSICAL_BLOCK}
 * @param writeBack whether a write may be acknowledged before it is on disk
 */
public record VolumeSpec(
        @JsonProperty("id") long id,
        @JsonProperty("size") long size,
        @JsonProperty("blockSize") int blockSize,
        @JsonProperty("writeBack") boolean writeBack) {
    /** The high bits of an id hold the number of the volume's Raft group, which is 0 on a single server. */
    private static final int GROUP_SHIFT = 40;

    /** Local ids start far above the ids that the catalog gives out. */
    private static final long FIRST_LOCAL_ID = 1L << 61;

    private static final SecureRandom RANDOM = new SecureRandom();

    /**
     * Returns an id for a temporary volume or snapshot that the catalog does not list. The id is random, so that it
     * cannot match one that is left from before a restart, which a store would take as already created.
     */
    public static long newLocalId() {
        return FIRST_LOCAL_ID + RANDOM.nextLong(FIRST_LOCAL_ID);
    }

    public static boolean isLocal(long id) {
        return id >= FIRST_LOCAL_ID;
    }

    public static long idOf(int group, long serial) {
        return (long) group << GROUP_SHIFT | serial;
    }

    public static int groupOf(long id) {
        return (int) (id >>> GROUP_SHIFT);
    }

    /** Returns the id's serial number, which rises with each volume or snapshot created in any group. A move to another group keeps it. */
    public static long serialOf(long id) {
        return id - idOf(groupOf(id), 0);
    }

    public VolumeSpec asWriteBack() {
        return new VolumeSpec(id, size, blockSize, true);
    }

    public VolumeSpec withId(long next) {
        return new VolumeSpec(next, size, blockSize, writeBack);
    }

    public VolumeSpec withSize(long next) {
        return new VolumeSpec(id, next, blockSize, writeBack);
    }
}
