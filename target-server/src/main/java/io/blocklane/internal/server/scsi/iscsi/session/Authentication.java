package io.blocklane.internal.server.scsi.iscsi.session;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Chap;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.TextKeys;
import io.blocklane.internal.server.catalog.Host;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The security stage of a login: either no authentication, or CHAP in three rounds (method, algorithm, response). */
final class Authentication {
    private enum State {
        METHOD,
        ALGORITHM,
        RESPONSE,
        DONE
    }

    enum Purpose {
        SESSION,
        DISCOVERY,
        /** A discovery for which the configuration waives CHAP. */
        OPEN_DISCOVERY
    }

    private final Purpose purpose;
    private final @Nullable Host host;
    private final @Nullable ChapCredentials credentials;
    private State state = State.METHOD;
    private Chap algorithm = Chap.MD5;
    private Map<String, String> challenge = Map.of();

    Authentication(@Nullable Host host, Purpose purpose) {
        this.purpose = purpose;
        this.host = host;
        credentials = host == null ? null : host.chap();
    }

    static boolean owns(String key) {
        return key.equals(TextKeys.AUTH_METHOD) || key.startsWith(Chap.METHOD + "_");
    }

    boolean isDone() {
        return credentials == null || state == State.DONE;
    }

    /**
     * The credentials that the initiator has proven, or null if its host needs none. Valid once {@link #isDone}. An
     * open discovery counts as proven so that it lists the host's targets, but it cannot reach any of them.
     */
    @Nullable
    ChapCredentials proven() {
        return credentials;
    }

    Map<String, String> answer(Map<String, String> keys) throws LoginFailure, MalformedException {
        if (credentials == null) {
            if (keys.containsKey(TextKeys.AUTH_METHOD) && !offers(keys, TextKeys.NONE)) {
                throw failure(
                        "it insists on authentication, but no host record with CHAP matches both its IQN and its address");
            }
            return keys.containsKey(TextKeys.AUTH_METHOD) ? Map.of(TextKeys.AUTH_METHOD, TextKeys.NONE) : Map.of();
        }
        return switch (state) {
            case METHOD -> chooseMethod(keys);
            case ALGORITHM -> sendChallenge(keys);
            case RESPONSE -> checkResponse(keys, credentials);
            case DONE -> Map.of();
        };
    }

    private static boolean offers(Map<String, String> keys, String method) {
        return TextKeys.list(keys.getOrDefault(TextKeys.AUTH_METHOD, "")).contains(method);
    }

    private Map<String, String> chooseMethod(Map<String, String> keys) throws LoginFailure {
        if (!offers(keys, Chap.METHOD)) {
            skip();
            return keys.containsKey(TextKeys.AUTH_METHOD) ? Map.of(TextKeys.AUTH_METHOD, TextKeys.NONE) : Map.of();
        }
        state = State.ALGORITHM;
        return Map.of(TextKeys.AUTH_METHOD, Chap.METHOD);
    }

    private Map<String, String> sendChallenge(Map<String, String> keys) throws LoginFailure {
        algorithm = TextKeys.list(keys.getOrDefault(Chap.ALGORITHM, "")).stream()
                .flatMap(number -> Chap.of(number).stream())
                .findFirst()
                .orElseThrow(() -> failure("it offers no CHAP algorithm that we have"));
        challenge = algorithm.challenge();
        state = State.RESPONSE;
        Map<String, String> answers = new LinkedHashMap<>(Map.of(Chap.ALGORITHM, algorithm.number()));
        answers.putAll(challenge);
        return answers;
    }

    private Map<String, String> checkResponse(Map<String, String> keys, ChapCredentials expected)
            throws LoginFailure, MalformedException {
        if (!algorithm.isAnswered(challenge, keys, expected.user(), expected.secret())) {
            throw failure("its CHAP user or secret is not that of host '"
                    + requireNonNull(host).name() + "'");
        }
        Map<String, String> answers = Map.of();
        if (keys.containsKey(Chap.CHALLENGE) || keys.containsKey(Chap.IDENTIFIER)) {
            if (expected.mutualUser() == null || expected.mutualSecret() == null) {
                throw failure("it asks for mutual CHAP, which host '"
                        + requireNonNull(host).name() + "' does not have");
            }
            if (Chap.isReflected(challenge, keys)) {
                throw failure("it sent our own challenge back");
            }
            answers = algorithm.answer(keys, expected.mutualUser(), expected.mutualSecret());
        }
        state = State.DONE;
        return answers;
    }

    /** Handles an initiator that wants to continue without CHAP. Only an open discovery may do so. */
    void skip() throws LoginFailure {
        String refusal = "host '" + requireNonNull(host).name() + "' requires CHAP";
        if (purpose == Purpose.DISCOVERY) {
            throw failure(refusal
                    + " for discovery too: give the initiator its credentials there, or set iscsi.open-discovery");
        }
        if (purpose == Purpose.SESSION) {
            throw failure(refusal);
        }
        state = State.DONE;
    }

    private static LoginFailure failure(String reason) {
        return new LoginFailure(LoginStatus.AUTHENTICATION_FAILED, reason);
    }
}
