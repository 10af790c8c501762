package io.blocklane.internal.server.backup.repository;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dynatrace.hash4j.hashing.Hashing;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Compresses an object with Zstandard, and then encrypts it with AES-256-GCM or, without a key, adds a checksum. Either
 * covers the object's name too, so that an object in the place of another is taken for damaged. One thread
 * at a time may encode.
 */
final class ObjectCodec {
    private static final int LEVEL = 1;
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BYTES = 16;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final @Nullable SecretKeySpec key;

    /** Is used again for each object. A new array for each part would keep the garbage collector marking the heap. */
    private byte[] output = new byte[0];

    /** @param key in hex digits, or null */
    ObjectCodec(@Nullable String key) {
        this.key = key == null ? null : new SecretKeySpec(HexFormat.of().parseHex(key), "AES");
    }

    /** Puts the object at the start of {@link #output}, where it stays until the next call. Returns its length. */
    int encode(String name, byte[] content, int length) {
        int bound = (int) Zstd.compressBound(length);
        if (output.length < NONCE_BYTES + bound + TAG_BYTES) {
            output = new byte[NONCE_BYTES + bound + TAG_BYTES];
        }
        int frameStart = key == null ? 0 : NONCE_BYTES;
        int frameBytes = (int) Zstd.compressByteArray(output, frameStart, bound, content, 0, length, LEVEL);
        if (key == null) {
            ByteBuffer.wrap(output).putLong(frameBytes, checksum(name, output, frameBytes));
            return frameBytes + Long.BYTES;
        }
        byte[] nonce = new byte[NONCE_BYTES];
        RANDOM.nextBytes(nonce);
        System.arraycopy(nonce, 0, output, 0, NONCE_BYTES);
        try {
            return NONCE_BYTES
                    + cipher(Cipher.ENCRYPT_MODE, name, output)
                            .doFinal(output, frameStart, frameBytes, output, frameStart);

        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    byte[] output() {
        return output;
    }

    /** The result is empty if the object is damaged, or was encrypted with another key. */
    Optional<byte[]> decode(String name, byte[] stored) {
        return verify(name, stored).flatMap(ObjectCodec::decompress);
    }

    private Optional<byte[]> verify(String name, byte[] stored) {
        if (key == null) {
            int frameBytes = stored.length - Long.BYTES;
            return frameBytes > 0 && ByteBuffer.wrap(stored).getLong(frameBytes) == checksum(name, stored, frameBytes)
                    ? Optional.of(Arrays.copyOf(stored, frameBytes))
                    : Optional.empty();
        }
        try {
            return stored.length <= NONCE_BYTES + TAG_BYTES
                    ? Optional.empty()
                    : Optional.of(cipher(Cipher.DECRYPT_MODE, name, stored)
                            .doFinal(stored, NONCE_BYTES, stored.length - NONCE_BYTES));
        } catch (AEADBadTagException e) {
            return Optional.empty();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Optional<byte[]> decompress(byte[] frame) {
        try {
            long length = Zstd.getFrameContentSize(frame);
            return length < 0 || length > Bucket.MAX_OBJECT_BYTES
                    ? Optional.empty()
                    : Optional.of(Zstd.decompress(frame, (int) length));
        } catch (ZstdException e) {
            return Optional.empty();
        }
    }

    /** @param stored starts with the nonce */
    private Cipher cipher(int mode, String name, byte[] stored) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(TAG_BYTES * Byte.SIZE, stored, 0, NONCE_BYTES));
        cipher.updateAAD(name.getBytes(UTF_8));
        return cipher;
    }

    private static long checksum(String name, byte[] frame, int length) {
        return Hashing.xxh3_64()
                .hashStream()
                .putBytes(name.getBytes(UTF_8))
                .putBytes(frame, 0, length)
                .getAsLong();
    }
}
