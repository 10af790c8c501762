package io.blocklane.internal.proto.nvme.auth;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.stream.Stream;

/** The host's side of an authentication. */
public final class HostAuthentication {
    /** Each queue authenticates once, so its transactions need no numbering. */
    private static final int TRANSACTION = 1;

    /** The Authentication Send and Authentication Receive commands of one queue. */
    public interface Channel {
        void send(ByteBuffer message) throws IOException;

        ByteBuffer receive() throws IOException;
    }

    private HostAuthentication() {}

    /** @throws AuthenticationException if the controller refuses the host's key, or fails to prove its own */
    public static void run(Channel channel, DhchapKeys keys, String hostNqn, String subsystemNqn) throws IOException {
        channel.send(negotiation());
        ByteBuffer challenge = expect(channel, Message.CHALLENGE);
        Hash hash = Hash.of(Message.HASH.getInt(challenge))
                .orElseThrow(
                        () -> new AuthenticationException(Message.HASH_UNUSABLE, "it chose an unknown hash function"));
        DhGroup group = DhGroup.of(Message.GROUP.getInt(challenge))
                .orElseThrow(() -> new AuthenticationException(
                        Message.GROUP_UNUSABLE, "it chose an unknown Diffie-Hellman group"));
        BigInteger exponent = DhGroup.newExponent();
        Responses responses = new Responses(
                hash,
                group.sharedSecret(exponent, Message.value(challenge, hash.length(), group.length())),
                TRANSACTION,
                hostNqn,
                subsystemNqn);
        String mutualSecret = keys.mutualSecret();
        byte[] ownChallenge = mutualSecret == null ? new byte[hash.length()] : Responses.newChallenge(hash);
        int ownSequence = mutualSecret == null ? 0 : Responses.newSequence();
        ByteBuffer reply = Message.of(
                Message.REPLY,
                TRANSACTION,
                responses.ofHost(
                        keys.secret(), Message.value(challenge, 0, hash.length()), Message.SEQUENCE.getInt(challenge)),
                ownChallenge,
                group.publicValue(exponent));
        Message.HASH_LENGTH.put(reply, hash.length());
        Message.IS_MUTUAL.put(reply, mutualSecret != null);
        Message.DH_LENGTH.put(reply, group.length());
        Message.SEQUENCE.put(reply, ownSequence);
        channel.send(reply);
        ByteBuffer success = expect(channel, Message.CONTROLLER_SUCCESS);
        if (mutualSecret != null) {
            confirm(channel, success, responses.ofController(mutualSecret, ownChallenge, ownSequence));
        }
    }

    private static ByteBuffer negotiation() {
        ByteBuffer message = ByteBuffer.allocate(Message.HEADER_SIZE + Message.DESCRIPTOR_SIZE);
        Message.KIND.put(message, Message.NEGOTIATE);
        Message.TRANSACTION.put(message, TRANSACTION);
        Message.PROTOCOLS.put(message, 1);
        ByteBuffer offer = message.slice(Message.HEADER_SIZE, Message.DESCRIPTOR_SIZE);
        Message.PROTOCOL.put(offer, Message.DH_HMAC_CHAP);
        Message.HASH_COUNT.put(offer, Hash.values().length);
        Message.GROUP_COUNT.put(offer, DhGroup.values().length);
        offer.position(Message.HASHES.offset());
        Stream.of(Hash.values()).forEach(hash -> offer.put((byte) hash.id));
        offer.position(Message.GROUPS.offset());
        Stream.of(DhGroup.values()).forEach(group -> offer.put((byte) group.id));
        return message;
    }

    private static ByteBuffer expect(Channel channel, int kind) throws IOException {
        ByteBuffer message = channel.receive();
        Message.requireLength(message, Message.HEADER_SIZE);
        if (Message.KIND.get(message) == Message.CONTROLLER_FAILURE) {
            int explanation = Message.EXPLANATION.getInt(message);
            throw new AuthenticationException(
                    explanation,
                    explanation == Message.FAILED
                            ? "it has other DH-HMAC-CHAP keys for this host"
                            : "it ended DH-HMAC-CHAP with the reason code " + explanation);
        }
        Message.require(message, kind, TRANSACTION);
        return message;
    }

    private static void confirm(Channel channel, ByteBuffer success, byte[] expected) throws IOException {
        if (!Message.IS_MUTUAL.isSet(success)
                || !MessageDigest.isEqual(Message.value(success, 0, expected.length), expected)) {
            AuthenticationException failure =
                    new AuthenticationException(Message.FAILED, "it did not prove that it has the controller's key");
            channel.send(Message.failure(Message.HOST_FAILURE, TRANSACTION, failure));
            throw failure;
        }
        channel.send(Message.of(Message.HOST_SUCCESS, TRANSACTION));
    }
}
