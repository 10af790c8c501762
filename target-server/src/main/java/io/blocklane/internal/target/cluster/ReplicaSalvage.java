package io.blocklane.internal.target.cluster;

import io.blocklane.internal.target.store.Store;
import io.blocklane.internal.target.store.StoreSalvage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.ratis.server.protocol.TermIndex;

/** Lets a stopped node go on with a damaged replica, for a group that has no better copy to repair it from. */
public final class ReplicaSalvage {
    private ReplicaSalvage() {}

    /** The groups that the node has a store for. */
    public static List<Integer> groupsOf(NodeOptions options) throws IOException {
        try (Stream<Path> directories = Files.list(options.groupsDirectory())) {
            return directories
                    .filter(Store::exists)
                    .map(directory -> directory.getFileName().toString())
                    .filter(name -> name.matches("\\d{1,9}"))
                    .map(Integer::valueOf)
                    .sorted()
                    .toList();
        }
    }

    /** Returns what the replica has lost, or nothing if it is whole. It mends what a start would mend. */
    public static Optional<String> findLoss(NodeOptions options, int group) throws IOException {
        Optional<String> ofStore = StoreSalvage.findLoss(options.directoryOf(group), options.store());
        if (ofStore.isPresent()) {
            return ofStore;
        }
        try (Replica replica = open(options, group)) {
            TermIndex logEnd = recoverLog(replica, options);
            if (replica.isIncomplete()) {
                return Optional.of("it has discarded volumes that were damaged, and has not been sent new copies");
            }
            TermIndex promised = replica.raftState().logEnd();
            return logEnd.compareTo(promised) < 0
                    ? Optional.of("its log ends with entry " + logEnd.getIndex() + ", but it had entry "
                            + promised.getIndex())
                    : Optional.empty();
        }
    }

    public static void acceptLoss(NodeOptions options, int group) throws IOException {
        Path directory = options.directoryOf(group);
        if (StoreSalvage.findLoss(directory, options.store()).isPresent()) {
            StoreSalvage.acceptLoss(directory, options.store());
            try (Store store = Store.open(directory, options.store())) {
                Replica.supplyLostLines(store);
            }
        }
        try (Replica replica = open(options, group)) {
            recoverLog(replica, options);
            replica.acceptLoss();
        }
    }

    private static Replica open(NodeOptions options, int group) throws IOException {
        return Replica.open(options, group, edits -> {}, replica -> {});
    }

    private static TermIndex recoverLog(Replica replica, NodeOptions options) throws IOException {
        Position durable = replica.durable();
        return RaftState.later(
                replica.logFiles().recover(durable, replica.raftState(), options.name()),
                TermIndex.valueOf(durable.term(), durable.index()));
    }
}
