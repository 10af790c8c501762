package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Fabrics;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The state that a host sets in its controller: the configuration property, and the features that are only stored. */
public final class Properties {
    private final Map<Integer, Long> features = new ConcurrentHashMap<>();
    private volatile long configuration;
    private volatile long status;
    private volatile boolean writeCacheOff;

    public long configuration() {
        return configuration;
    }

    public long status() {
        return status;
    }

    /** A shutdown leaves the controller enabled. Disabling it is a reset, which also clears the features. */
    public void configure(long value) {
        configuration = value;
        if (isEnabled()) {
            status |= Fabrics.ControllerStatus.READY.of(1);
        } else {
            status = 0;
            features.clear();
            writeCacheOff = false;
        }
    }

    public void shutdownCompleted() {
        status |= Fabrics.ControllerStatus.SHUTDOWN.of(Fabrics.ControllerStatus.SHUTDOWN_COMPLETE);
    }

    public boolean isEnabled() {
        return Fabrics.Configuration.ENABLE.in(configuration) != 0;
    }

    public long feature(int id) {
        return features.getOrDefault(id, 0L);
    }

    public void setFeature(int id, long value) {
        features.put(id, value);
    }

    /** Whether the host wants every write to be durable, even on a write-back volume. */
    public boolean isWriteCacheOff() {
        return writeCacheOff;
    }

    public void setWriteCacheOff(boolean off) {
        writeCacheOff = off;
    }
}
