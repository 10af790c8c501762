package io.blocklane.internal.server.store.snapshot;

/**
 * Where a checkpoint stores what a volume's head epoch has written.
 *
 * @param firstSequence the epoch's first sequence number. Map entries with a lower one belong to its ancestors
 */
public record OwnLayer(SnapshotTree tree, long layer, long firstSequence) {
    public byte[] keyToStore(long pageIndex) {
        return tree.keyToStore(pageIndex, layer);
    }
}
