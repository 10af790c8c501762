package io.blocklane.internal.proto.nvme.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.SecureRandom;

/** Computes the responses to the two challenges of one authentication. */
@SuppressWarnings("ArrayRecordComponent") // never compared or printed
record Responses(Hash hash, byte[] sharedSecret, int transaction, String hostNqn, String subsystemNqn) {
    private static final SecureRandom RANDOM = new SecureRandom();

    static byte[] newChallenge(Hash hash) {
        byte[] challenge = new byte[hash.length()];
        RANDOM.nextBytes(challenge);
        return challenge;
    }

    /** A sequence number is never zero. */
    static int newSequence() {
        return RANDOM.nextInt() | 1;
    }

    byte[] ofHost(String key, byte[] challenge, int sequence) {
        return respond(
                DhchapKeys.bytesOf(key, hostNqn), challenge, sequence, "HostHost" + hostNqn + "\0" + subsystemNqn);
    }

    byte[] ofController(String key, byte[] challenge, int sequence) {
        return respond(
                DhchapKeys.bytesOf(key, subsystemNqn),
                challenge,
                sequence,
                "Controller" + subsystemNqn + "\0" + hostNqn);
    }

    private byte[] respond(byte[] key, byte[] challenge, int sequence, String parties) {
        byte[] augmented = sharedSecret.length == 0 ? challenge : hash.hmac(hash.digest(sharedSecret), challenge);
        // The last byte says that no secure channel follows.
        byte[] numbers = ByteBuffer.allocate(Integer.BYTES + Short.BYTES + 1)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(sequence)
                .putShort((short) transaction)
                .array();
        return hash.hmac(key, augmented, numbers, parties.getBytes(UTF_8));
    }
}
