package io.blocklane.internal.csi.common;

import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Lets one call at a time work on a volume or a snapshot. Kubernetes repeats a call that it has given up waiting for. */
public final class Locks {
    public interface Work<T> {
        T run() throws IOException;
    }

    private final Set<String> held = ConcurrentHashMap.newKeySet();

    /** A second call is refused rather than queued, so that it cannot take effect long after its caller has moved on. */
    public <T> T with(String name, Work<T> work) throws IOException {
        if (!held.add(name)) {
            throw new CsiException(
                    GrpcStatus.ABORTED, "another call for " + CsiException.quote(name) + " is still running");
        }
        try {
            return work.run();
        } finally {
            held.remove(name);
        }
    }
}
