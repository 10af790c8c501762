package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers requests from a store's own threads, which have to outlive a caller's faulty callback. */
public final class Completions {
    private static final Logger LOG = LoggerFactory.getLogger(Completions.class);

    private Completions() {}

    public static void complete(VolumeIo io, Status status) {
        try {
            io.complete(status);
        } catch (RuntimeException | Error e) {
            LOG.error("The answer to a request was not delivered", e);
        }
    }

    /** Leaves the list empty. */
    public static void completeAll(List<VolumeIo> ios, Status status) {
        for (int i = 0; i < ios.size(); i++) {
            complete(ios.get(i), status);
        }
        ios.clear();
    }
}
