package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.metadata.Keys;

/**
 * Where a checkpoint stores what a volume's head epoch has written.
 *
 * @param firstSequence the epoch's first sequence number. Map entries with a lower one belong to its ancestors
 */
public record OwnLayer(long tree, long layer, long firstSequence) {
    public byte[] key(long pageIndex) {
        return Keys.of(Keys.MAP, tree, pageIndex, layer);
    }
}
