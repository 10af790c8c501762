package io.blocklane.internal.csi.node;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.Transport;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** One of Linux's initiators. Where a method takes sessions, they are all those of one volume. */
sealed interface Initiator permits NvmeInitiator, IscsiInitiator {
    /** The sessions that the driver has opened on this node, also before its last start. */
    List<Session> sessions();

    /** Readies the node for the volume's first path, and returns the target's name. */
    String prepare(Transport transport, InitiatorName name, Attachment attachment) throws IOException;

    void connect(Transport transport, InitiatorName name, String target, Attachment.Portal portal) throws IOException;

    /** The device that joins the sessions' paths. */
    Optional<Disk> diskOf(List<Session> sessions);

    /** Whether the device is that volume, and ready for use. */
    boolean isReady(Disk disk, Attachment attachment);

    /** Makes the kernel read the volume's size again, in the expectation of that many bytes. */
    void rescan(List<Session> sessions, long size) throws IOException;

    /** Fails the I/O that waits for a path, and all later I/O. */
    void abandon(List<Session> sessions) throws IOException;

    /** Also removes what an interrupted login has left, for which there may be no session. */
    void disconnect(String volume, List<Session> sessions) throws IOException;
}
