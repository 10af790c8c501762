package io.blocklane.internal.csi.common;

import java.util.Locale;
import java.util.stream.Stream;

/** The transports that authenticate a host. SRP has no authentication, so the driver does not offer it. */
public enum Transport {
    NVME_TCP,
    NVME_RDMA,
    ISER,
    ISCSI;

    /** Takes the label in any letter case, and with '/' or '+' for its hyphen. */
    public static Transport parse(String text) {
        String label = text.strip().toLowerCase(Locale.ROOT).replaceAll("[/+]", "-");
        return Stream.of(values())
                .filter(transport -> transport.label().equals(label))
                .findAny()
                .orElseThrow(() -> CsiException.invalid(
                        "the transport is nvme-tcp, nvme-rdma, iser or iscsi, not " + CsiException.quote(text)));
    }

    /** The name in the API and in a StorageClass. */
    public String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public boolean isNvme() {
        return this == NVME_TCP || this == NVME_RDMA;
    }

    public boolean isRdma() {
        return this == NVME_RDMA || this == ISER;
    }
}
