package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.Sense;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One nexus's way to one logical unit, with the unit attentions that it has yet to hear. */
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

    /** By list identifier, of which there are 256. */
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

    /** Takes no lock unless there is one. */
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
