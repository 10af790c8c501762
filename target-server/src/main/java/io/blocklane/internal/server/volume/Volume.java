package io.blocklane.internal.server.volume;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A thin block device. Any thread may call it, and no call blocks. */
public interface Volume {
    /** The unit of checksums, of allocation and of atomicity across power loss. */
    int PHYSICAL_BLOCK = 4096;

    int MAX_TRANSFER = 1 << 20;
    int MAX_DISCARD = 1 << 30;

    VolumeSpec spec();

    /** False once the store has failed, or the volume is deleted. */
    boolean isReady();

    /** Serves a read in the caller's thread if that needs no disk. On false, {@link #submit} it. */
    boolean tryRead(VolumeIo read);

    /** Completes {@code io} later, on another thread. Changes take effect in the order of their submission. */
    void submit(VolumeIo io);

    /** Waits for a future that the completion of a request to this volume completes. */
    default void await(CompletableFuture<?> completion) {
        completion.join();
    }

    /** Null on a single server. */
    default @Nullable Replication replication() {
        return null;
    }
}
