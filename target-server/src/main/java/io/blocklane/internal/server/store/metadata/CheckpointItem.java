package io.blocklane.internal.server.store.metadata;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * A cached piece of metadata that the writer thread changes and a {@link Checkpoint} saves.
 *
 * <p>The checkpoint's own thread encodes the item, so that writes need not pause while a large checkpoint is built. If
 * the writer is about to change an item that the checkpoint has not reached yet, the writer encodes it first. Either
 * way, the checkpoint gets the item as it was when the checkpoint began.
 */
public abstract class CheckpointItem {
    /** The checkpoint that holds, or will hold, the item's latest change. */
    private long checkpoint;

    private boolean unencoded;
    private MetadataBatch.@Nullable Change encoded;

    /** Returns the change to the metadata that saves this item. Called with the item's monitor held. */
    protected abstract MetadataBatch.Change encode();

    /** The item's approximate position in key order, by which a checkpoint sorts. Only speed depends on it. */
    protected abstract long rank();

    /** Whether {@link #markDirty} has been called for that checkpoint. Only the writer thread gets a sure answer. */
    public final boolean isDirtyFor(long nextCheckpoint) {
        return checkpoint == nextCheckpoint;
    }

    /** Call this before the first change that the checkpoint is to hold. Writer thread only. */
    public final synchronized void markDirty(long nextCheckpoint) {
        if (unencoded) {
            encoded = encode();
        }
        checkpoint = nextCheckpoint;
        unencoded = true;
    }

    /** Whether the item can be read back from the metadata as it is now. */
    public final synchronized boolean isSaved(CheckpointClock clock) {
        return clock.isDurable(checkpoint);
    }

    final synchronized MetadataBatch.Change takeEncoded(long savingCheckpoint) {
        if (checkpoint == savingCheckpoint && unencoded) {
            // Bypass the field, because assigning it makes the garbage collector scan this long-lived object.
            MetadataBatch.Change change = encode();
            unencoded = false;
            return change;
        }
        MetadataBatch.Change taken = requireNonNull(encoded);
        encoded = null;
        return taken;
    }
}
