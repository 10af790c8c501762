package io.blocklane.internal.cli.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DhchapFileTest {
    private static final String HOST = "DHHC-1:00:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACtVQoZ:";
    private static final String CONTROLLER = HOST.replace(":00:", ":01:");

    @TempDir
    Path folder;

    private DhchapKeys read(String text) throws IOException {
        return DhchapFile.read(Files.writeString(
                folder.resolve("keys"), text.replace("<h>", HOST).replace("<c>", CONTROLLER)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "<h>\n<c>",
                "\uFEFF# keys\r\n\r\n  <h>  \r\n<c>\r\n",
                "Mutual_Secret = <c>\nSECRET: <h>",
                "--dhchap-secret=<h>\n--dhchap-ctrl-secret=<c>"
            })
    void readsTheKeysHoweverTheyAreSaved(String text) throws IOException {
        assertThat(read(text)).isEqualTo(new DhchapKeys(HOST, CONTROLLER));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "mutual-secret=<c> | needs a line with the host's key",
                "user=<h> | keys:1: expected a key",
                "<h>;<c>;<c> | keys:3: the controller's key is given twice",
                "<h>;<h> | must differ",
                "DHHC-1:00:BAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACtVQoZ: | does not match its checksum",
                "DHHC-1:00:AAAAAAAA: | is not of the form"
            })
    void namesTheCauseAndNeverTheKey(String lines, String cause) {
        assertThatThrownBy(() -> read(lines.replace(';', '\n')))
                .hasMessageContaining(cause)
                .hasMessageNotContaining("AAAA");
    }
}
