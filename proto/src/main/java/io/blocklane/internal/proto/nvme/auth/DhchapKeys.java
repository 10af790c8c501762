package io.blocklane.internal.proto.nvme.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.proto.nvme.LeField;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Base64;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * A host's key and, for mutual authentication, the controller's key, as {@code nvme gen-dhchap-key} prints them. The
 * messages of the constructor's exceptions never contain a key.
 */
public record DhchapKeys(
        @JsonProperty("secret") String secret,
        @JsonProperty("mutualSecret") @Nullable String mutualSecret) {
    private static final Pattern FORM =
            Pattern.compile("(?i)DHHC-1:0([0-3]):([a-z0-9+/=]{48}|[a-z0-9+/=]{72}|[a-z0-9+/=]{92}):?");
    private static final Set<Integer> KEY_LENGTHS = Set.of(32, 48, 64);

    public DhchapKeys {
        secret = canonical("the host's", secret);
        if (mutualSecret != null) {
            mutualSecret = canonical("the controller's", mutualSecret);
            if (secret.equals(mutualSecret)) {
                throw new IllegalArgumentException("the host's and the controller's DH-HMAC-CHAP keys must differ");
            }
        }
    }

    /** Writes two keys of 32, 48 or 64 bytes in the form that names no hash. */
    public static DhchapKeys ofBytes(byte[] host, byte[] controller) {
        return new DhchapKeys(encode(host), encode(controller));
    }

    private static String encode(byte[] key) {
        CRC32 crc = new CRC32();
        crc.update(key);
        ByteBuffer bytes = ByteBuffer.allocate(key.length + Integer.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(key)
                .putInt((int) crc.getValue());
        return "DHHC-1:00:" + Base64.getEncoder().encodeToString(bytes.array()) + ":";
    }

    private static String canonical(String whose, @Nullable String text) {
        Matcher key = FORM.matcher(String.valueOf(text).strip());
        if (!key.matches()) {
            throw new IllegalArgumentException(
                    whose + " DH-HMAC-CHAP key is not of the form DHHC-1:00:...: make one with `nvme gen-dhchap-key`");
        }
        if (decode(key.group(2)).isEmpty()) {
            throw new IllegalArgumentException(whose + " DH-HMAC-CHAP key does not match its checksum: copy it again");
        }
        return "DHHC-1:0" + key.group(1) + ":" + key.group(2) + ":";
    }

    /** Returns the key's bytes, unless the CRC-32 that follows them is wrong. */
    private static Optional<byte[]> decode(String base64) {
        if (!base64.matches("[^=]+={0,2}")) {
            return Optional.empty();
        }
        byte[] bytes = Base64.getDecoder().decode(base64);
        int length = bytes.length - Integer.BYTES;
        CRC32 crc = new CRC32();
        crc.update(bytes, 0, length);
        return KEY_LENGTHS.contains(length)
                        && LeField.bytes(length, Integer.BYTES).get(ByteBuffer.wrap(bytes)) == crc.getValue()
                ? Optional.of(Arrays.copyOf(bytes, length))
                : Optional.empty();
    }

    /** The bytes to compute responses with. A key that names a hash is first bound to the NQN of its owner. */
    static byte[] bytesOf(String canonicalKey, String nqn) {
        String[] parts = canonicalKey.split(":", -1);
        byte[] key = decode(parts[2]).orElseThrow();
        return Hash.of(Integer.parseInt(parts[1]))
                .map(hash -> hash.hmac(key, (nqn + "NVMe-over-Fabrics").getBytes(UTF_8)))
                .orElse(key);
    }

    @Override
    public String toString() {
        return mutualSecret == null ? "a DH-HMAC-CHAP key" : "mutual DH-HMAC-CHAP keys";
    }
}
