package io.blocklane.internal.server.admin;

import java.util.List;

/**
 * The server's portals at one moment. RDMA portals appear and disappear with their devices.
 *
 * @param advertised the portals that hosts are told to connect to. Behind port forwarding they differ from the
 *     listening ones
 * @param lost the portals that were serving and are now down
 * @param notices why RDMA is off, on some addresses or on all
 * @param warnings why NVMe/TCP is off on some address, although it is on by default
 * @param full whether TCP or RDMA has reached {@code limits.max-connections}
 */
public record PortalState(
        List<Portal> listening,
        List<Portal> advertised,
        List<Portal> lost,
        List<String> notices,
        List<String> warnings,
        boolean full) {}
