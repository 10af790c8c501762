package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code bench}: the options and the output that published fio jobs and tools rely on. */
class FioOptionsTest extends VolumeContract {
    private Shell.Result attempt(String options) {
        return Cli.execute(("bench " + cli.export("disk").uris().get("iscsi") + " " + options).split(" +", -1));
    }

    private JsonNode job(String options) throws IOException {
        Path output = directory.resolve("out.json");
        Shell.Result result = attempt(options + " --output-format=json --output=" + output);
        assertThat(result.status()).as(result.output()).isZero();
        return Api.JSON.readTree(output.toFile()).at("/jobs/0");
    }

    /** A line for each request: time, latency, direction, size and offset. */
    private List<long[]> requests(String options) throws IOException {
        job(options + " --log_offset=1 --write_lat_log=" + directory.resolve("run"));
        return Files.readAllLines(directory.resolve("run_lat.1.log")).stream()
                .map(line -> Stream.of(line.split(", ", -1))
                        .mapToLong(Long::parseLong)
                        .toArray())
                .toList();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--filesize=1m | read | 256",
                "--size=1m --loops=3 | read | 768",
                "--size=1m --number_ios=7 | read | 7",
                "--size=1m --readonly | read | 256",
                "--size=1m --rw=write --sync=1 | write | 256",
                "--size=1m --iodepth=16 --iodepth_batch_submit=8 | read | 256",
                "--size=1m --rw=write --bs=4k:16k | write | 64",
                "--size=1m --rw=read --bs=4k:16k | read | 256",
                "--size=1m --rw=randread --random_distribution=zoned:50/5:30/15:20/ | read | 256",
            })
    void anOptionGivesAsManyRequestsAsInFio(String options, String direction, long requests) throws IOException {
        assertThat(job(options).at("/" + direction + "/total_ios").asLong()).isEqualTo(requests);
    }

    @Test
    void sizesComeFromTheRangeAndOffsetsKeepTheAlignment() throws IOException {
        List<long[]> requests = requests("--rw=randread --bsrange=4k-16k --blockalign=64k --io_size=4m");

        assertThat(requests.stream().map(request -> request[3]).distinct())
                .containsExactlyInAnyOrder(4096L, 8192L, 12_288L, 16_384L);
        assertThat(requests).allMatch(request -> request[4] % 65_536 == 0);
    }

    @Test
    void aRateInBytesIsNotExceeded() throws IOException {
        assertThat(job("--size=512k --rate=1m").at("/read/bw_bytes").asLong()).isBetween(1L, 1_100_000L);
    }

    @Test
    void zeroBuffersFollowsItsValue() throws IOException {
        job("--rw=write --size=4k --zero_buffers=0");
        assertThat(read("disk", 0, 4096)).isNotEqualTo(new byte[4096]);

        job("--rw=write --size=4k --zero_buffers");
        assertThat(read("disk", 0, 4096)).isEqualTo(new byte[4096]);
    }

    @Test
    void readonlyRefusesAJobThatWrites() {
        assertThat(attempt("--readonly --rw=randrw --size=1m").output()).contains("--readonly forbids");
        assertThat(cli.volume("disk").live()).isZero();
    }

    @Test
    void theJsonHasTheKeysThatPlottingToolsRead() throws IOException {
        JsonNode job = job("--rw=randread --iodepth=4 --time_based --runtime=2 --percentile_list=50:99.5");

        assertThat(job.at("/read/iops_mean").asDouble()).isPositive();
        assertThat(job.at("/read/bw_mean").asDouble())
                .isCloseTo(4 * job.at("/read/iops_mean").asDouble(), withinPercentage(1));
        assertThat(Stream.of("/read/iops_stddev", "/read/slat_ns/mean", "/usr_cpu", "/sys_cpu"))
                .allMatch(key -> job.at(key).isNumber());
        assertThat(Stream.of("latency_ns", "latency_us", "latency_ms")
                        .flatMap(key -> job.get(key).valueStream())
                        .mapToDouble(JsonNode::asDouble)
                        .sum())
                .isCloseTo(100, withinPercentage(1));
        assertThat(job.at("/read/clat_ns/percentile").fieldNames())
                .toIterable()
                .containsExactly("50.000000", "99.500000");
    }

    @Test
    void theMinimalFormatHasFiosColumns() throws IOException {
        Path output = directory.resolve("terse");
        attempt("--name=a --rw=write --size=1m --minimal --output=" + output);

        List<String> fields = List.of(Files.readString(output).strip().split(";", -1));
        int kibibytesWritten = 46;
        assertThat(fields).hasSize(121).startsWith("3");
        assertThat(fields.get(kibibytesWritten)).isEqualTo("1024");
    }
}
