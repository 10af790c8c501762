package io.blocklane.system.disk;

import static io.blocklane.system.disk.FaultyDisk.EVERYTHING;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.system.Noise;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.disk.FaultyDisk.Fault;
import io.blocklane.system.disk.FaultyDisk.Part;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Other tests rely on this disk to lose data, so here it has to. */
class FaultyDiskTest {
    private FaultyDisk disk;

    @BeforeEach
    void makeDisk(@TempDir Path folder) throws IOException {
        disk = new FaultyDisk(folder.resolve("disk"));
    }

    /** {@code put FILE PAGE TEXT} overwrites the start of a page. */
    private Shell.Result attempt(String script) {
        String put = "put() { printf $3 | dd of=$1 bs=4096 seek=$2 conv=notrunc status=none; }; ";
        return Shell.attempt(
                "cd $1; \"${@:3}\" bash -ec \"$2\"",
                Stream.concat(Stream.of(disk.root(), put + script), Stream.of(disk.launcher()))
                        .toArray());
    }

    private void run(String script) {
        assertThat(attempt(script)).isEqualTo(new Shell.Result(0, ""));
    }

    /** Each file with its content, less the zeros. */
    private String files() {
        return Shell.run(
                "cd $1; for f in $(find * -type f | sort); do echo $f=$(tr -d '\\0' <$f); done | xargs", disk.root());
    }

    @Test
    void onlySyncedContentSurvives() throws IOException {
        run("put a 0 old; put b 0 old; put c 0 old; sync a b c; put a 0 new; put a 1 more; put b 0 new; sync b; : >c");
        assertThat(files()).isEqualTo("a=newmore b=new c=");
        disk.dropUnsynced();
        assertThat(files()).isEqualTo("a=old b=new c=old");
    }

    @Test
    void namesNeedASyncOfTheirDirectory() throws IOException {
        run("mkdir d e gone; for f in {d,e}/{a,b,c} gone/a; do put $f 0 $f; sync $f; done; sync .");
        run("for d in d e; do mv $d/a $d/b; rm $d/c; put $d/new 0 x; done; sync e; rm -r gone; mkdir fresh");
        disk.dropUnsynced();
        assertThat(files()).isEqualTo("d/a=d/a d/b=d/b d/c=d/c e/b=e/a e/new= gone/a=gone/a");
        assertThat(disk.root().resolve("fresh")).doesNotExist();
    }

    @Test
    void aFailedSyncIsReportedOnceAndItsPagesAreNeverWritten() throws IOException {
        run("put a 0 old; put a 1 old; sync a; put a 0 new; put a 1 new");
        try (Fault failure = disk.failNextSync("a")) {
            assertThat(attempt("sync a").output()).contains("Input/output error");
            run("put a 1 N; sync a");
            assertThat(failure.hits()).isOne();
        }
        assertThat(files()).isEqualTo("a=newNew");
        disk.cutPower(1);
        assertThat(files()).isEqualTo("a=oldNew");
    }

    @Test
    void evictionShowsWhatAFailedSyncDropped() {
        run("put a 0 old; sync a; put a 0 new");
        try (Fault failure = disk.failNextSync("a")) {
            run("! sync a 2>/dev/null; dd if=a iflag=nocache count=0 status=none");
            assertThat(failure.hits()).isOne();
        }
        assertThat(files()).isEqualTo("a=old");
    }

    @Test
    void aLostSyncCoversNothing() throws IOException {
        run("put a 0 old; put b 0 old; sync a b");
        try (Fault lie = disk.loseSyncs("a")) {
            run("put a 0 new; put b 0 new; sync a b");
            assertThat(lie.hits()).isOne();
        }
        disk.dropUnsynced();
        assertThat(files()).isEqualTo("a=old b=new");
    }

    @Test
    void aSyncCoversOnlyWhatCameBeforeIt() throws IOException {
        CompletableFuture<Void> sync;
        try (Fault hang = disk.hangSyncs("a")) {
            sync = CompletableFuture.runAsync(() -> run("put a 0 one; put a 1 one; sync a"));
            hang.awaitHit();
            run("put a 0 two; put a 2 two");
            assertThat(sync).isNotDone();
        }
        sync.join();
        disk.dropUnsynced();
        assertThat(files()).isEqualTo("a=oneone");
    }

    @Test
    void aTornWriteEndsTheProcess() {
        try (Fault tear = disk.tearNextWrite("a", 1)) {
            assertThat(attempt("put a 0 0123456789").status()).isNotZero();
            assertThat(tear.hits()).isOne();
        }
        assertThat("a=012345678").startsWith(files());
        assertThat(files()).startsWith("a=0");
    }

    @Test
    void aFullDiskTakesOnlyOverwrites() {
        run("put a 0 old");
        try (Fault full = disk.fill(EVERYTHING)) {
            run("put a 0 new");
            assertThat(attempt("put a 1 more").output()).contains("No space left");
            assertThat(attempt("mkdir d").output()).contains("No space left");
            assertThat(full.hits()).isGreaterThanOrEqualTo(2);
        }
        assertThat(files()).isEqualTo("a=new");
    }

    @Test
    void aSeedChoosesAmongOldNewAndTorn() throws IOException {
        Set<Long> survivingBytes = new HashSet<>();
        for (int seed = 0; seed < 12; seed++) {
            String first = afterPowerCut(seed);
            assertThat(afterPowerCut(seed)).isEqualTo(first);
            survivingBytes.add(first.chars().filter(letter -> letter == 'n').count());
        }
        assertThat(survivingBytes).contains(0L, 8192L).anyMatch(count -> count % 4096 != 0);
    }

    private String afterPowerCut(long seed) throws IOException {
        Path file = Files.writeString(disk.root().resolve("a"), "o".repeat(8192));
        run("put a 0 " + "n".repeat(8192));
        disk.cutPower(seed);
        return Files.readString(file);
    }

    /** The journal and the slots are written through jnr-ffi, and RocksDB's files by its own library. */
    @Test
    void itLiesBeneathEveryPartOfAServer() throws IOException {
        ByteBuffer written = ByteBuffer.wrap(Noise.bytes(1, 1 << 20));
        List<Fault> watches = Stream.of(Part.ROCKSDB, Part.JOURNAL, Part.SLOTS)
                .map(part -> disk.watchSyncs(part.pattern))
                .toList();
        try (ServerProcess server = ServerProcess.overTcp(disk.root().resolve("data"), disk.launcher())) {
            try (Mount mount = Mount.open(server.serve("disk", "--size=1M"), MountOptions.defaults())) {
                mount.write(0, written.duplicate());
                mount.write(0, written.slice(0, 4096));
            }
            watches.forEach(Fault::awaitHit);
            server.kill();
            disk.dropUnsynced();
            server.start();
            ByteBuffer found = ByteBuffer.allocate(written.capacity());
            try (Mount mount = Mount.open(server.cli.export("disk").uris().get("iscsi"), MountOptions.defaults())) {
                mount.read(0, found);
            }
            assertThat(found.flip()).isEqualTo(written);
        }
    }
}
