package io.blocklane.internal.proto.nvme.auth;

import io.blocklane.internal.proto.nvme.BytesField;
import io.blocklane.internal.proto.nvme.LeField;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The controller's side of one authentication. It is given the host's messages in turn, and {@link #answer} is what the
 * host should receive next. A key exchange takes milliseconds, so no poller thread may call {@link #accept}.
 */
public final class ControllerAuthentication {
    private enum State {
        NEW,
        CHALLENGED,
        HOST_PROVEN,
        FAILED
    }

    private final DhchapKeys keys;
    private final String hostNqn;
    private final String subsystemNqn;
    private final int sequence = Responses.newSequence();
    private final BigInteger exponent = DhGroup.newExponent();
    private State state = State.NEW;
    private int transaction;
    private Hash hash = Hash.SHA_256;
    private DhGroup group = DhGroup.NONE;
    private byte[] challenge = {};
    private @Nullable ByteBuffer answer;

    /** The two names must be spelt as in the Connect command. */
    public ControllerAuthentication(DhchapKeys keys, String hostNqn, String subsystemNqn) {
        this.keys = keys;
        this.hostNqn = hostNqn;
        this.subsystemNqn = subsystemNqn;
    }

    /** Whether the message starts an authentication, which a host may do again at any time. */
    public static boolean isStart(ByteBuffer message) {
        return message.limit() >= Message.HEADER_SIZE && Message.KIND.get(message) == Message.NEGOTIATE;
    }

    public boolean isHostProven() {
        return state == State.HOST_PROVEN;
    }

    /** The message that waits for the host, if there is one. After a failure, it tells the host the reason. */
    public @Nullable ByteBuffer answer() {
        return answer;
    }

    public void accept(ByteBuffer message) throws AuthenticationException {
        try {
            Message.requireLength(message, Message.HEADER_SIZE);
            if (Message.KIND.get(message) == Message.HOST_FAILURE) {
                throw new AuthenticationException(
                        Message.FAILED,
                        isHostProven()
                                ? "it expects another controller key than its host record has"
                                : "it gave up on DH-HMAC-CHAP");
            }
            switch (state) {
                case NEW -> negotiate(message);
                case CHALLENGED -> verify(message);
                case HOST_PROVEN -> Message.require(message, Message.HOST_SUCCESS, transaction);
                case FAILED -> throw new AuthenticationException(Message.INCORRECT_MESSAGE, "it has failed already");
            }
        } catch (AuthenticationException e) {
            state = State.FAILED;
            answer = Message.failure(Message.CONTROLLER_FAILURE, transaction, e);
            throw e;
        }
    }

    private void negotiate(ByteBuffer message) throws AuthenticationException {
        transaction = Message.TRANSACTION.getInt(message);
        Message.require(message, Message.NEGOTIATE, transaction);
        if (Message.SECURE_CHANNEL.isSet(message)) {
            throw new AuthenticationException(
                    Message.SECURE_CHANNEL_MISMATCH, "it asks for TLS, which is not supported");
        }
        int protocols = Message.PROTOCOLS.getInt(message);
        Message.requireLength(message, Message.HEADER_SIZE + protocols * Message.DESCRIPTOR_SIZE);
        ByteBuffer offer = IntStream.range(0, protocols)
                .mapToObj(
                        i -> message.slice(Message.HEADER_SIZE + i * Message.DESCRIPTOR_SIZE, Message.DESCRIPTOR_SIZE))
                .filter(descriptor -> Message.PROTOCOL.get(descriptor) == Message.DH_HMAC_CHAP)
                .findFirst()
                .orElseThrow(
                        () -> new AuthenticationException(Message.PROTOCOL_UNUSABLE, "it does not offer DH-HMAC-CHAP"));
        hash = offered(offer, Message.HASHES, Message.HASH_COUNT)
                .flatMap(id -> Hash.of(id).stream())
                .findFirst()
                .orElseThrow(
                        () -> new AuthenticationException(Message.HASH_UNUSABLE, "it offers no known hash function"));
        group = offered(offer, Message.GROUPS, Message.GROUP_COUNT)
                .flatMap(id -> DhGroup.of(id).stream())
                .min(Comparator.naturalOrder())
                .orElseThrow(() ->
                        new AuthenticationException(Message.GROUP_UNUSABLE, "it offers no known Diffie-Hellman group"));
        challenge = Responses.newChallenge(hash);
        ByteBuffer next = Message.of(Message.CHALLENGE, transaction, challenge, group.publicValue(exponent));
        Message.HASH_LENGTH.put(next, hash.length());
        Message.HASH.put(next, hash.id);
        Message.GROUP.put(next, group.id);
        Message.DH_LENGTH.put(next, group.length());
        Message.SEQUENCE.put(next, sequence);
        answer = next;
        state = State.CHALLENGED;
    }

    private static Stream<Integer> offered(ByteBuffer offer, BytesField list, LeField count) {
        byte[] ids = list.get(offer);
        return IntStream.range(0, Math.min(ids.length, count.getInt(offer))).mapToObj(i -> Byte.toUnsignedInt(ids[i]));
    }

    private void verify(ByteBuffer reply) throws AuthenticationException {
        Message.require(reply, Message.REPLY, transaction);
        int length = hash.length();
        if (Message.HASH_LENGTH.get(reply) != length || Message.DH_LENGTH.get(reply) != group.length()) {
            throw new AuthenticationException(Message.INCORRECT_PAYLOAD, "its reply has values of the wrong length");
        }
        byte[] sharedSecret = group.sharedSecret(exponent, Message.value(reply, 2 * length, group.length()));
        Responses responses = new Responses(hash, sharedSecret, transaction, hostNqn, subsystemNqn);
        if (!MessageDigest.isEqual(
                Message.value(reply, 0, length), responses.ofHost(keys.secret(), challenge, sequence))) {
            throw new AuthenticationException(Message.FAILED, "its DH-HMAC-CHAP key is not the one in its host record");
        }
        boolean mutual = Message.IS_MUTUAL.isSet(reply);
        ByteBuffer next =
                Message.of(Message.CONTROLLER_SUCCESS, transaction, mutual ? respond(reply, responses) : new byte[0]);
        Message.HASH_LENGTH.put(next, length);
        Message.IS_MUTUAL.put(next, mutual);
        answer = next;
        state = State.HOST_PROVEN;
    }

    private byte[] respond(ByteBuffer reply, Responses responses) throws AuthenticationException {
        byte[] hostChallenge = Message.value(reply, hash.length(), hash.length());
        if (keys.mutualSecret() == null) {
            throw new AuthenticationException(
                    Message.FAILED, "it asks for mutual authentication, but its host record has no controller key");
        }
        if (Arrays.equals(hostChallenge, challenge)) {
            throw new AuthenticationException(Message.FAILED, "it sent the controller's own challenge back");
        }
        return responses.ofController(keys.mutualSecret(), hostChallenge, Message.SEQUENCE.getInt(reply));
    }
}
