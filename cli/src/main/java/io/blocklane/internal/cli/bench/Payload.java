package io.blocklane.internal.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.SplittableRandom;

/** What a job writes, unless it verifies. */
sealed interface Payload {
    /** Fills the buffer up to its limit, which is a multiple of 512. */
    void fill(ByteBuffer data, SplittableRandom random);

    static Payload parse(JobText text) {
        if (text.has(JobKey.BUFFER_PATTERN)) {
            return text.get(JobKey.BUFFER_PATTERN, "0", Repeated::parse);
        }
        return new Noise(
                text.get(JobKey.ZERO_BUFFERS, "0", Values::flag)
                        ? Values.PERCENT
                        : text.get(JobKey.BUFFER_COMPRESS_PERCENTAGE, "0", Values.between(0, Values.PERCENT)));
    }

    /**
     * Random data that differs in every sector of every write, because a compressing target would exploit repeated
     * data. The last {@code percentZeros} percent of each sector is zeros.
     *
     * <p>A sector is a fixed random pattern, XORed with one random number. Drawing a random number for each word would
     * make the load tool, and not the target, limit large writes.
     */
    record Noise(int percentZeros) implements Payload {
        private static final int SECTOR = 512;
        private static final long[] PATTERN =
                new SplittableRandom().longs(SECTOR / Long.BYTES).toArray();

        @Override
        public void fill(ByteBuffer data, SplittableRandom random) {
            int noisy = SECTOR * (Values.PERCENT - percentZeros) / Values.PERCENT;
            int noisyWords = (noisy + Long.BYTES - 1) / Long.BYTES;
            for (int sector = 0; sector < data.limit(); sector += SECTOR) {
                long mask = random.nextLong();
                for (int word = 0; word < noisyWords; word++) {
                    data.putLong(sector + word * Long.BYTES, PATTERN[word] ^ mask);
                }
                for (int word = noisyWords; word < PATTERN.length; word++) {
                    data.putLong(sector + word * Long.BYTES, 0);
                }
            }
        }
    }

    record Repeated(ByteBuffer pattern) implements Payload {
        static Repeated parse(String text) {
            if (text.matches("\".+\"")) {
                return new Repeated(UTF_8.encode(text.substring(1, text.length() - 1)));
            }
            if (!text.matches("(?i)0x\\p{XDigit}+|0")) {
                throw new IllegalArgumentException("it takes hex digits, as in 0xdeadface, or text in double quotes");
            }
            String digits = text.replaceFirst("(?i)^0x", "");
            return new Repeated(
                    ByteBuffer.wrap(HexFormat.of().parseHex(digits.length() % 2 == 0 ? digits : "0" + digits)));
        }

        @Override
        public void fill(ByteBuffer data, SplittableRandom random) {
            data.put(0, pattern, 0, Math.min(pattern.limit(), data.limit()));
            for (int done = pattern.limit(); done < data.limit(); done *= 2) {
                data.put(done, data, 0, Math.min(done, data.limit() - done));
            }
        }
    }
}
