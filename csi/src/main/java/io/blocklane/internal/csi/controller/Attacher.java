package io.blocklane.internal.csi.controller;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Ids;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.Locks;
import io.blocklane.internal.csi.common.Route;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Storage;
import io.blocklane.internal.csi.common.Usages;
import io.blocklane.internal.csi.wire.Wire;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * Gives a node access to a volume, and takes it away. Each such pair has a host record of its own on the server, with an
 * initiator name and secrets that are never used again. Deleting that record withdraws the export in the same change.
 */
public final class Attacher {
    private final Storage storage;
    private final Locks locks;
    private final SharedKey key;
    private final String ownNode;

    public Attacher(Storage storage, Locks locks, SharedKey key, String ownNode) {
        this.storage = storage;
        this.locks = locks;
        this.key = key;
        this.ownNode = ownNode;
    }

    public Wire.Granted publish(Wire.Grant request) throws IOException {
        String nodeId = CsiException.required(request.getNodeId(), "the node's id");
        Usages.check(request.getUsage());
        String volume = Ids.existingVolume(request.getVolumeId());
        String node = SharedKey.nodeOf(nodeId);
        if (!nodeId.equals(ownNode) && !nodeId.equals(key.nodeId(node))) {
            throw CsiException.notFound("the node " + CsiException.quote(nodeId)
                    + " does not run this driver, or has another BLOCKLANE_CSI_KEY");
        }
        Route route = Route.of(request.getContextMap());
        String host = Ids.hostName(volume, node);
        boolean readOnly = request.getReadOnly() || Usages.isReadOnly(request.getUsage());
        boolean exclusive = Usages.isForOneNode(request.getUsage());
        return locks.with(volume, () -> {
            var unused = storage.volume(volume);
            List<Api.Grant> grants = grantsOf(volume);
            for (Api.Grant grant : grants) {
                if (host.equals(grant.host()) && grant.readOnly() != readOnly) {
                    throw new CsiException(
                            GrpcStatus.ALREADY_EXISTS,
                            "the node has volume '" + volume + "' already, with other rights");
                }

                if (!host.equals(grant.host()) && (exclusive || !isToNode(volume, grant))) {
                    throw CsiException.precondition("volume '" + volume
                            + "' is exported to another node or host: see `blocklane export show " + volume + "`");
                }
            }
            if (grants.stream().noneMatch(grant -> host.equals(grant.host()))) {
                replaceHost(volume, host);
            }
            // The server checks again, because a second controller may be at work.
            storage.post(
                    "/exports?exclusive=" + exclusive,
                    new Api.NewExport(volume, host, false, null, null, readOnly),
                    Api.ExportView.class);
            Attachment attachment = storage.attachment(volume, node, route.lane());
            var unusedPaths = route.pathsOf(attachment);
            return Wire.Granted.newBuilder()
                    .putGrant(Route.INITIATOR, attachment.hostIqns().get(0))
                    .build();
        });
    }

    private static boolean isToNode(String volume, Api.Grant grant) {
        return grant.host() != null && grant.host().startsWith(Ids.hostPrefix(volume));
    }

    private List<Api.Grant> grantsOf(String volume) throws IOException {
        return storage.find("/exports/" + volume, Api.ExportView.class)
                .map(Api.ExportView::hosts)
                .orElse(List.of());
    }

    /** A record without an export is not reused, because a request that arrived late may have brought an old name back. */
    private void replaceHost(String volume, String host) throws IOException {
        storage.deleteIfThere("/hosts/" + host);
        InitiatorName name = InitiatorName.draw(volume);
        storage.post(
                "/hosts",
                new Api.NewHost(
                        host,
                        List.of(name.iqn()),
                        null,
                        null,
                        key.chap(name),
                        false,
                        null,
                        key.dhchap(name),
                        false,
                        null),
                Api.HostView.class);
    }

    /** Returns once the node cannot write. It does not take part in this, so it may be dead or cut off. */
    public Wire.Empty unpublish(Wire.Revoke request) throws IOException {
        String volume = CsiException.required(request.getVolumeId(), "the volume's id");
        if (!Ids.isVolume(volume)) {
            return Wire.Empty.getDefaultInstance();
        }
        return locks.with(volume, () -> {
            // Without a node, the request is for all that have the volume.
            List<String> hosts = request.getNodeId().isEmpty()
                    ? grantsOf(volume).stream()
                            .filter(grant -> isToNode(volume, grant))
                            .map(grant -> requireNonNull(grant.host()))
                            .toList()
                    : List.of(Ids.hostName(volume, SharedKey.nodeOf(request.getNodeId())));
            for (String host : hosts) {
                storage.deleteIfThere("/hosts/" + host);
            }
            try {
                storage.post("/volumes/" + volume + "/fence", Map.of(), Object.class);
            } catch (ApiException e) {
                if (e.reason() != ApiException.Reason.NOT_FOUND) {
                    throw e;
                }
            }
            return Wire.Empty.getDefaultInstance();
        });
    }
}
