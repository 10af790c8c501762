package io.blocklane.internal.server.export.reservation;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * Identifies an I_T nexus. The id stays the same when the initiator logs in again, so reservations are stored under it.
 *
 * @param target the target name used in the login, which may be a lane's alias
 * @param node the number of the node that has the target port; 0 on a single server
 */
public record NexusId(
        @JsonProperty("initiatorPort") String initiatorPort,
        @JsonProperty("target") String target,
        @JsonProperty("port") TargetPort port,
        @JsonProperty("node") int node)
        implements Registrant {
    public int relativePort() {
        return port.relativeId(node);
    }
}
