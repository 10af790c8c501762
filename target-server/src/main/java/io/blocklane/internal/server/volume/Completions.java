package io.blocklane.internal.server.volume;

import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Completes requests on a store's own threads. A callback that throws is logged, and does not kill the thread. */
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

    /** Completes every request in the list, and clears the list. */
    public static void completeAll(List<VolumeIo> ios, Status status) {
        for (int i = 0; i < ios.size(); i++) {
            complete(ios.get(i), status);
        }
        ios.clear();
    }
}
