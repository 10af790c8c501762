package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Names, labels, cache modes, listings, groups of hosts, clones of volumes, and undoing a rollback. */
class VolumeManagementTest extends VolumeContract {
    private static final byte[] OLD = Noise.bytes(1, 8192);
    private static final byte[] NEW = Noise.bytes(2, 8192);

    private List<String> names(String command) {
        return cli.json(command, JsonNode.class).findValuesAsText(command.startsWith("export") ? "volume" : "name");
    }

    @Test
    void aHostGoesOnWhileItsVolumeIsRenamed() throws IOException {
        cli.run("snapshot create disk@s");
        cli.run("volume create clone --from disk@s");
        Api.ExportView export = cli.export("disk");
        String wwid = cli.volume("disk").wwid();
        try (Mount host = mount("disk")) {
            cli.run("volume rename disk Root");
            Noise.write(host, 0, NEW);
        }
        assertRefused("volume rename root clone", 4, "already exists");
        server.restart();

        assertThat(read("root", 0, NEW.length)).isEqualTo(NEW);
        assertThat(cli.volume("root").wwid()).isEqualTo(wwid);
        assertThat(cli.export("root").iqn()).isEqualTo(export.iqn());
        assertThat(names("snapshot list")).containsExactly("root@s");
        assertThat(cli.volume("clone").origin()).isEqualTo("root@s");
    }

    @Test
    void theCacheModeChangesOnlyWhileNoHostIsAttached() throws IOException {
        try (Mount host = mount("disk")) {
            Noise.write(host, 0, OLD);
            assertRefused("volume set disk --durable --label a=b", 4, "is attached by");
            cli.run("volume set disk --write-back --label c=d");
        }
        await().until(() -> cli.attempt("volume set disk --durable").status() == 0);
        server.restart();

        long id = server.storage().catalog().state().volume("disk").id();
        assertThat(server.storage().volumes().find(id).orElseThrow().spec().writeBack())
                .isFalse();
        assertThat(cli.volume("disk").labels()).isEqualTo(Map.of("c", "d"));
        assertThat(read("disk", 0, OLD.length)).isEqualTo(OLD);
        assertThat(names("snapshot list")).isEmpty();
    }

    @Test
    void aCloneOfAVolumeSharesItsBlocksAndLeavesNoSnapshot() throws IOException {
        try (Mount host = mount("disk")) {
            Noise.write(host, 0, OLD);
            cli.run("volume create clone --from disk");
            assertThat(space().used()).isEqualTo(OLD.length);
            Noise.write(host, 0, NEW);
        }
        cli.run("volume create clone --from disk");

        assertThat(read("clone", 0, OLD.length)).isEqualTo(OLD);
        assertThat(names("snapshot list")).isEmpty();
    }

    @Test
    void aRollbackCanBeUndone() throws IOException {
        write("disk", 0, OLD);
        cli.run("snapshot create disk@old");
        write("disk", 0, NEW);
        cli.run("volume resize disk --size 128M");
        await().until(() -> server.connections() == 0);
        assertRefused("snapshot rollback disk@old --save-as old", 4, "already exists");

        cli.run("snapshot rollback disk@old --save-as undo");
        assertThat(read("disk", 0, OLD.length)).isEqualTo(OLD);
        await().until(() -> server.connections() == 0);
        cli.run("snapshot rollback disk@undo");

        assertThat(read("disk", 0, NEW.length)).isEqualTo(NEW);
        assertThat(cli.volume("disk").size()).isEqualTo(128 * MIB);
    }

    @Test
    void listingsAreFilteredAndPagedByName() {
        for (String name : List.of("vm3", "vm1", "vm2")) {
            cli.serve(name, "--size 1M --label kind=vm --label id=" + name);
            cli.run("snapshot create " + name + "@s");
            cli.run("host create " + name + " --iqn iqn.test:" + name);
        }
        cli.run("volume set vm2 --unlabel kind");

        assertThat(names("volume list --label kind=vm")).containsExactly("vm1", "vm3");
        assertThat(names("volume list --label kind=vm --label id=vm3")).containsExactly("vm3");
        assertThat(names("volume list --prefix VM --limit 2")).containsExactly("vm1", "vm2");
        assertThat(names("volume list --after vm15 --limit 1")).containsExactly("vm2");
        assertThat(names("snapshot list --label kind=vm")).containsExactly("vm3@s", "vm1@s");
        assertThat(names("snapshot list --after vm1@s")).containsExactly("vm2@s", "vm3@s");
        assertThat(names("host list --after vm2")).containsExactly("vm3");
        assertThat(names("export list --limit 2")).containsExactly("disk", "vm1");
        assertRefused("volume list --label gold", 2, "is not a label");
    }

    @Test
    void aGrantToAGroupFollowsItsMembers() throws IOException {
        cli.run("export delete disk");
        assertRefused("export create disk --host-group web", 3, "no host is in the group");
        cli.run("host create a --iqn iqn.test:a --group web --group audit");
        cli.run("host create b --iqn iqn.test:b --group audit");
        String uri = cli.json("export create disk --host-group Web", Api.ExportView.class)
                .uris()
                .get("iscsi");
        MountOptions a = MountOptions.defaults().withInitiatorName("iqn.test:a").withDeadline(Duration.ofSeconds(2));
        MountOptions b = a.withInitiatorName("iqn.test:b");
        assertThatThrownBy(() -> Mount.open(uri, b)).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> Mount.open(uri)).isInstanceOf(IOException.class);

        cli.run("export create disk --host-group audit --read-only");
        try (Mount writer = Mount.open(uri, a);
                Mount reader = Mount.open(uri, b)) {
            assertThat(reader.isReadOnly()).isTrue();
            Noise.write(writer, 0, OLD);
            assertThat(cli.json("host show b", Api.HostView.class).volumes()).containsExactly("disk");

            cli.run("host update a --group audit");
            assertThatThrownBy(() -> Noise.write(writer, 0, NEW)).hasCauseInstanceOf(IOException.class);
            assertThat(Noise.read(reader, 0, OLD.length)).isEqualTo(OLD);
        }
        cli.run("export delete disk --host-group audit");
        assertThat(cli.export("disk").hosts()).containsExactly(new Api.Grant("@web", false));
    }
}
