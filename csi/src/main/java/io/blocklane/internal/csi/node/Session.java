package io.blocklane.internal.csi.node;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.Transport;
import java.nio.file.Path;

/**
 * One path to a volume: an NVMe controller, or an iSCSI session.
 *
 * @param folder its place in sysfs
 * @param target the subsystem's NQN, or the target's IQN
 */
record Session(
        Path folder,
        InitiatorName initiator,
        Transport transport,
        String target,
        String address,
        String port,
        boolean live) {
    boolean leadsTo(Attachment.Portal portal) {
        return address.equals(portal.address()) && port.equals(Integer.toString(portal.port()));
    }
}
