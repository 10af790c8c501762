package io.blocklane.client.internal;

import io.blocklane.client.internal.nvme.NvmeDiscovery;
import io.blocklane.client.internal.scsi.ScsiTransport;
import io.blocklane.client.internal.scsi.SyncCommands;
import io.blocklane.client.internal.scsi.iscsi.IscsiInitiator;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.client.internal.session.Settings;
import io.blocklane.client.internal.session.TargetUri;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Finds the disks that a portal offers to this host. */
public final class Discovery {

    private Discovery() {}

    public static List<String> run(String portalUri, Settings settings, Sessions sessions) throws IOException {
        TargetUri portal = TargetUri.parsePortal(portalUri);
        if (portal.transport() == TargetUri.Transport.SRP) {
            throw new IllegalArgumentException(
                    "SRP over RDMA CM has no discovery: ask the server's iscsi:// or iser:// portal");
        }
        settings.identity().requireUsableOver(portal.transport());
        if (portal.transport().isNvme()) {
            return NvmeDiscovery.run(portal, settings, sessions.fabricFor(portal));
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
            ScsiTransport session;
            try {
                session = sessions.connectScsi(Login.fresh(portal.at(target, 0), settings, null, 0));
            } catch (RefusedException e) {
                continue; // Some targets list a name and then refuse the login.
            }
            try {
                SyncCommands.disksOf(session, settings.railTimeout())
                        .forEach(lun -> disks.add(portal.at(target, lun).toString()));
                session.logOut();
            } finally {
                session.close();
            }
        }
        return disks;
    }
}
