package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** libiscsi's test suite. It reports a skipped test as passed; here a test that skips anything is a skip. */
class ConformanceTest {
    private static final Pattern VERDICT = Pattern.compile("(?m)(?:^|\\.\\.\\.)(passed|FAILED)");

    /** Where the test is at fault. docs/reference/scsi.md has the reasons, and names the tests that cover the behaviour. */
    private static final List<String> EXCUSED = List.of("GetLBAStatus.UnmapSingle", "iSCSIdatasn.iSCSIDataSnInvalid");

    /** The figure in the README and in the SCSI reference. */
    private static final int CLAIMED_PASSES = 199;

    private enum Verdict {
        PASSED,
        SKIPPED,
        FAILED
    }

    private TestServer server;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        Tools.requirePrograms("iscsi-test-cu");
        server = new TestServer(directory);
    }

    @AfterEach
    void stop() throws IOException {
        if (server != null) {
            server.close();
        }
    }

    @Test
    void asManyTestsPassAsTheManualClaims() {
        String uri = server.cli.serve("disk", "--size 1G --write-back").uris().get("iscsi");
        Map<Verdict, List<String>> results = run(uri, "SCSI", "iSCSI");
        results.forEach((verdict, tests) -> System.out.println("libiscsi: " + tests.size() + " " + verdict));

        assertThat(results.get(Verdict.FAILED)).isSubsetOf(EXCUSED);
        assertThat(results.get(Verdict.PASSED)).hasSizeGreaterThanOrEqualTo(CLAIMED_PASSES);
    }

    @Test
    void aReadOnlyExportPassesItsOwnTest() {
        String uri = server.cli.serve("disk", "--size 64M").uris().get("iscsi");
        server.cli.run("export create disk --any-host --read-only");

        assertThat(run(uri, "SCSI.ReadOnly").get(Verdict.PASSED)).hasSize(1);
    }

    private static Map<Verdict, List<String>> run(String uri, String... selections) {
        Map<Verdict, List<String>> results = new EnumMap<>(Verdict.class);
        Stream.of(Verdict.values()).forEach(verdict -> results.put(verdict, new ArrayList<>()));
        for (String selection : selections) {
            String log = Shell.attempt("iscsi-test-cu --dataloss --verbose --test=$1 $2 $2", selection, uri)
                    .output();
            assertThat(log).contains("Run Summary");
            Pattern.compile("(?m)^Suite: ")
                    .splitAsStream(log.substring(0, log.indexOf("Run Summary")))
                    .skip(1)
                    .forEach(suite -> Pattern.compile("(?m)^  Test: ")
                            .splitAsStream(suite)
                            .skip(1)
                            .forEach(test -> results.get(verdict(test)).add(firstWord(suite) + "." + firstWord(test))));
        }
        return results;
    }

    private static Verdict verdict(String log) {
        Matcher verdict = VERDICT.matcher(log);
        if (!verdict.find() || verdict.group(1).equals("FAILED")) {
            return Verdict.FAILED;
        }
        return log.substring(0, verdict.start()).contains("[SKIPPED]") ? Verdict.SKIPPED : Verdict.PASSED;
    }

    private static String firstWord(String text) {
        return text.split("\\s", 2)[0];
    }
}
