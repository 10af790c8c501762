package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HistoryTest {
    /** Each operation is its kind's letter, a version with an optional stamp, its start, and its end or a question mark. */
    private static List<History.Operation> parse(String text) {
        return Pattern.compile("([WRM])(\\d)([a-z]?) (\\d+)-(\\d+|\\?)")
                .matcher(text)
                .results()
                .map(found -> new History.Operation(
                        0,
                        List.of(History.Kind.WRITE, History.Kind.READ, History.Kind.MISCOMPARE)
                                .get("WRM".indexOf(found.group(1))),
                        Long.parseLong(found.group(2)),
                        found.group(3).hashCode(),
                        Long.parseLong(found.group(4)),
                        found.group(5).equals("?") ? History.NEVER : Long.parseLong(found.group(5))))
                .toList();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "W1 1-9, R0 2-3, R1 4-5 | ",
                "W1 1-?, R0 5-6, R1 7-8 | ",
                "W1 1-?, W2 5-6, R2 7-8 | ",
                "W1a 1-?, W1b 2-3, M0 4-5, R1b 6-7 | ",
                "W1 1-2, W2 3-4, R1 5-6 | stale",
                "W1 1-9, R1 2-3, R0 4-5 | stale",
                "W1 1-?, W2 3-4, R2 5-6, R1 7-8 | stale",
                "W1 1-9, M0 2-3, R0 4-5 | stale",
                "R1 1-2, W1 3-4 | nobody had written",
                "R0 1-2, M0 3-4 | nobody had written",
                "W1a 1-4, W1b 2-3 | two contents",
            })
    void itAcceptsWhatARegisterCanDoAndNothingElse(String history, String violation) {
        List<String> found = History.violations(parse(history));

        if (violation == null) {
            assertThat(found).isEmpty();
        } else {
            assertThat(found).anyMatch(line -> line.contains(violation));
        }
    }
}
