package io.blocklane.internal.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.zip.DeflaterOutputStream;
import org.junit.jupiter.api.Test;

class PayloadTest {
    private static final int WRITES = 64;
    private static final int WRITE_BYTES = 4096;

    /** The size to which a series of writes deflates, as a fraction of the original. */
    private static double deflatedShare(int percentZeros) throws IOException {
        SplittableRandom random = new SplittableRandom(1);
        ByteBuffer data = ByteBuffer.allocate(WRITE_BYTES);
        // The buffer starts with old content, as a reused one does.
        new Payload.Noise(0).fill(data, random);
        ByteArrayOutputStream deflated = new ByteArrayOutputStream();
        try (DeflaterOutputStream deflater = new DeflaterOutputStream(deflated)) {
            for (int write = 0; write < WRITES; write++) {
                new Payload.Noise(percentZeros).fill(data, random);
                deflater.write(data.array());
            }
        }
        return (double) deflated.size() / (WRITES * WRITE_BYTES);
    }

    @Test
    void noiseCompressesOnlyByItsShareOfZeros() throws IOException {
        assertThat(deflatedShare(0)).isGreaterThan(0.999);
        assertThat(deflatedShare(50)).isBetween(0.5, 0.53);
        assertThat(deflatedShare(100)).isLessThan(0.01);
    }
}
