package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.Sense;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One nexus's path to one logical unit (an I_T_L nexus), with its pending unit attentions. */
public final class LunPath {
    private final Nexus nexus;
    private final int lun;
    private final LogicalUnit unit;
    private final Set<Sense> attentions = new LinkedHashSet<>();
    private final Map<Integer, CopyProgress> copies = new ConcurrentHashMap<>();
    private volatile boolean hasAttention;
    private volatile boolean readOnly;

    LunPath(Nexus nexus, int lun, LogicalUnit unit, boolean readOnly) {
        this.nexus = nexus;
        this.lun = lun;
        this.unit = unit;
        this.readOnly = readOnly;
    }

    Nexus nexus() {
        return nexus;
    }

    public int lun() {
        return lun;
    }

    public LogicalUnit unit() {
        return unit;
    }

    /**
     * The progress of this path's EXTENDED COPY commands, by list identifier. There are only 256 identifiers, which
     * bounds the map.
     */
    public Map<Integer, CopyProgress> copies() {
        return copies;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    void setReadOnly(boolean value) {
        if (readOnly != value) {
            readOnly = value;
            raise(Sense.MODE_PARAMETERS_CHANGED);
        }
    }

    synchronized void raise(Sense attention) {
        attentions.add(attention);
        hasAttention = true;
    }

    public synchronized void clear(Sense attention) {
        attentions.remove(attention);
        hasAttention = !attentions.isEmpty();
    }

    /** Removes and returns the oldest unit attention, or null. Takes no lock if none is pending. */
    public @Nullable Sense takeAttention() {
        if (!hasAttention) {
            return null;
        }
        synchronized (this) {
            Sense oldest = attentions.stream().findFirst().orElse(null);
            if (oldest != null) {
                clear(oldest);
            }
            return oldest;
        }
    }
}
