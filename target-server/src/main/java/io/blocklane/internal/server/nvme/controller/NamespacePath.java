package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.reservation.Notice;
import io.blocklane.internal.server.volume.Volume;
import java.util.concurrent.CompletableFuture;

/** One controller's way to one namespace. */
public final class NamespacePath {
    private final Controller controller;
    private final int nsid;
    private final Namespace namespace;
    private volatile boolean readOnly;
    private volatile long maskedNotices;

    NamespacePath(Controller controller, int nsid, Namespace namespace, boolean readOnly) {
        this.controller = controller;
        this.nsid = nsid;
        this.namespace = namespace;
        this.readOnly = readOnly;
    }

    Controller controller() {
        return controller;
    }

    Namespace namespace() {
        return namespace;
    }

    public int nsid() {
        return nsid;
    }

    public ExportedVolume exported() {
        return namespace.exported();
    }

    public Volume volume() {
        return exported().volume();
    }

    public CompletableFuture<?> fenceOtherProtocols() {
        return exported().fenceProtocolsOtherThan(namespace);
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    /** Returns whether that is a change. */
    boolean setReadOnly(boolean value) {
        boolean changed = readOnly != value;
        readOnly = value;
        return changed;
    }

    /** A bit for each type of reservation notice that the host does not want. */
    public long maskedNotices() {
        return maskedNotices;
    }

    public void maskNotices(long bits) {
        maskedNotices = bits;
    }

    void announce(Notice notice) {
        int type =
                switch (notice) {
                    case REGISTRATION_PREEMPTED -> LogPage.ReservationNotice.REGISTRATION_PREEMPTED;
                    case RESERVATION_RELEASED -> LogPage.ReservationNotice.RESERVATION_RELEASED;
                    case RESERVATION_PREEMPTED -> LogPage.ReservationNotice.RESERVATION_PREEMPTED;
                };
        if ((maskedNotices & 1L << type) == 0) {
            controller.events().reservationChanged(type, nsid);
        }
    }
}
