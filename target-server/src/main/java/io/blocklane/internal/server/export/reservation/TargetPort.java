package io.blocklane.internal.server.export.reservation;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * The kinds of SCSI target port. A target has one port of each kind on each node. iSER and iSCSI over TCP share the
 * same port.
 */
public enum TargetPort {
    @JsonProperty("ISCSI")
    ISCSI(1, 0x0960),
    @JsonProperty("SRP")
    SRP(2, 0x0940);

    private final int relativeId;
    private final int versionDescriptor;

    TargetPort(int relativeId, int versionDescriptor) {
        this.relativeId = relativeId;
        this.versionDescriptor = versionDescriptor;
    }

    public int relativeId(int node) {
        return node * values().length + relativeId;
    }

    public int nodeOf(int relativePort) {
        return (relativePort - relativeId) / values().length;
    }

    public char versionDescriptor() {
        return (char) versionDescriptor;
    }
}
