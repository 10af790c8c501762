package io.blocklane.internal.server.export.reservation;

import com.fasterxml.jackson.annotation.JsonProperty;

/** Names an I_T nexus. It stays the same when the initiator logs in again, so reservations are kept under it.
 *
 * @param target the name that was logged in to, which may be a lane's alias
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
