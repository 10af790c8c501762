package io.blocklane.internal.server.volume;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A thin-provisioned block device. Any thread may call it, and no call but {@link #await} blocks. */
public interface Volume {
    /** The unit of checksums, of allocation and of atomicity across power loss. */
    int PHYSICAL_BLOCK = 4096;

    int MAX_TRANSFER = 1 << 20;
    int MAX_DISCARD = 1 << 30;

    VolumeSpec spec();

    /** False once the store has failed, or the volume is deleted. */
    boolean isReady();

    /** Serves a read on the caller's thread if that needs no disk access. If this returns false, {@link #submit} it. */
    boolean tryRead(VolumeIo read);

    /**
     * Starts the request, which may be completed on any thread, even before this call returns. Changes that overlap
     * take effect in the order of their submission, unless a poller thread submits them: hosts are told that their
     * concurrent commands may be reordered.
     */
    void submit(VolumeIo io);

    /** Waits for a future that is completed by the callback of a request to this volume. */
    default void await(CompletableFuture<?> completion) {
        completion.join();
    }

    /** Returns the volume's replication state, or null on a single server. */
    default @Nullable Replication replication() {
        return null;
    }
}
