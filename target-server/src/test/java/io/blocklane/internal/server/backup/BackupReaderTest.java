package io.blocklane.internal.server.backup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class BackupReaderTest {
    @Test
    void aHeaderThatHoldsNoVolumeIsRefusedAsDamage() throws IOException {
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        stream.write(BackupRecord.MAGIC.getBytes(US_ASCII));
        ByteBuffer header = US_ASCII.encode("null");
        new BackupRecord().write(stream, BackupRecord.HEADER, 0, header.remaining(), header);

        assertThatThrownBy(() -> new BackupReader(new ByteArrayInputStream(stream.toByteArray())))
                .hasMessageContaining("the backup is damaged");
    }
}
