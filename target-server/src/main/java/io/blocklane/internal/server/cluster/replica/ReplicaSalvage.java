package io.blocklane.internal.server.cluster.replica;

import io.blocklane.internal.server.cluster.node.NodeDrives;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.raft.LocalRecords;
import io.blocklane.internal.server.cluster.raft.LogFiles;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.raft.RaftState;
import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreDirectory;
import io.blocklane.internal.server.store.StoreSalvage;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Lets a stopped node go on with a damaged replica, for a group that has no better copy to repair it from. */
public final class ReplicaSalvage {
    private ReplicaSalvage() {}

    /** The groups that a node has, or should have, a folder for. */
    public static List<Integer> groupsOf(NodeDrives drives) throws IOException {
        try (Stream<Path> directories =
                Files.list(NodeOptions.groupsIn(drives.all().get(0).directory()))) {
            Stream<Integer> onFirst = directories
                    .map(directory -> directory.getFileName().toString())
                    .filter(name -> name.matches("\\d{1,9}"))
                    .map(Integer::valueOf);
            return Stream.concat(onFirst, drives.placedGroups().stream())
                    .distinct()
                    .sorted()
                    .toList();
        }
    }

    /** Returns what a replica has lost, or nothing if it is whole. It changes no file. */
    public static Optional<String> findLoss(NodeDrives drives, int group) throws IOException {
        Path directory = drives.directoryOf(group);
        if (!StoreDirectory.exists(directory)) {
            return Optional.of("it has no store");
        }
        Optional<String> ofStore = StoreSalvage.findLoss(directory);
        if (ofStore.isPresent()) {
            return ofStore;
        }
        Map<String, String> records = StoreSalvage.readRecords(directory, LocalRecords.PREFIX);
        Position position = Replica.positionIn(records.getOrDefault(Replica.POSITION, ""));
        if (records.containsKey(Replica.INCOMPLETE)
                || (position.voters().isEmpty() && !records.containsKey(Replica.ACCEPTED_LOSS))) {
            return Optional.of("it lacks volumes, and has not been sent a copy of them");
        }
        return new LogFiles(group, directory)
                .findLostEntry(position, RaftState.logEndIn(records.getOrDefault(RaftState.LOG_END, "")))
                .map(lost -> "its log has lost the entries up to " + lost.getIndex());
    }

    public static void acceptLoss(NodeOptions options, int group) throws IOException {
        options.drives().acceptLossOf(group);
        Path directory = options.directoryOf(group);
        if (StoreDirectory.exists(directory) && StoreSalvage.findLoss(directory).isPresent()) {
            // The store must never look intact without the record of its loss, even if this run is interrupted.
            var unused = StoreSalvage.acceptLoss(directory, options.store(), ReplicaSalvage::acceptance);
        }
        try (Replica replica = Replica.open(options, SystemClock.INSTANCE, group, edits -> {}, digested -> {})) {
            replica.logFiles().recover(replica.durable(), replica.raftState(), options.name());
            replica.store().commit(acceptance(replica.store()));
            replica.raftState().forgetLogEnd();
        }
    }

    /** The edits by which a replica takes its store's present content for correct, and remembers that it did. */
    private static List<Records.Edit> acceptance(Store store) throws IOException {
        List<Records.Edit> edits = new ArrayList<>(AncestryRecords.matching(store));
        edits.add(new Records.Remove(Replica.INCOMPLETE));
        edits.add(new Records.Remove(Replica.VERIFIED));
        edits.add(new Records.Put(Replica.ACCEPTED_LOSS, "true"));
        return edits;
    }
}
