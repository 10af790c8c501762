package io.blocklane.internal.target.volume;

/**
 * What a volume is. Being a plain value, it can travel in a replicated log.
 *
 * @param id unique for the life of the catalog, and never reused
 * @param blockSize the logical block size; the physical one is always {@link Volume#PHYSICAL_BLOCK}
 * @param writeBack whether a write may be acknowledged before it is on disk
 */
public record VolumeSpec(long id, long size, int blockSize, boolean writeBack) {
    public VolumeSpec withSize(long next) {
        return new VolumeSpec(id, next, blockSize, writeBack);
    }
}
