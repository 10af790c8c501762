package io.blocklane.internal.proto.iscsi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class PduFramingTest {
    @Property(seed = "1")
    void aPduSurvivesAnySplitOfTheStream(
            @ForAll @Size(max = 40) byte[] data,
            @ForAll boolean digests,
            @ForAll @IntRange(min = 1, max = 110) int piece)
            throws IOException {
        byte[] stream = encode(data, digests);
        List<byte[]> received = new ArrayList<>();
        PduDecoder decoder = decoder(received, digests);
        for (int round = 0; round < 2; round++) {
            for (int at = 0; at < stream.length; at += piece) {
                decoder.decode(ByteBuffer.wrap(stream, at, Math.min(piece, stream.length - at)));
            }
        }

        assertThat(received).containsExactly(data, data);
    }

    @Property(seed = "1")
    void withDigestsNoFlippedBitGetsThrough(@ForAll @Size(max = 40) byte[] data, @ForAll @IntRange(max = 999) int bit) {
        byte[] stream = encode(data, true);
        stream[bit / Byte.SIZE % stream.length] ^= (byte) (1 << bit % Byte.SIZE);
        List<byte[]> received = new ArrayList<>();

        assertThatThrownBy(() -> decoder(received, true).decode(ByteBuffer.wrap(Arrays.copyOf(stream, 2048))))
                .hasMessageContaining("digest is wrong");
        assertThat(received).isEmpty();
    }

    private static SessionParameters parameters(boolean digests) {
        String digest = digests ? TextKeys.CRC32C_DIGEST : TextKeys.NONE;
        return SessionParameters.of(Map.of(TextKeys.HEADER_DIGEST, digest, TextKeys.DATA_DIGEST, digest), null);
    }

    private static byte[] encode(byte[] data, boolean digests) {
        PduEncoder encoder = new PduEncoder();
        encoder.use(parameters(digests));
        ByteBuffer stream = ByteBuffer.allocate(PduEncoder.MAX_OVERHEAD + data.length)
                .put(encoder.head(Pdu.of(Pdu.NOP_OUT, 1).withDataLength(data.length)))
                .put(data)
                .put(encoder.tail(ByteBuffer.wrap(data)));
        return Arrays.copyOf(stream.array(), stream.position());
    }

    private static PduDecoder decoder(List<byte[]> received, boolean digests) {
        PduDecoder decoder = new PduDecoder(new PduDecoder.Handler() {
            private ByteBuffer data;

            @Override
            public void onHeader(Pdu header) {
                data = ByteBuffer.allocate(header.dataLength());
            }

            @Override
            public void onData(ByteBuffer source, int index, int length) {
                data.put(source.slice(index, length));
            }

            @Override
            public void onEnd(Pdu header) {
                received.add(data.array());
            }
        });
        decoder.use(parameters(digests));
        return decoder;
    }
}
