package io.blocklane.internal.proto.nvme.auth;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The hash functions of DH-HMAC-CHAP. */
enum Hash {
    SHA_256(1, 256),
    SHA_384(2, 384),
    SHA_512(3, 512);

    final int id;
    private final int bits;

    Hash(int id, int bits) {
        this.id = id;
        this.bits = bits;
    }

    static Optional<Hash> of(int id) {
        return Stream.of(values()).filter(hash -> hash.id == id).findAny();
    }

    int length() {
        return bits / Byte.SIZE;
    }

    byte[] digest(byte[] message) {
        try {
            return MessageDigest.getInstance("SHA-" + bits).digest(message);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    byte[] hmac(byte[] key, byte[]... parts) {
        try {
            Mac mac = Mac.getInstance("HmacSHA" + bits);
            mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
            Stream.of(parts).forEach(mac::update);
            return mac.doFinal();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
