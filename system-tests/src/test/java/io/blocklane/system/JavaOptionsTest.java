package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The options that {@code bin/blocklane} gives a server's JVM, beside those of the admin. */
class JavaOptionsTest {
    private static String flagsWith(String adminsOptions) {
        return Shell.run(
                "BLOCKLANE_JAVA_OPTS=\"$1 -XX:+PrintCommandLineFlags -version\" bin/blocklane serve", adminsOptions);
    }

    @Test
    void aServerAsksForShortCollections() {
        assertThat(flagsWith("-Xmx1g")).contains("-XX:MaxGCPauseMillis=10 ", "-XX:MaxTenuringThreshold=1 ");
    }

    @Test
    void anAdminsOwnTuningOfTheCollectorMeetsNoConflictingOption() {
        assertThat(flagsWith("-XX:+UseParallelGC -XX:InitialTenuringThreshold=7"))
                .contains("-XX:InitialTenuringThreshold=7 ")
                .doesNotContain("MaxGCPauseMillis");
    }
}
