package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.scsi.Sense;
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

/** What SCSI does when a group's leader changes, or another node asks. */
public record Failover(ScsiCore core) implements Replication.Listener {
    @Override
    public CompletableFuture<?> takeOver(int group) {
        return TaskManagement.all(unitsOf(group).map(TaskManagement::takeOver));
    }

    @Override
    public void leaderChanged(int group) {
        unitsOf(group)
                .flatMap(unit -> unit.paths().stream())
                .forEach(path -> path.raise(Sense.ASYMMETRIC_ACCESS_STATE_CHANGED));
    }

    private Stream<LogicalUnit> unitsOf(int group) {
        return core.units().stream().filter(unit -> unit.group() == group);
    }

    @Override
    public String answer(long volume, String question) throws IOException {
        return SharedReservations.answer(unit(volume), question);
    }

    @Override
    public void hear(long volume, String news) throws IOException {
        SharedReservations.hear(unit(volume), news);
    }

    private LogicalUnit unit(long volume) throws NoLeaderException {
        return core.unit(volume).orElseThrow(() -> new NoLeaderException("this node does not know the volume"));
    }

    @Override
    public Map<Integer, Integer> hostCounts() {
        Map<Integer, Set<InetAddress>> hosts = new HashMap<>();
        core.units()
                .forEach(unit -> unit.paths()
                        .forEach(path -> hosts.computeIfAbsent(unit.group(), group -> new HashSet<>())
                                .add(path.nexus().initiator().address())));
        return hosts.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, group -> group.getValue().size()));
    }

    @Override
    public Optional<String> userOf(long volume) {
        return core.userOf(volume);
    }
}
