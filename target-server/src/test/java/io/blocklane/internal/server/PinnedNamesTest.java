package io.blocklane.internal.server;

import static io.blocklane.internal.server.StoredNames.MESSAGES;
import static io.blocklane.internal.server.StoredNames.names;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.JsonNames.Name;
import io.blocklane.internal.server.catalog.CatalogBackup;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Renaming a class, a field or a constant must not change what is stored or sent. */
class PinnedNamesTest {
    /** Those of all releases. No line ever leaves the file. */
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
