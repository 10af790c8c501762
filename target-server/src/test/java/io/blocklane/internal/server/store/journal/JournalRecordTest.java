package io.blocklane.internal.server.store.journal;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.Io;
import io.blocklane.internal.server.store.device.Block;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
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

    private static BufferSlice endingInOwn(Checksum kind, int seed) {
        byte[] content = Io.random(seed, Block.SIZE - Integer.BYTES);
        kind.reset();
        kind.update(content);
        BufferSlice block = BufferSlice.allocate(Block.SIZE);
        block.slice(0, Block.SIZE).order(ByteOrder.LITTLE_ENDIAN).put(content).putInt((int) kind.getValue());
        return block;
    }
}
