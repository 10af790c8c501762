package io.blocklane.internal.proto.iscsi;

import com.fasterxml.jackson.annotation.JsonProperty;
import org.jspecify.annotations.Nullable;

/**
 * CHAP names and secrets. With the mutual pair, the target also authenticates itself to the initiator. The messages of
 * the constructor's exceptions never contain a secret.
 */
public record ChapCredentials(
        @JsonProperty("user") String user,
        @JsonProperty("secret") String secret,
        @JsonProperty("mutualUser") @Nullable String mutualUser,
        @JsonProperty("mutualSecret") @Nullable String mutualSecret) {
    /** Twelve characters are 96 bits. RFC 7143 allows a shorter secret only under IPsec, and Windows never does. */
    private static final int MIN_SECRET = 12;

    private static final int MAX_LENGTH = 255;

    public ChapCredentials {
        check("CHAP", user, secret);
        if (mutualUser != null || mutualSecret != null) {
            check("mutual CHAP", mutualUser, mutualSecret);
            if (secret.equals(mutualSecret)) {
                throw new IllegalArgumentException(
                        "the two CHAP secrets must differ, or a challenge could be reflected");
            }
        }
    }

    private static void check(String kind, @Nullable String user, @Nullable String secret) {
        if (user == null || !user.matches("[ -~]{1," + MAX_LENGTH + "}")) {
            throw new IllegalArgumentException(
                    "the " + kind + " user must be 1 to " + MAX_LENGTH + " printable ASCII characters");
        }
        if (secret == null || secret.length() < MIN_SECRET || secret.length() > MAX_LENGTH) {
            throw new IllegalArgumentException(
                    "the " + kind + " secret must have " + MIN_SECRET + " to " + MAX_LENGTH + " characters");
        }
    }

    @Override
    public String toString() {
        return "CHAP user " + user;
    }
}
