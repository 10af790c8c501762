package io.blocklane.internal.server.store.journal;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.Io;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockChecksum;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.junit.jupiter.api.Test;

class JournalRecordTest {
    @Test
    void aRecordTellsApartBlocksThatEndInTheirOwnChecksumOfEitherKind() {
        for (Checksum kind : List.of(new CRC32C(), new CRC32())) {
            List<BufferSlice> blocks =
                    Stream.of(1, 2).map(seed -> endingInOwn(kind, seed)).toList();
            JournalRecord record =
                    new JournalRecord(ByteBuffer.allocate(JournalRecord.sizeOf(JournalRecord.Kind.STORED, 1)));

            record.begin(JournalRecord.Kind.STORED, 1, 0, 1).describePayload(0, blocks.get(0), 0);

            assertThat(blocks).map(record::matchesPayload).containsExactly(true, false);
        }
    }

    @Test
    void aRecordOfFormat1IsStillVerifiedAndSkipped() {
        BufferSlice payload = endingInOwn(new CRC32C(), 1);
        ByteBuffer stored = ByteBuffer.allocate(64)
                .put((byte) 'S')
                .putLong(7)
                .putLong(1)
                .putLong(0)
                .putInt(1)
                .putLong(9)
                .putInt(payload.crc32(0, Block.SIZE))
                .putInt(payload.crc32c(0, Block.SIZE));
        JournalRecord record = new JournalRecord(stored);

        assertThat(record.end()).isEqualTo(stored.position());
        assertThat(BlockChecksum.matches(record.checksum(0), payload, 0)).isTrue();
        assertThat(record.matchesPayload(payload)).isTrue();
        assertThat(record.matchesPayload(endingInOwn(new CRC32C(), 2))).isFalse();
    }

    private static BufferSlice endingInOwn(Checksum kind, int seed) {
        BufferSlice block = BufferSlice.allocate(Block.SIZE);
        block.slice(0, Block.SIZE).put(Io.endingInOwn(kind, seed));
        return block;
    }
}
