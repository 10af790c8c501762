package io.blocklane.internal.server;

import io.blocklane.internal.server.JsonNames.Name;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The JSON names of all that is stored or sent. {@code scripts/lib/format-sample} records them for a release. */
final class StoredNames {
    /** Nodes pass over the fields that they do not know in these, and in nothing else. */
    static final String MESSAGES = "message";

    /** Every type that is stored, or sent between nodes, by the label that it has in {@code released-names.txt}. */
    private static final Map<String, String> ROOTS = Map.ofEntries(
            Map.entry("header", "catalog.Header"),
            Map.entry("volume", "catalog.VolumeEntry"),
            Map.entry("export", "catalog.Export"),
            Map.entry("host", "catalog.Host"),
            Map.entry("token", "catalog.Token"),
            Map.entry("schedule", "catalog.Schedule"),
            Map.entry("scrub", "catalog.ScrubRecord"),
            Map.entry("repository", "backup.repository.Repository$Label"),
            Map.entry("backup-index", "backup.repository.BackupIndex"),
            Map.entry("catalog-backup", "catalog.CatalogBackup"),
            Map.entry("backup", "backup.BackupHeader"),
            Map.entry("drive", "pool.records.DriveEntry"),
            Map.entry("drive-identity", "pool.records.DriveIdentity"),
            Map.entry("drive-label", "pool.drive.DriveLabel"),
            Map.entry("volume-set", "pool.records.VolumeSet"),
            Map.entry("sync-point", "pool.records.SyncPoint"),
            Map.entry("quorum", "pool.records.Quorum"),
            Map.entry("witness", "pool.records.Witness"),
            Map.entry("node-drives", "cluster.node.NodeDrives$Listing"),
            Map.entry("version", "cluster.membership.CatalogCopy$Version"),
            Map.entry("step", "cluster.replica.ControlEntry"),
            Map.entry("pending", "cluster.replica.Replica$PendingControlEntry"),
            Map.entry("position", "cluster.raft.Position"),
            Map.entry("line", "cluster.replica.VolumeAncestry"),
            Map.entry("arrival", "cluster.move.Arrival"),
            Map.entry("vote", "cluster.raft.RaftState$Vote"),
            Map.entry("log-end", "cluster.raft.RaftState$LogEnd"),
            Map.entry(MESSAGES, "cluster.rpc.Request"),
            Map.entry("reservations", "export.reservation.Reservations"),
            Map.entry("question", "export.reservation.ReplicatedReservations$Query"),
            Map.entry("answer", "export.reservation.ReplicatedReservations$Answer"),
            Map.entry("news", "export.reservation.ReplicatedReservations$Notification"));

    static List<Name> names() throws ClassNotFoundException {
        List<Name> names = new ArrayList<>();
        for (Map.Entry<String, String> root : ROOTS.entrySet()) {
            names.addAll(JsonNames.of(root.getKey(), Class.forName("io.blocklane.internal.server." + root.getValue())));
        }
        return names;
    }

    private StoredNames() {}

    public static void main(String[] arguments) throws ClassNotFoundException {
        names().forEach(name -> System.out.println(name.path()));
    }
}
