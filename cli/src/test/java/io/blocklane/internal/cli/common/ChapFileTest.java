package io.blocklane.internal.cli.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ChapFileTest {
    private static final String SECRET = "twelve-letters";

    private final List<String> warnings = new ArrayList<>();

    @TempDir
    Path directory;

    private ChapCredentials read(String text) throws IOException {
        return ChapFile.read(Files.writeString(directory.resolve("chap"), text), warnings::add);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\uFEFFUser = alice\r\n\r\n# a note\r\nSECRET = twelve-letters \r\n",
                "node.session.auth.authmethod = CHAP\nnode.session.auth.username = alice\nnode.session.auth.password = twelve-letters",
                """
                node.session.auth.authmethod = CHAP
                node.session.auth.chap_algs = SHA3-256,SHA256,SHA1,MD5
                node.session.auth.username = alice
                node.session.auth.password = twelve-letters
                discovery.sendtargets.auth.authmethod = CHAP
                discovery.sendtargets.auth.username = alice
                discovery.sendtargets.auth.password = twelve-letters
                """
            })
    void aFileMeansTheSameHoweverItIsSaved(String text) throws IOException {
        assertThat(read(text)).isEqualTo(new ChapCredentials("alice", SECRET, null, null));
        assertThat(warnings).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {" # rotated", "\u00A0"})
    void aDoubtfulEndOfASecretIsKeptWithAWarningThatDoesNotShowIt(String end) throws IOException {
        assertThat(read("user=alice\nsecret=" + SECRET + end).secret()).isEqualTo(SECRET + end);
        assertThat(warnings)
                .singleElement()
                .asString()
                .contains(":2: the value holds")
                .doesNotContain(SECRET);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "twelve-letters                   | :1: expected user=",
                "user=a;secret=short              | 12 to 255 characters",
                "user=a;secret=\"twelve-letters\" | :2: quotes",
            })
    void aBadFileIsExplainedWithoutItsSecret(String lines, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> read(lines.replace(';', '\n')))
                .withMessageContaining(message)
                .withMessageNotContaining(SECRET);
    }
}
