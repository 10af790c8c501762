package io.blocklane.internal.server.export.reservation;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.Initiator;

/**
 * Identifies an NVMe host, on all of its controllers and on every node. NVMe itself goes by the host identifier alone.
 * The NQN is included because the access rules check only that, so a host could otherwise claim another's registration.
 *
 * @param hostId 32 hex digits
 */
public record NvmeHostId(
        @JsonProperty("hostNqn") String hostNqn,
        @JsonProperty("hostId") String hostId) implements Registrant {
    public static NvmeHostId of(Initiator.Nvme host) {
        return new NvmeHostId(host.name(), host.hostId());
    }
}
