package io.blocklane.internal.proto.iscsi;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.MalformedException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The CHAP algorithms and their encoding in iSCSI text keys (RFC 1994 and RFC 7143), for initiator and target. */
public enum Chap {
    // In the order offered. The tgt target takes 7 to mean SHA-1, so MD5 must come before SHA-256.
    SHA3_256("8", "SHA3-256"),
    MD5("5", "MD5"),
    SHA_256("7", "SHA-256"),
    SHA_1("6", "SHA-1");

    public static final String METHOD = "CHAP";
    public static final String ALGORITHM = "CHAP_A";
    public static final String IDENTIFIER = "CHAP_I";
    public static final String CHALLENGE = "CHAP_C";

    private static final String NAME = "CHAP_N";
    private static final String RESPONSE = "CHAP_R";
    private static final int MAX_IDENTIFIER = 255;
    private static final int MAX_BINARY_LENGTH = 1024;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final String number;
    private final String digest;

    Chap(String number, String digest) {
        this.number = number;
        this.digest = digest;
    }

    public static Optional<Chap> of(String number) {
        return Stream.of(values())
                .filter(algorithm -> algorithm.number.equals(number))
                .findAny();
    }

    public String number() {
        return number;
    }

    /** Returns a new random CHAP_I and CHAP_C. The challenge is as long as the digest, because LIO requires that. */
    public Map<String, String> challenge() {
        byte[] challenge = new byte[newDigest().getDigestLength()];
        RANDOM.nextBytes(challenge);
        Map<String, String> keys = new LinkedHashMap<>();
        keys.put(IDENTIFIER, Integer.toString(RANDOM.nextInt(MAX_IDENTIFIER + 1)));
        keys.put(CHALLENGE, encode(challenge));
        return keys;
    }

    /** Returns the CHAP_N and CHAP_R that answer the CHAP_I and CHAP_C in {@code challenge}. */
    public Map<String, String> answer(Map<String, String> challenge, String user, String secret)
            throws MalformedException {
        Map<String, String> keys = new LinkedHashMap<>();
        keys.put(NAME, user);
        keys.put(RESPONSE, encode(response(challenge, secret)));
        return keys;
    }

    public boolean isAnswered(Map<String, String> challenge, Map<String, String> answer, String user, String secret)
            throws MalformedException {
        return MessageDigest.isEqual(response(challenge, secret), binary(answer, RESPONSE))
                && user.equals(answer.get(NAME));
    }

    /**
     * Detects a reflection attack, in which a peer sends our own challenge back so that we compute the answer for it.
     */
    public static boolean isReflected(Map<String, String> ours, Map<String, String> theirs) throws MalformedException {
        return Arrays.equals(binary(ours, CHALLENGE), binary(theirs, CHALLENGE));
    }

    private byte[] response(Map<String, String> challenge, String secret) throws MalformedException {
        long identifier = TextKeys.number(challenge.getOrDefault(IDENTIFIER, ""));
        if (identifier < 0 || identifier > MAX_IDENTIFIER) {
            throw new MalformedException(IDENTIFIER + " is missing or out of range");
        }
        MessageDigest hash = newDigest();
        hash.update((byte) identifier);
        hash.update(secret.getBytes(UTF_8));
        return hash.digest(binary(challenge, CHALLENGE));
    }

    private MessageDigest newDigest() {
        try {
            return MessageDigest.getInstance(digest);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("this JVM has no " + digest, e);
        }
    }

    private static String encode(byte[] value) {
        return "0x" + HexFormat.of().formatHex(value);
    }

    private static byte[] binary(Map<String, String> keys, String key) throws MalformedException {
        String text = keys.getOrDefault(key, "");
        byte[] value = new byte[0];
        try {
            if (text.regionMatches(true, 0, "0x", 0, 2)) {
                value = HexFormat.of().parseHex("0".repeat(text.length() % 2) + text.substring(2));
            } else if (text.regionMatches(true, 0, "0b", 0, 2)) {
                value = Base64.getDecoder().decode(text.substring(2));
            }
        } catch (IllegalArgumentException e) {
            throw new MalformedException(key + " is neither hexadecimal nor base64");
        }
        if (value.length == 0 || value.length > MAX_BINARY_LENGTH) {
            throw new MalformedException(key + " is missing, or longer than " + MAX_BINARY_LENGTH + " bytes");
        }
        return value;
    }
}
