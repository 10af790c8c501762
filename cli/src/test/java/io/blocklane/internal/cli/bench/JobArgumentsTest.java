package io.blocklane.internal.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How fio's flags and job files become jobs. */
class JobArgumentsTest {
    private static final String URI = "iscsi://127.0.0.1/iqn.2026-12.test:disk/0";
    private static final long VOLUME_BYTES = 64 << 20;

    @TempDir
    Path directory;

    private static List<Job> parse(String line) throws IOException {
        return JobArguments.parse(List.of(line.split(" ", -1)), new Diagnostics());
    }

    private Path jobFile(String text) throws IOException {
        return Files.writeString(directory.resolve("a.fio"), text.replace("URI", URI));
    }

    private static String shape(Job job) {
        return job.describe() + ", " + job.region().size().of(VOLUME_BYTES, job.unit()) + " bytes";
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[global]\nfilename=URI\nioengine=libaio\nsize=1m\n\n[fill]\nrw=write\nbs=64k\nfsync=4\n[look]\nstonewall\nrw=randread\nnumjobs=3\ngroup_reporting\n",
                "\uFEFF; a note\r\n[GLOBAL]\r\n Filename = URI\r\nSIZE=1MiB # all\r\n\r\n[fill]\r\nreadwrite=Write\r\nblocksize=0x10000\r\nfsync=4\r\n[look]\r\nwait_for_previous=1\r\nrw=randread\r\nnumjobs=3\r\ngroup_reporting"
            })
    void aJobFileMeansTheSameHoweverItIsSaved(String text) throws IOException {
        List<Job> jobs = parse(jobFile(text).toString());

        assertThat(jobs).extracting(Job::name).containsExactly("fill", "look");
        assertThat(jobs).extracting(Job::uris).containsOnly(List.of(URI));
        assertThat(jobs)
                .extracting(JobArgumentsTest::shape)
                .containsExactly("write, 64 KiB, depth 1, 1048576 bytes", "randread, 4 KiB, depth 1, 1048576 bytes");
        assertThat(jobs.get(0).fsync()).isEqualTo(4);
        assertThat(jobs.get(1).copies()).isEqualTo(3);
        assertThat(jobs.get(1).sequencing().stonewall()).isTrue();
        assertThat(jobs.get(1).reporting().byGroup()).isTrue();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "[a]~~iodpeth=4 | a.fio:3: unknown or unsupported option 'iodpeth'",
                "[a]~bs=4q | a.fio:2: bs: '4q' is not a whole number",
                "[a]~rw=sideways | a.fio:2: rw: 'sideways' is not one of",
                "[a]~bssplit=4k/70:8k/40 | add up to 100",
                "[a]~size=${NO_SUCH_VARIABLE} | a.fio:2: the environment variable NO_SUCH_VARIABLE is not set",
                "[a]~time_based | it needs a runtime",
                "[a]~random_distribution=zipf:1 | is not like random",
                "rw=read | a.fio:1: expected [global]",
            })
    void aMistakeGetsOneLine(String lines, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> parse(URI + " " + jobFile(lines.replace('~', '\n'))))
                .withMessageContaining(message)
                .withMessageNotContaining("\n");
    }

    @Test
    void allThatCannotApplyIsNamedAtOnce() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> parse(URI + " --zonemode=zbd --ioengine=net --flow=2 --bs=4q --iodpeth=4"))
                .withMessageContainingAll("zonemode", "ioengine", "flow", "'4q'", "iodpeth");
    }

    @Test
    void anIncludedFileIsFoundBesideTheJobFileAndMayNotIncludeItself() throws IOException {
        Path included = Files.writeString(directory.resolve("common.fio"), "bs=64k\nsize=1m\n");
        String line = URI + " " + jobFile("[global]\ninclude common.fio\n[a]\nrw=read\n");
        assertThat(parse(line))
                .extracting(JobArgumentsTest::shape)
                .containsExactly("read, 64 KiB, depth 1, 1048576 bytes");

        Files.writeString(included, "include common.fio\n");
        assertThatIllegalArgumentException().isThrownBy(() -> parse(line)).withMessageContaining("include itself");
    }
}
