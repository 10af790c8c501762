package io.blocklane.client.internal;

import io.blocklane.client.internal.iscsi.IscsiInitiator;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reports;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Finds the disks that a portal offers to this host. */
public final class Discovery {
    private static final int LUN_LIST_BYTES = 64 * 1024;

    private Discovery() {}

    public static List<String> run(String portalUri, Settings settings, Sessions sessions) throws IOException {
        TargetUri portal = TargetUri.parsePortal(portalUri);
        if (portal.transport() == TargetUri.Transport.SRP) {
            throw new IllegalArgumentException(
                    "SRP over RDMA CM has no discovery: ask the server's iscsi:// or iser:// portal");
        }
        List<String> targets;
        IscsiInitiator discovery = sessions.connectIscsi(Login.fresh(portal, settings, null, 0));
        try {
            targets = discovery.sendTargets(settings.railTimeout());
            discovery.logOut();
        } finally {
            discovery.close();
        }
        List<String> disks = new ArrayList<>();
        for (String target : targets) {
            Session session;
            try {
                session = sessions.connect(Login.fresh(portal.at(target, 0), settings, null, 0));
            } catch (RefusedException e) {
                continue; // some targets list what they then deny
            }
            try {
                disksOf(session, settings.railTimeout())
                        .forEach(lun -> disks.add(portal.at(target, lun).toString()));
                session.logOut();
            } finally {
                session.close();
            }
        }
        return disks;
    }

    private static List<Integer> disksOf(Session session, Duration timeout) throws IOException {
        ByteBuffer list = new Dialogue(session, 0, timeout)
                .run(Command.in(Cdb.of(Opcode.REPORT_LUNS).withCount(LUN_LIST_BYTES), LUN_LIST_BYTES));
        long end = Math.min(LUN_LIST_BYTES, Reports.Luns.HEADER_SIZE + Reports.Luns.LIST_LENGTH.get(list));
        List<Integer> disks = new ArrayList<>();
        for (int at = Reports.Luns.HEADER_SIZE; at < end; at += Long.BYTES) {
            int lun = Lun.decode(list.getLong(at));
            Command inquiry = Command.in(
                    Cdb.of(Opcode.INQUIRY).with(Inquiry.ALLOCATION_LENGTH, Inquiry.Standard.SIZE),
                    Inquiry.Standard.SIZE);
            if (lun != Lun.INVALID
                    && Inquiry.PERIPHERAL.get(new Dialogue(session, lun, timeout).run(inquiry)) == Inquiry.DISK) {
                disks.add(lun);
            }
        }
        return disks;
    }
}
