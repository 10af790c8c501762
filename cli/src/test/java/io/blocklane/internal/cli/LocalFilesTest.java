package io.blocklane.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalFilesTest {
    @Test
    void aFileThatAppearsMeanwhileIsNotWrittenOver(@TempDir Path folder) {
        Path file = folder.resolve("backup");

        assertThatThrownBy(() -> LocalFiles.write(file, false, channel -> Files.writeString(file, "another's")))
                .hasMessageContaining("add --force");

        assertThat(file).hasContent("another's");
    }
}
