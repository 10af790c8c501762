package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.verbs.Tools;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code bench}: that it does what its options say. */
class BenchTest extends TargetContract {
    private Path directory;

    @Override
    protected String scheme() {
        return "iscsi";
    }

    @BeforeEach
    void emptyTheVolume(@TempDir Path scratch) throws IOException {
        directory = scratch;
        try (Mount mount = Mount.open(uri)) {
            mount.discard(0, mount.size());
        }
    }

    private Shell.Result attempt(String line) {
        return Cli.execute(("bench " + line).split(" +", -1));
    }

    private JsonNode jobs(String line) throws IOException {
        Path output = directory.resolve("out.json");
        Shell.Result result = attempt(line + " --output-format=json --output=" + output);
        assertThat(result.status()).as(result.output()).isZero();
        return Api.JSON.readTree(output.toFile()).get("jobs");
    }

    private Path jobFile(String text) throws IOException {
        return Files.writeString(directory.resolve("a.fio"), text.replace("URI", uri));
    }

    @Test
    void theJobsOfAFileRunAndAreReportedByGroup() throws IOException {
        String text =
                "[global]\nfilename=URI\nioengine=libaio\nsize=1m\n\n[fill]\nrw=write\nbs=64k\nfsync=4\n[look]\nstonewall\nrw=randread\nnumjobs=3\ngroup_reporting\n";
        JsonNode jobs = jobs(jobFile(text).toString());

        assertThat(jobs)
                .extracting(job -> job.get("jobname").asText() + " " + job.get("groupid") + " "
                        + job.at("/write/total_ios") + " " + job.at("/sync/total_ios") + " " + job.at("/read/io_bytes"))
                .containsExactly("fill 0 16 3 0", "look 1 0 0 " + (3 << 20));
        assertThat(jobs.at("/1/read/clat_ns/percentile/99.000000").asLong()).isPositive();
    }

    @Test
    void aJobFileTakesVariablesAndTheCommandLineGoesOverIt() throws IOException {
        assertThat(Shell.run(
                        "DISK=$1 bin/blocklane bench $2 --size 64k",
                        uri,
                        jobFile("[a]\nfilename=${DISK}\nsize=1g\ndirect=1\n")))
                .contains(
                        "note: direct has no meaning here",
                        "64 KiB in all",
                        "100% of the reads of job 'a' found unwritten blocks");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "[a]~bs=4q | a.fio:2: bs: '4q' is not a whole number",
                "[a]~bs=1000 | multiples of the volume's block size",
                "[a]~offset=60m~size=8m | go past the volume's 64 MiB",
                "[a]~bs=64m~iodepth=4096 | bs times iodepth",
                "[a]~rw=write~verify=md5~[b]~rw=write | cannot verify a range that job 'b' writes",
            })
    void aMistakeGetsOneLine(String lines, String message) throws IOException {
        Shell.Result result = attempt(uri + " " + jobFile(lines.replace('~', '\n')));

        assertThat(result.output()).hasLineCount(1).contains(message);
        assertThat(result.status()).isEqualTo(2);
    }

    @Test
    void aRandomJobCoversItsRangeOnceWithDataThatDoesNotCompress() throws IOException {
        jobs(uri + " --rw=randwrite --offset=25% --size=3m --iodepth=8");

        assertThat(server.cli.volume("disk").live()).isEqualTo(3 << 20);
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (Mount mount = Mount.open(uri);
                OutputStream packer = new GZIPOutputStream(packed)) {
            packer.write(Noise.read(mount, 16 << 20, 3 << 20));
        }
        assertThat(packed.size()).isGreaterThan(3 << 20);
    }

    @ParameterizedTest
    @CsvSource({
        "random --norandommap, 600, 700",
        "zipf:1.2, 150, 260",
        "pareto:0.1, 130, 180",
        "normal:5, 190, 260",
        "zoned:100/10:0/90, 100, 104"
    })
    void aDistributionTouchesAsManyBlocksAsItsShapeSays(String distribution, int least, int most) throws IOException {
        jobs(uri + " --rw=randwrite --size=4m --iodepth=32 --random_distribution=" + distribution);

        assertThat(server.cli.volume("disk").live() / 4096).isBetween((long) least, (long) most);
    }

    @Test
    void theMixAndTheSizesFollowTheirPercentagesAndRepeat() throws IOException {
        String line = uri + " --rw=randrw --rwmixread=80 --bssplit=4k/75:16k/ --size=16m --iodepth=16";
        JsonNode job = jobs(line).get(0);
        double reads = job.at("/read/total_ios").asDouble();

        assertThat(reads / (reads + job.at("/write/total_ios").asLong())).isBetween(0.76, 0.84);
        assertThat(job.at("/read/io_bytes").asLong() / reads).isBetween(6500.0, 7800.0);
        assertThat(jobs(line).at("/0/read/io_bytes")).isEqualTo(job.at("/read/io_bytes"));
    }

    @Test
    void verifyCatchesABlockThatWasChangedBehindItsBack() throws IOException {
        assertThat(jobs(uri + " --rw=randrw --bssplit=512/:12k/ --size=2m --iodepth=16 --numjobs=2 --verify=crc32c")
                        .at("/1/verified_bytes")
                        .asLong())
                .isPositive();
        jobs(uri + " --rw=write --size=1m --iodepth=16 --verify=crc32c");
        String check = uri + " --rw=read --size=1m --verify=crc32c";
        assertThat(jobs(check).at("/0/verified_bytes").asLong()).isEqualTo(1 << 20);

        try (Mount mount = Mount.open(uri)) {
            byte[] sector = Noise.read(mount, 8192, 512);
            Noise.write(mount, 8704, sector);
            assertThat(attempt(check).output())
                    .contains("verify failed at offset 8704: the sector belongs at offset 8192");
            sector[300] ^= 1;
            Noise.write(mount, 8192, sector);
        }
        assertThat(attempt(check))
                .matches(result -> result.status() == 1 && result.output().contains("verify failed at offset 8192"));
    }

    @Test
    void verifyCatchesAStaleBlock() throws IOException {
        String job = uri + " --rw=write --size=16k --verify=crc32c";
        jobs(job);
        try (Mount mount = Mount.open(uri)) {
            byte[] old = Noise.read(mount, 0, 4096);
            CompletableFuture<Shell.Result> again =
                    CompletableFuture.supplyAsync(() -> attempt(job + " --rate_iops=1"));
            await().until(() -> !Arrays.equals(Noise.read(mount, 0, 4096), old));
            Noise.write(mount, 0, old);

            assertThat(again.join().output()).contains("offset 0: the sector is from another write");
        }
    }

    /** The cap stretches 20 requests over 2 s, which are all due within the first millisecond. */
    @Test
    void withARateLimitLatencyCountsFromWhenARequestWasDue() throws IOException {
        String slow = server.cli.serve("slow", "--size 80k").uris().get("iscsi");
        server.cli.run("volume limit slow --iops 10");

        assertThat(jobs(slow + " --rate_iops=20000")
                        .at("/0/read/clat_ns/percentile/90.000000")
                        .asLong())
                .isGreaterThan(TimeUnit.SECONDS.toNanos(1));
    }

    @Test
    void aRateThatCannotBeMetStillGivesFiguresAfterARamp() throws IOException {
        String slow = server.cli.serve("capped", "--size 1M").uris().get("iscsi");
        server.cli.run("volume limit capped --iops 100");
        assertThat(attempt(slow + " --rate_iops=5000 --ramp_time=1 --runtime=1 --time_based")
                        .output())
                .contains("read: ", "fell behind its rate_iops");
    }

    @Test
    void aFlagWithoutItsValueDoesNotSwallowTheNext() throws IOException {
        assertThat(jobs("--direct " + uri + " --direct --io_size 8k")
                        .at("/0/read/io_bytes")
                        .asLong())
                .isEqualTo(8192);
    }

    @Test
    void aFileSystemIsNotWrittenOverUnlessForced() throws IOException {
        Tools.requirePrograms("mkfs.ext4");
        Shell.run("mkfs.ext4 -q $1 2M", directory.resolve("image"));
        try (Mount mount = Mount.open(uri)) {
            Noise.write(mount, 0, Files.readAllBytes(directory.resolve("image")));
        }

        assertThat(attempt(uri + " --rw=randtrim --offset=8m").output())
                .hasLineCount(1)
                .contains("holds an ext file system", "--force");
        jobs(uri + " --rw=read --size=4k");
        jobs(uri + " --rw=write --size=4k --force");
    }

    @Test
    void theHtmlReportStandsAloneAndKeepsNamesAsText() throws IOException {
        Path page = directory.resolve("report.html");
        jobs(uri + " --name=</script><b>x --size=64k --html=" + page);

        assertThat(Files.readString(page))
                .contains("var uPlot", "\"samples\":[{", "\\u003c/script>\\u003cb>x")
                .doesNotContain("<b>x", "src=\"", "href=\"");
    }

    @Test
    void worksAgainstTgt() throws IOException {
        try (Tgt tgt = Tgt.withChap(directory)) {
            assertThat(jobs(tgt.uri + " --rw=write --size=1m --verify=md5 "
                                    + server.cli.chapFile("user=host\nsecret=initiator-secret"))
                            .at("/0/verified_bytes")
                            .asLong())
                    .isEqualTo(1 << 20);
        }
    }
}
