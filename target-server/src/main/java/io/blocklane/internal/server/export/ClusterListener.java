package io.blocklane.internal.server.export;

import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.reservation.ReplicatedReservations;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Passes a cluster's events on to the hosts of every protocol: changes of leader, and other nodes' reservation
 * messages. It also tells the cluster which hosts are logged in.
 */
public record ClusterListener(Exports exports) implements Replication.Listener {
    @Override
    public CompletableFuture<?> takeOver(int group) {
        return Futures.all(frontendsOf(group).map(VolumeFrontend::takeOver));
    }

    @Override
    public void leaderChanged(int group) {
        frontendsOf(group).forEach(VolumeFrontend::leaderChanged);
    }

    @Override
    public CompletableFuture<?> takeOverArrivals(Set<Long> ids) {
        return Futures.all(frontendsOf(ids).map(VolumeFrontend::takeOver));
    }

    @Override
    public Set<String> hostsOf(Set<Long> ids) {
        return frontendsOf(ids)
                .flatMap(VolumeFrontend::loggedIn)
                .map(Initiator::machine)
                .collect(Collectors.toSet());
    }

    private Stream<VolumeFrontend> frontendsOf(Set<Long> ids) {
        return exports.volumes().stream()
                .filter(volume -> ids.contains(volume.volume().spec().id()))
                .flatMap(ExportedVolume::frontends);
    }

    private Stream<VolumeFrontend> frontendsOf(int group) {
        return exports.volumes().stream()
                .filter(volume -> volume.group() == group)
                .flatMap(ExportedVolume::frontends);
    }

    @Override
    public String answer(long volume, String question) throws IOException {
        return ReplicatedReservations.answer(find(volume), question);
    }

    @Override
    public void hear(long volume, String news) throws IOException {
        ReplicatedReservations.hear(find(volume), news);
    }

    private ExportedVolume find(long volume) throws NoLeaderException {
        return exports.volume(volume).orElseThrow(() -> new NoLeaderException("this node does not know the volume"));
    }

    @Override
    public Map<Integer, Integer> hostCounts() {
        Map<Integer, Set<InetAddress>> hosts = new HashMap<>();
        for (ExportedVolume volume : exports.volumes()) {
            volume.frontends()
                    .flatMap(VolumeFrontend::loggedIn)
                    .forEach(initiator -> hosts.computeIfAbsent(volume.group(), group -> new HashSet<>())
                            .add(initiator.address()));
        }
        return hosts.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, group -> group.getValue().size()));
    }

    @Override
    public Optional<String> userOf(long volume) {
        return exports.userOf(volume);
    }
}
