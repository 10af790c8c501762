package io.blocklane.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lets answers pile up in the server, asks for more meanwhile, and checks every byte when it gets round to them. */
final class SlowReader {
    private static final int PIECE = 256 << 10;
    private static final int PIECES = 64;
    private static final int SECTOR = 512;
    static final int VOLUME_BYTES = PIECES * PIECE;

    private final String uri;

    SlowReader(String uri) throws IOException {
        this.uri = uri;
        try (Mount mount = Mount.open(uri)) {
            for (int piece = 0; piece < PIECES; piece++) {
                mount.write((long) piece * PIECE, ByteBuffer.wrap(Noise.bytes(piece, PIECE)));
            }
        }
    }

    void read() throws IOException {
        try (RawIscsiInitiator host = new RawIscsiInitiator(null, uri, "slow").login()) {
            for (int piece = 0; piece < PIECES; piece++) {
                Cdb read = Cdb.of(Opcode.READ_16)
                        .withLba((long) piece * PIECE / SECTOR)
                        .withCount(PIECE / SECTOR);
                host.start(read, Direction.IN, new byte[PIECE]);
            }
            Set<ByteBuffer> missing = IntStream.range(0, PIECES)
                    .mapToObj(piece -> ByteBuffer.wrap(Noise.bytes(piece, PIECE)))
                    .collect(Collectors.toSet());
            while (!missing.isEmpty()) {
                Soak.pause(Duration.ofMillis(100));
                assertThat(missing.remove(ByteBuffer.wrap(host.finish().good())))
                        .as("an answer that is due")
                        .isTrue();
            }
        }
    }
}
