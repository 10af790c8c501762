package io.blocklane.internal.server.admin;

import java.util.List;

/**
 * The server's portals at one moment. Those over RDMA come and go with their devices.
 *
 * @param advertised what hosts are told to connect to, which behind a forwarded port is not where the server listens
 * @param lost those that have served, and do not now
 * @param notices why RDMA is off, on some addresses or on all
 * @param full whether TCP or RDMA has reached {@code limits.max-connections}
 */
public record PortalState(
        List<Portal> listening, List<Portal> advertised, List<Portal> lost, List<String> notices, boolean full) {}
