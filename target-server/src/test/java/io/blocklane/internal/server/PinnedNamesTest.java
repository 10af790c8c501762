package io.blocklane.internal.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.JsonNames.Name;
import io.blocklane.internal.server.catalog.CatalogBackup;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Renaming a class, a field or a constant must not change what is stored or sent. */
class PinnedNamesTest {
    /** Nodes pass over the fields that they do not know in these, and in nothing else. */
    private static final String MESSAGES = "message";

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

    /** Those of release 0.1.0. The file never changes. */
    private static List<String> released() throws IOException {
        try (InputStream in = requireNonNull(PinnedNamesTest.class.getResourceAsStream("released-names.txt"))) {
            return new String(in.readAllBytes(), UTF_8).lines().toList();
        }
    }

    @Test
    void everyNameIsPinned() throws ClassNotFoundException {
        assertThat(names().stream().filter(name -> !name.pinned()).map(Name::path))
                .as("names without @JsonProperty or @JsonTypeName")
                .isEmpty();
    }

    @Test
    void everyReleasedNameIsKept() throws ClassNotFoundException, IOException {
        assertThat(names().stream().map(Name::path)).containsAll(released());
    }

    @Test
    void aFieldAddedToAReleasedRecordIsLeftOutWhileItIsUnset() throws ClassNotFoundException, IOException {
        List<String> released = released();
        assertThat(names().stream()
                        .filter(Name::alwaysWritten)
                        .map(Name::path)
                        .filter(path -> !path.startsWith(MESSAGES) && !released.contains(path))
                        .filter(path -> {
                            String owner = path.substring(0, path.lastIndexOf('.') + 1);
                            return released.stream().anyMatch(old -> old.startsWith(owner));
                        }))
                .as("new fields without @JsonInclude, on which a released node would throw")
                .isEmpty();
    }

    @Test
    void theApiKeepsItsOwnFormOfTheSharedTypes() throws IOException {
        String backup = """
                {"format":1,"id":"0123abcd","space":{"bytes":0,"warn_percent":80},\
                "volumes":[{"name":"v","wwid":"6","block_size":512,"limits":{"iops":0,"bandwidth":0}}],\
                "hosts":[{"name":"h","iqns":[],"srp_port_ids":[],"networks":[],\
                "chap":{"user":"u","secret":"twelve letters","mutual_user":null,"mutual_secret":null}}],\
                "exports":[{"volume":"v","target":"t","lun":0,"grants":[{"host":"h","read_only":true}]}]}""";
        assertThat(Api.JSON.writeValueAsString(Api.JSON.readValue(backup, CatalogBackup.class)))
                .isEqualTo(backup);
        assertThat(Api.JSON.readValue("{}", Api.VolumeView.class).labels()).isEmpty();
        assertThat(Api.JSON.writeValueAsString(ClusterView.NodeState.DRAINING)).isEqualTo("\"draining\"");
        assertThat(Api.JSON.readValue("\"draining\"", ClusterView.NodeState.class))
                .isEqualTo(ClusterView.NodeState.DRAINING);
    }
}
