package io.blocklane.internal.server.scsi;

import com.fasterxml.jackson.annotation.JsonProperty;

/** The kinds of SCSI target port. A target has one of each on each node; iSER and iSCSI/TCP share theirs. */
enum TargetPort {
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

    int relativeId(int node) {
        return node * values().length + relativeId;
    }

    int nodeOf(int relativePort) {
        return (relativePort - relativeId) / values().length;
    }

    char versionDescriptor() {
        return (char) versionDescriptor;
    }
}
