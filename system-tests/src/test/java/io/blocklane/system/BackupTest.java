package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.AdminCredentials;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Backups, raw images and the catalog, into and out of servers. */
class BackupTest extends VolumeContract {
    private Path backUp(String name, String options) {
        Path file = directory.resolve(name);
        cli.run("backup create disk@" + name + " " + file + options);
        return file;
    }

    /** Snapshots a, b and c, and a backup of each that builds on the one before. */
    private List<Path> threeBackups() throws IOException {
        write("disk", 0, Noise.bytes(1, 8 * MIB));
        cli.run("snapshot create disk@a");
        write("disk", 512, Noise.bytes(2, 512));
        write("disk", 4 * MIB, new byte[MIB]);
        cli.run("snapshot create disk@b");
        cli.run("volume resize disk --size 65M");
        write("disk", 64 * MIB, Noise.bytes(3, 4096));
        cli.run("snapshot create disk@c");
        return List.of(backUp("a", ""), backUp("b", " --since a"), backUp("c", " --since disk@b"));
    }

    @Test
    void aRebuiltServerOffersTheSameHostsTheSameDisks(@TempDir Path elsewhere) throws IOException {
        List<Path> files = threeBackups();
        assertThat(files.subList(1, 3)).allMatch(file -> file.toFile().length() < 8192);
        assertThat(Cli.execute("backup", "verify", files.get(2).toString()).output())
                .containsPattern("Builds on +b, of");
        cli.run("host create web --iqn iqn.2026-12.test:web " + cli.chapFile("user=web\nsecret=twelve-letters"));
        cli.run("export create disk --host web");
        Path catalog = directory.resolve("catalog.json");
        cli.run("catalog backup " + catalog);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(catalog)))
                .isEqualTo("rw-------");

        try (TestServer rebuilt = new TestServer(elsewhere)) {
            assertThat(rebuilt.cli.run("catalog restore " + catalog)).contains("not here yet: disk");
            assertThat(rebuilt.cli.json("export list", Api.ExportView[].class)).isEmpty();
            rebuilt.cli.run("backup restore disk " + files.get(0));
            rebuilt.cli.run("backup restore disk " + files.get(0) + " " + files.get(1) + " " + files.get(2));
            rebuilt.cli.run("catalog restore " + catalog);

            assertThat(rebuilt.cli.volume("disk")).isEqualTo(cli.volume("disk"));
            assertThat(rebuilt.cli.export("disk").iqn())
                    .isEqualTo(cli.export("disk").iqn());
            try (Mount mount = Mount.open(
                    rebuilt.cli.export("disk").uris().get("iscsi"),
                    MountOptions.defaults()
                            .withInitiatorName("iqn.2026-12.test:web")
                            .withChap("web", "twelve-letters"))) {
                assertThat(Noise.read(mount, 0, 65 * MIB)).isEqualTo(read("disk", 0, 65 * MIB));
            }
        }
    }

    @Test
    void aSpoiltOrMisplacedBackupLeavesTheVolumeAlone() throws Exception {
        List<Path> files = threeBackups();
        cli.run("backup restore copy " + files.get(0));
        Api.VolumeView before = cli.volume("copy");
        long used = space().used();
        byte[] whole = Files.readAllBytes(files.get(1));
        byte[] flipped = whole.clone();
        flipped[2000] ^= 1;
        byte[] withoutItsHoles = ByteBuffer.allocate(whole.length - 21)
                .put(whole, 0, whole.length - 42)
                .put(whole, whole.length - 21, 21)
                .array();
        for (Map.Entry<byte[], String> spoilt : List.of(
                Map.entry(flipped, "is damaged"),
                Map.entry(withoutItsHoles, "is damaged"),
                Map.entry(Arrays.copyOf(whole, whole.length - 21), "is cut off"),
                Map.entry(Arrays.copyOf(whole, whole.length + 1), "follows the backup's end"),
                Map.entry(new byte[0], "not a Blocklane backup"))) {
            assertRefused(
                    "backup restore copy " + Files.write(directory.resolve("spoilt"), spoilt.getKey()),
                    1,
                    spoilt.getValue());
            HttpResponse<byte[]> answer = call("PUT", "/volumes/copy/backup", spoilt.getKey());
            assertThat(answer.statusCode()).isEqualTo(400);
            assertThat(answer.body()).asString().contains(spoilt.getValue());
        }
        assertRefused("backup restore copy " + files.get(2), 4, "out of order: it builds on snapshot 'b'");
        assertRefused("backup restore copy " + files.get(0), 4, "is here already");
        assertThat(cli.volume("copy")).isEqualTo(before);
        await().until(() -> space().used() == used);

        write("copy", 0, Noise.bytes(9, 512));
        await().untilAsserted(
                        () -> assertRefused("backup restore copy " + files.get(1), 4, "has changed since 'copy@a'"));
        cli.run("backup restore copy --force " + files.get(1));
        assertThat(read("copy", 0, 8 * MIB)).isEqualTo(read("disk@b", 0, 8 * MIB));
    }

    @Test
    void anImageStaysSparseBothWays() throws IOException {
        Path image = directory.resolve("in.raw");
        try (FileChannel file = FileChannel.open(image, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            file.write(ByteBuffer.wrap(Noise.bytes(1, 3 * MIB)), 4096);
            file.write(ByteBuffer.allocate(2 * MIB), 100 * MIB);
            file.write(ByteBuffer.wrap(Noise.bytes(2, 512)), 200L * MIB);
        }
        assertThat(cli.json("image import moved " + image, Api.VolumeView.class).live())
                .isEqualTo(3 * MIB + 4096);
        Path out = directory.resolve("out.raw");
        cli.run("image export moved " + out);
        assertThat(Files.mismatch(image, out)).isEqualTo(-1);
        assertThat(Long.parseLong(Shell.run("du -m $1 | cut -f1", out))).isLessThan(5);

        assertRefused("image export moved " + out, 4, "exists");
        assertRefused("image import moved " + image, 4, "holds data");
        Shell.run(
                "export BLOCKLANE_DATA_DIR=$1; bin/blocklane backup create moved - | bin/blocklane backup restore piped -; bin/blocklane image export piped - | cmp - $2",
                cli.dataDirectory(),
                image);
    }

    @Test
    void theApiTakesAndGivesRawImages() throws Exception {
        byte[] image = Arrays.copyOf(Noise.bytes(1, 2 * MIB + 100), 5 * MIB);
        assertThat(call("PUT", "/volumes/raw/image?block_size=4096", image).statusCode())
                .isEqualTo(200);
        assertThat(call("GET", "/volumes/raw/image", new byte[0]).body()).isEqualTo(image);
        assertThat(call("PUT", "/volumes/raw/image?force=true&dry_run=true", new byte[4096])
                        .body())
                .asString()
                .contains("unknown parameter 'dry_run'");
        assertThat(call("GET", "/volumes/nothing/image", new byte[0]).statusCode())
                .isEqualTo(404);
    }

    @Test
    void aRestoreThatRunsOutOfSpaceSaysSo() throws IOException {
        Path full = threeBackups().get(0);
        cli.run("space --limit 10M");
        assertRefused("backup restore copy " + full, 1, "out of space");
        assertRefused("volume show copy", 3, "no volume");
    }

    private HttpResponse<byte[]> call(String method, String path, byte[] body) throws Exception {
        AdminCredentials access = AdminCredentials.read(cli.dataDirectory());
        return HttpClient.newHttpClient()
                .send(
                        HttpRequest.newBuilder(URI.create(access.url() + "/v1" + path))
                                .header("Authorization", "Bearer " + access.token())
                                .method(method, HttpRequest.BodyPublishers.ofByteArray(body))
                                .build(),
                        HttpResponse.BodyHandlers.ofByteArray());
    }
}
