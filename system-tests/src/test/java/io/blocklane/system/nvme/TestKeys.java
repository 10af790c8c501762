package io.blocklane.system.nvme;

import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.zip.CRC32;

/** Makes DH-HMAC-CHAP keys in the form that {@code nvme gen-dhchap-key} prints. */
public final class TestKeys {
    public static final String HOST = of(1, 0, 32);
    public static final String CONTROLLER = of(2, 3, 64);
    public static final String WRONG = of(3, 2, 48);

    private TestKeys() {}

    private static String of(long seed, int hash, int length) {
        byte[] key = Noise.bytes(seed, length);
        CRC32 crc = new CRC32();
        crc.update(key);
        ByteBuffer encoded = ByteBuffer.allocate(length + Integer.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(key)
                .putInt((int) crc.getValue());
        return "DHHC-1:0" + hash + ":" + Base64.getEncoder().encodeToString(encoded.array()) + ":";
    }

    /** Writes a key file, and returns the option that names it. */
    public static String option(Cli cli, String... keys) {
        return cli.chapFile(String.join("\n", keys)).replace("--chap-file", "--dhchap-file");
    }
}
