package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Values as people type and paste them. */
class TypingTest extends VolumeContract {
    private static final String SECRET = "twelve-chars-plus";

    @ParameterizedTest
    @CsvSource({"1.1G, 512, 1181118464", "2.7TB, 512, 2968681398272", "4608, 512, 4608", "4608, 4096, 8192"})
    void aSizeThatIsNoWholeNumberOfBlocksIsRoundedUpToAPhysicalOne(String size, int blockSize, long bytes) {
        cli.run("volume create odd --size " + size + " --block-size " + blockSize);

        assertThat(cli.volume("odd").size()).isEqualTo(bytes);
    }

    @Test
    void aPlusSignAddsToTheSize() {
        cli.run("volume resize disk --size +1G");

        assertThat(cli.volume("disk").size()).isEqualTo((1024L + 64) * MIB);
    }

    @Test
    void capsAndPercentagesTakeTheirUnits() {
        cli.run("volume limit disk --bandwidth 200MB/s --iops 10k");
        cli.run("space --warn-percent 70%");

        assertThat(cli.volume("disk").limits().iops()).isEqualTo(10_000);
        assertThat(cli.volume("disk").limits().bandwidth()).isEqualTo(200 * MIB);
        assertThat(space().warnPercent()).isEqualTo(70);
    }

    @Test
    void theWholeLineOfTheInitiatorsFileIsTakenAsItsName() {
        cli.run("host create web --iqn InitiatorName=iqn.2026-12.test:web");

        assertThat(cli.json("host show web", Api.HostView.class).iqns()).containsExactly("iqn.2026-12.test:web");
    }

    private String createHost(String chapLines) {
        String output = cli.run("host create web --iqn iqn.2026-12.test:web " + cli.chapFile(chapLines));
        cli.run("export create disk --host web");
        return output;
    }

    private void logIn(String secret) throws IOException {
        Mount.open(
                        cli.export("disk").uris().get("iscsi"),
                        MountOptions.defaults()
                                .withInitiatorName("iqn.2026-12.test:web")
                                .withChap("web", secret))
                .close();
    }

    @Test
    void aSecretWithAnInvisibleEndGetsAWarningAndWorksAsTyped() throws IOException {
        String end = "\u00A0";
        assertThat(createHost("user=web\nsecret=" + SECRET + end))
                .contains(":2: the value holds")
                .doesNotContain(SECRET);

        logIn(SECRET + end);
    }

    @Test
    void aSizeWhoseUnitWasForgottenIsRefused() {
        assertRefused("volume create tiny --size 100", 2, "not 100 bytes");
    }

    /** The server recognises a full disk under its Raft log by the C library's English message. */
    @Test
    void theSystemsErrorsStayEnglishInAnotherLanguage() {
        // Slim container images drop the translations even when their package is installed.
        assumeTrue(Files.exists(Path.of("/usr/share/locale/de/LC_MESSAGES/libc.mo")), "needs the package libc-l10n");

        assertThat(Shell.attempt(
                                "LANGUAGE=de LC_ALL=C.UTF-8 \"$1\"/bin/blocklane serve --demo --data-dir /dev/null/data",
                                Shell.HOME)
                        .output())
                .contains("Not a directory");
    }
}
