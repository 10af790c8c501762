package io.blocklane.internal.api;

import java.util.List;

/**
 * What a program needs to attach an export to one host. It holds no secret.
 *
 * @param wwid the disk's NAA identifier over SCSI, in hex
 * @param nguid the namespace's identifier over NVMe, in hex
 * @param holdsData false only if the volume is known to be empty
 * @param clustered whether the volume's leader can change, so that the host needs a path to every node
 * @param hostIqns the host's own names, which are empty for any host
 * @param paths the portals that the host can use, best first
 */
public record Attachment(
        String volume,
        String wwid,
        String nguid,
        long size,
        int blockSize,
        boolean readOnly,
        boolean holdsData,
        boolean clustered,
        String iqn,
        int lun,
        String nqn,
        int nsid,
        Api.SrpView srp,
        List<String> hostIqns,
        List<String> hostNqns,
        List<Attachment.Portal> paths) {
    /** @param transport srp, iser, iscsi, nvme-tcp or nvme-rdma */
    public record Portal(String transport, String address, int port) {}
}
