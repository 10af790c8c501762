package io.blocklane.internal.server.export;

import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** How a connection's commands and data travel. */
public enum Transport {
    SRP("srp"),
    ISER("iser"),
    /** iSCSI over TCP. */
    ISCSI("iscsi"),
    NVME_TCP("nvme+tcp"),
    NVME_RDMA("nvme+rdma");

    private final String scheme;

    Transport(String scheme) {
        this.scheme = scheme;
    }

    /** The transport's URI scheme. */
    public String scheme() {
        return scheme;
    }

    /** The transport's name in the API, the metrics and the catalog. */
    public String label() {
        return scheme.replace('+', '-');
    }

    public static Set<String> labelsOf(Predicate<Transport> filter) {
        return Stream.of(values()).filter(filter).map(Transport::label).collect(Collectors.toSet());
    }

    public boolean isRdma() {
        return this != ISCSI && this != NVME_TCP;
    }

    public boolean isNvme() {
        return this == NVME_TCP || this == NVME_RDMA;
    }
}
