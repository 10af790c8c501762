package io.blocklane.internal.proto.nvme.auth;

import java.math.BigInteger;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Stream;

/** The Diffie-Hellman groups of RFC 7919, cheapest first, and the group that stands for no key exchange. */
enum DhGroup {
    FFDHE_2048(1, 2048, 560_316),
    FFDHE_3072(2, 3072, 2_625_351),
    FFDHE_4096(3, 4096, 5_736_041),
    FFDHE_6144(4, 6144, 15_705_020),
    FFDHE_8192(5, 8192, 10_965_728),
    NONE(0, 0, 0);

    /** RFC 7919 asks for 400 bits in its largest group. */
    private static final int EXPONENT_BITS = 400;
    /** Each prime starts and ends with this many ones. */
    private static final int EDGE_BITS = 64;

    private static final SecureRandom RANDOM = new SecureRandom();

    final int id;
    private final int bits;
    private final int increment;

    /** @param increment what RFC 7919 adds to the digits of e to make a safe prime */
    DhGroup(int id, int bits, int increment) {
        this.id = id;
        this.bits = bits;
        this.increment = increment;
    }

    static Optional<DhGroup> of(int id) {
        return Stream.of(values()).filter(group -> group.id == id).findAny();
    }

    /** The length of a public value, in bytes. */
    int length() {
        return bits / Byte.SIZE;
    }

    /** Computes the prime from its definition in RFC 7919, appendix A. */
    BigInteger prime() {
        BigInteger e = BigInteger.ZERO;
        // The series for e is summed with further bits, which absorb its rounding errors.
        BigInteger term = BigInteger.ONE.shiftLeft(bits - 2 * EDGE_BITS - 2 + EDGE_BITS);
        for (int n = 1; term.signum() > 0; n++) {
            e = e.add(term);
            term = term.divide(BigInteger.valueOf(n));
        }
        return BigInteger.ONE
                .shiftLeft(bits)
                .subtract(BigInteger.ONE.shiftLeft(bits - EDGE_BITS))
                .add(e.shiftRight(EDGE_BITS).add(BigInteger.valueOf(increment)).shiftLeft(EDGE_BITS))
                .subtract(BigInteger.ONE);
    }

    static BigInteger newExponent() {
        return new BigInteger(EXPONENT_BITS, RANDOM).setBit(EXPONENT_BITS - 1);
    }

    byte[] publicValue(BigInteger exponent) {
        return this == NONE ? new byte[0] : encode(BigInteger.TWO.modPow(exponent, prime()));
    }

    /** Returns the secret that both sides share, which is empty without a key exchange. */
    byte[] sharedSecret(BigInteger exponent, byte[] peerValue) throws AuthenticationException {
        if (this == NONE) {
            return new byte[0];
        }
        BigInteger prime = prime();
        BigInteger peer = new BigInteger(1, peerValue);
        if (peer.compareTo(BigInteger.ONE) <= 0 || peer.compareTo(prime.subtract(BigInteger.ONE)) >= 0) {
            throw new AuthenticationException(Message.INCORRECT_PAYLOAD, "its Diffie-Hellman value is not valid");
        }
        return encode(peer.modPow(exponent, prime));
    }

    /** Encodes a value in big-endian order and at the group's full length. */
    private byte[] encode(BigInteger value) {
        byte[] marked = value.setBit(bits).toByteArray();
        return Arrays.copyOfRange(marked, 1, marked.length);
    }
}
