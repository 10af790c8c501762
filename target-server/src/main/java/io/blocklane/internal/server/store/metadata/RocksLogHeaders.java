package io.blocklane.internal.server.store.metadata;

import io.blocklane.internal.server.store.device.StoreDamagedException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * Detects the one kind of damage to a MANIFEST or a write-ahead log that RocksDB does not report: a record whose type
 * byte is corrupted into one of the types of a recycled log. RocksDB's reader then loops forever. The store never
 * recycles logs, so such a type always means damage.
 */
final class RocksLogHeaders {
    private static final int BLOCK_BYTES = 32 * 1024;
    private static final int CHECKSUM = 0;
    private static final int LENGTH = 4;
    private static final int TYPE = 6;
    private static final int HEADER_BYTES = 7;
    private static final byte WHOLE_RECORD = 1;
    private static final Set<Integer> RECYCLED_TYPES = Set.of(5, 6, 7, 8, 11, 131);
    private static final int MASK_ROTATION = 15;
    private static final int MASK_DELTA = 0xa282ead8;

    private RocksLogHeaders() {}

    static void requireReadable(Path directory) throws IOException {
        for (Path log : logsIn(directory)) {
            if (findRottedType(log).isPresent()) {
                throw new StoreDamagedException(log
                        + " has a corrupt record: the changes to volumes and to the catalog that follow it are lost");
            }
        }
    }

    /** Resets each corrupted type byte to an ordinary type, so that RocksDB judges the record by its checksum. */
    static void resetCorruptTypes(Path directory) throws IOException {
        for (Path log : logsIn(directory)) {
            try (FileChannel file = FileChannel.open(log, StandardOpenOption.WRITE)) {
                for (OptionalLong at = findRottedType(log); at.isPresent(); at = findRottedType(log)) {
                    file.write(ByteBuffer.wrap(new byte[] {WHOLE_RECORD}), at.getAsLong());
                }
            }
        }
    }

    private static List<Path> logsIn(Path directory) throws IOException {
        if (!Files.exists(directory)) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(directory)) {
            return files.filter(file -> file.getFileName().toString().matches("MANIFEST-\\d+|\\d+\\.log"))
                    .toList();
        }
    }

    private static OptionalLong findRottedType(Path log) throws IOException {
        try (InputStream blocks = Files.newInputStream(log)) {
            for (long start = 0; ; start += BLOCK_BYTES) {
                ByteBuffer block =
                        ByteBuffer.wrap(blocks.readNBytes(BLOCK_BYTES)).order(ByteOrder.LITTLE_ENDIAN);
                // Like RocksDB, skip the rest of a block after a record that fails its checksum.
                for (int at = 0; at + HEADER_BYTES <= block.limit(); at += HEADER_BYTES + block.getChar(at + LENGTH)) {
                    if (RECYCLED_TYPES.contains(Byte.toUnsignedInt(block.get(at + TYPE)))) {
                        return OptionalLong.of(start + at + TYPE);
                    }
                    if (!isIntact(block, at)) {
                        break;
                    }
                }
                if (block.limit() < BLOCK_BYTES) {
                    return OptionalLong.empty();
                }
            }
        }
    }

    /** The checksum covers the type and the payload. */
    private static boolean isIntact(ByteBuffer block, int at) {
        int end = at + HEADER_BYTES + block.getChar(at + LENGTH);
        if (end > block.limit()) {
            return false;
        }
        CRC32C crc = new CRC32C();
        crc.update(block.slice(at + TYPE, end - at - TYPE));
        return Integer.rotateRight((int) crc.getValue(), MASK_ROTATION) + MASK_DELTA == block.getInt(at + CHECKSUM);
    }
}
