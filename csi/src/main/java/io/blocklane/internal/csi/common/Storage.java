package io.blocklane.internal.csi.common;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.api.Attachment;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** The REST API of the server, or of whichever node of the cluster answers. Every request of the driver is safe to repeat. */
public final class Storage {
    /** Is asked for each request, because a local server may come back on another port. */
    public interface Locator {
        List<AdminClient> clients() throws IOException;
    }

    private interface Request<T> {
        T send(AdminClient client) throws IOException;
    }

    private final Locator locator;
    private volatile int preferred;

    public Storage(Locator locator) {
        this.locator = locator;
    }

    private <T> T send(Request<T> request) throws IOException {
        List<AdminClient> clients = locator.clients();
        int first = preferred;
        for (int attempt = 0; ; attempt++) {
            int index = (first + attempt) % clients.size();
            try {
                T answer = request.send(clients.get(index));
                preferred = index;
                return answer;
            } catch (ApiException e) {
                // A node that has lost its quorum answers with a failure, while the others may work.
                boolean anotherMayDo =
                        e.reason() == ApiException.Reason.UNREACHABLE || e.reason() == ApiException.Reason.FAILED;
                if (!anotherMayDo || attempt == clients.size() - 1) {
                    throw e;
                }
            }
        }
    }

    public <T> T get(String path, Class<T> type) throws IOException {
        return send(client -> client.get(path, type));
    }

    public <T> Optional<T> find(String path, Class<T> type) throws IOException {
        return send(client -> client.find(path, type));
    }

    public <T> T post(String path, Object body, Class<T> type) throws IOException {
        return send(client -> client.post(path, body, type));
    }

    public <T> T put(String path, Object body, Class<T> type) throws IOException {
        return send(client -> client.put(path, body, type));
    }

    public void deleteIfThere(String path) throws IOException {
        try {
            send(client -> {
                client.delete(path);
                return true;
            });
        } catch (ApiException e) {
            if (e.reason() != ApiException.Reason.NOT_FOUND) {
                throw e;
            }
        }
    }

    /** A deleted volume that only holds its snapshots does not count. */
    public Optional<Api.VolumeView> findVolume(String id) throws IOException {
        return Ids.isVolume(id)
                ? find("/volumes/" + id, Api.VolumeView.class).filter(volume -> !volume.deleted())
                : Optional.empty();
    }

    public Api.VolumeView volume(String id) throws IOException {
        return findVolume(Ids.existingVolume(id)).orElseThrow(() -> Ids.noVolume(id));
    }

    /** The name under which the node may log in for the volume at present. */
    public Optional<InitiatorName> initiatorOf(String volume, String node) throws IOException {
        return find("/hosts/" + Ids.hostName(volume, node), Api.HostView.class).stream()
                .flatMap(host -> host.iqns().stream())
                .flatMap(iqn -> InitiatorName.parse(iqn).stream())
                .findFirst();
    }

    public Attachment attachment(String volume, String node, String lane) throws IOException {
        return get(
                "/exports/" + volume + "/attachment?host=" + Ids.hostName(volume, node) + "&lane=" + lane,
                Attachment.class);
    }
}
