package io.blocklane.system.damage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Background;
import io.blocklane.system.Http;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.Noise;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.disk.FaultyDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A single server as its admin meets it: the real command, damaged files, a slow disk and a small heap. */
@InjectsFaults
class ServerFaultTest {
    private static final int MAX_RACES = 5;
    private static final int MIB = 1 << 20;
    private static final byte[] OLD = Noise.bytes(1, 8192);
    private static final byte[] NEW = Noise.bytes(2, 8192);

    @TempDir
    private Path folder;

    private Path data;
    private ServerProcess server;

    private void start(String... launcher) throws IOException {
        data = folder.resolve("data");
        server = ServerProcess.overTcp(data, launcher);
        server.serve("disk", "--size 64M");
        write(OLD);
        server.cli.run("snapshot create disk@before");
    }

    @AfterEach
    void kill() {
        server.kill();
    }

    private Mount mount() throws IOException {
        return Mount.open(server.cli.export("disk").uris().get("iscsi"), MountOptions.defaults());
    }

    private void write(byte[] bytes) throws IOException {
        try (Mount mount = mount()) {
            Noise.write(mount, 0, bytes);
        }
    }

    private byte[] read() throws IOException {
        try (Mount mount = mount()) {
            return Noise.read(mount, 0, NEW.length);
        }
    }

    private Shell.Result command(String name) {
        return Shell.attempt("timeout 20 \"$1\"/bin/blocklane $2 --data-dir \"$3\"", Shell.HOME, name, data);
    }

    private Api.ScrubView scrub() {
        server.cli.attempt("scrub start");
        return await().atMost(Duration.ofMinutes(1))
                .until(() -> lastScrub(), scrub -> scrub.state() != Api.ScrubState.RUNNING);
    }

    private Api.ScrubView lastScrub() throws IOException {
        return Api.JSON.readValue(Http.of(data).send("GET /v1/scrub").body(), Api.ScrubView.class);
    }

    @Test
    void aStoppedServerDoesNotDependOnTheMetadatasLog() throws IOException {
        start();
        write(NEW);
        server.close();
        Shell.run("rm \"$1\"/metadata/*.log", data);

        server.start();

        assertThat(server.cli.run("snapshot list")).contains("disk@before");
        assertThat(read()).isEqualTo(NEW);
    }

    @ParameterizedTest
    @CsvSource({"journal, journal/000", "slots/0000, slots/0000", "metadata/*.log, *.log"})
    void aKilledServerThatLostAFileServesOnlyOnceTheLossIsAccepted(String files, String named) throws IOException {
        start();
        write(NEW);
        server.kill();
        Shell.run("rm -r \"$1\"/$2", data, files);

        for (String refused : List.of("serve --admin-port=0 --iscsi-port=0 --srp-port=0", "check")) {
            Shell.Result result = command(refused);
            assertThat(result.output()).contains(named, "accept-loss");
            assertThat(result.status()).isOne();
        }
        assertThat(server.cli.attempt("doctor").output()).contains(named);
        assertThat(server.cli.attempt("accept-loss --dry-run").output())
                .contains(named)
                .doesNotContain("accepted");
        assertThat(server.cli.run("accept-loss")).contains(named, "The loss is accepted");
        assertThat(server.cli.run("accept-loss")).contains("Nothing is lost");

        server.start();
        if (!server.cli.run("volume list").contains("disk")) {
            server.serve("disk", "--size 64M");
        }
        write(NEW);
        assertThat(read()).isEqualTo(NEW);
    }

    @Test
    void aScrubReadsTheDiskAndNotThePageCache() throws IOException {
        assumeFalse(Files.getFileStore(folder).type().equals("tmpfs"), "there is no disk beneath " + folder);
        start();
        int written = 32 * MIB;
        try (Mount mount = mount()) {
            for (int offset = 0; offset < written; offset += MIB) {
                Noise.write(mount, offset, Noise.bytes(offset, MIB));
            }
        }
        long before = bytesReadFromDisk();

        assertThat(scrub().checked()).isGreaterThanOrEqualTo(written);

        assertThat(bytesReadFromDisk() - before).isGreaterThanOrEqualTo(written);
    }

    private long bytesReadFromDisk() {
        return Long.parseLong(Shell.run("sed -n 's/^read_bytes: //p' /proc/$1/io", server.pid()));
    }

    @Test
    void aScrubFindsDamagedMetadataThatIsStillCached() throws IOException {
        start();
        server.close();
        server.start();
        assertThat(read()).isEqualTo(OLD);
        Shell.run(
                "for table in \"$1\"/metadata/*.sst; do printf rot | dd of=\"$table\" bs=1 seek=20 conv=notrunc,fsync; done",
                data);

        assertThat(scrub().error()).contains(".sst");
        assertThat(Http.of(data).send("GET /health").body()).contains("damaged");
    }

    @Test
    void aWriteOfAHostThatLogsInDuringARollbackIsKept() throws IOException {
        FaultyDisk disk = new FaultyDisk(folder);
        start(disk.launcher());

        // A checkpoint in the background can meet the hung sync first. The host may then log in ahead of the rollback,
        // which is rightly refused, and the race has to be staged again.
        for (int attempt = 1; !logInDuringARollback(disk); attempt++) {
            assertThat(attempt).as("attempts at the race").isLessThan(MAX_RACES);
        }

        assertThat(read()).isEqualTo(NEW);
    }

    /** Returns false if the rollback was refused, because the host had already logged in. */
    private boolean logInDuringARollback(FaultyDisk disk) throws IOException {
        String uri = server.cli.export("disk").uris().get("iscsi");
        await().until(() -> server.cli.attempt("snapshot rollback disk@before").status() == 0);
        AtomicReference<Shell.Result> outcome = new AtomicReference<>();
        CompletableFuture<Void> rollback;
        CompletableFuture<Void> write;
        CompletableFuture<Boolean> written = new CompletableFuture<>();
        try (FaultyDisk.Fault slow = disk.hangSyncs(FaultyDisk.Part.ROCKSDB.pattern)) {
            rollback = Background.start(() -> outcome.set(server.cli.attempt("snapshot rollback disk@before")));
            slow.awaitHit();
            write = Background.start(() -> {
                try (Mount mount = Mount.open(uri, MountOptions.defaults())) {
                    Noise.write(mount, 0, NEW);
                    written.complete(true);
                    // A rollback that began only after the host had left would rightly undo the write.
                    rollback.join();
                }
            });
            // The write has this long to slip in between the check for attached hosts and the rollback.
            written.completeOnTimeout(false, 3, TimeUnit.SECONDS).join();
        }
        rollback.join();
        write.join();
        assertThat(outcome.get())
                .matches(result -> result.status() == 0 || result.output().contains("is attached by"));
        return outcome.get().status() == 0;
    }

    @Test
    void aHugeCatalogDoesNotEndAServerWithASmallHeap() throws IOException {
        start("env", "BLOCKLANE_JAVA_OPTS=-Xmx512m");
        Http http = Http.of(data);
        ObjectNode catalog =
                (ObjectNode) Api.JSON.readTree(http.send("GET /v1/catalog").body());
        catalog.remove("hosts");
        String hosts = "{'name':'h','iqns':['a'],'srp_port_ids':['b'],'networks':[]},".repeat(MIB - 50_000);
        String junk = "{},".repeat(20 * MIB);

        for (String list : List.of(hosts, junk)) {
            assertThat(http.send("PUT /v1/catalog {'hosts':[" + list + "{}],"
                                    + catalog.toString().substring(1))
                            .statusCode())
                    .isIn(400, 413);
        }

        assertThat(read()).isEqualTo(OLD);
    }
}
