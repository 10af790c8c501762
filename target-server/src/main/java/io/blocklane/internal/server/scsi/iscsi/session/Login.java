package io.blocklane.internal.server.scsi.iscsi.session;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.proto.iscsi.TextKeys;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.Exports;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The login phase: one response for each request, until it ends in a {@link Result} or a {@link LoginFailure}. */
final class Login {
    private static final int MAX_REQUESTS = 64;
    private static final int MAX_NAME_BYTES = 223;

    /** @param target null in a discovery session */
    record Result(
            Initiator.Iscsi initiator,
            @Nullable Destination target,
            SessionParameters parameters,
            int receiveLimit,
            IscsiTarget.LiveSession session) {}

    /** @param result null unless this is the last response of the login */
    record Reply(Pdu header, ByteBuffer text, @Nullable Result result) {}

    private final IscsiTarget service;
    private final Datamover connection;
    private final Negotiation negotiation;
    private final ByteArrayOutputStream text = new ByteArrayOutputStream();
    private Initiator.@Nullable Iscsi initiator;
    private @Nullable Authentication authentication;
    private @Nullable String target;
    /** The session that the request names by its handle (TSIH), or null if there is none. */
    private IscsiTarget.@Nullable LiveSession continued;

    private boolean discovery;
    private int requests;
    private int textBytes;
    private int stage;
    private int receiveLimit = LoginPdu.MAX_DATA;
    private boolean limitDeclared;

    Login(IscsiTarget service, Datamover connection) {
        this.service = service;
        this.connection = connection;
        negotiation = new Negotiation(connection.isRdma());
    }

    boolean hasBegun() {
        return requests > 0;
    }

    String describeInitiator() {
        return initiator == null ? connection.peerAddress().getAddress().getHostAddress() : initiator.describe();
    }

    /** Describes the kind of login for the log. */
    String describePurpose() {
        return discovery ? "the discovery" : "the login";
    }

    static Pdu responseTo(Pdu request) {
        return Pdu.of(Pdu.LOGIN_RESPONSE, request.taskTag())
                .with(Pdu.FINAL, false)
                .with(LoginPdu.ISID, request.get(LoginPdu.ISID))
                .with(LoginPdu.TSIH, request.get(LoginPdu.TSIH));
    }

    Reply onRequest(Pdu request, byte[] data) throws LoginFailure, MalformedException {
        checkHeader(request, data.length);
        Pdu response = responseTo(request).with(LoginPdu.CURRENT_STAGE, stage);
        text.writeBytes(data);
        if (request.isSet(Pdu.CONTINUE)) {
            return new Reply(response, ByteBuffer.allocate(0), null);
        }
        ByteBuffer answers = TextKeys.encode(answer(TextKeys.parse(text.toByteArray()), request));
        text.reset();
        if (answers.limit() > LoginPdu.MAX_DATA) {
            throw new MalformedException("it sent more keys than one response can answer");
        }
        if (!request.isSet(Pdu.FINAL) || !requireNonNull(authentication).isDone()) {
            return new Reply(response, answers, null);
        }
        stage = request.getInt(LoginPdu.NEXT_STAGE);
        response.with(Pdu.FINAL, true).with(LoginPdu.NEXT_STAGE, stage);
        if (stage != LoginPdu.FULL_FEATURE) {
            return new Reply(response, answers, null);
        }
        Result result = result(request);
        return new Reply(response.with(LoginPdu.TSIH, result.session().handle()), answers, result);
    }

    private void checkHeader(Pdu request, int dataLength) throws LoginFailure, MalformedException {
        int current = request.getInt(LoginPdu.CURRENT_STAGE);
        if (requests++ == 0) {
            stage = current;
        }
        textBytes += dataLength;
        if (requests > MAX_REQUESTS || textBytes > TextKeys.MAX_BYTES) {
            throw new MalformedException("its login has more than " + MAX_REQUESTS + " requests or 64 KiB of text");
        }
        if (request.isSet(LoginPdu.MIN_VERSION)) {
            throw new LoginFailure(LoginStatus.UNSUPPORTED_VERSION, "it needs a later version of iSCSI");
        }
        int next = request.getInt(LoginPdu.NEXT_STAGE);
        boolean forwards =
                next == LoginPdu.FULL_FEATURE || (next == LoginPdu.OPERATIONAL && current == LoginPdu.SECURITY);
        if (current != stage
                || current > LoginPdu.OPERATIONAL
                || (request.isSet(Pdu.FINAL) && (!forwards || request.isSet(Pdu.CONTINUE)))) {
            throw new MalformedException("its login stages are out of order");
        }
    }

    private Map<String, String> answer(Map<String, String> keys, Pdu request) throws LoginFailure, MalformedException {
        Map<String, String> answers = new LinkedHashMap<>();
        if (authentication == null) {
            authentication = identify(keys, request.get(LoginPdu.ISID));
            continued = service.findSession(sessionName(), request.getInt(LoginPdu.TSIH))
                    .orElse(null);
            if (continued != null) {
                negotiation.inherit(continued.sessionWide());
            }
            if (target != null) {
                answers.put(TextKeys.PORTAL_GROUP, service.portalGroup());
            }
        }
        if (stage == LoginPdu.SECURITY) {
            answers.putAll(authentication.answer(keys));
            keys.keySet().removeIf(Authentication::owns);
        } else if (!authentication.isDone()) {
            authentication.skip();
        }
        answers.putAll(negotiation.answer(keys));
        if (stage == LoginPdu.OPERATIONAL && !limitDeclared && !negotiation.agreedOnRdma()) {
            limitDeclared = true;
            receiveLimit = connection.isRdma() || target == null ? LoginPdu.MAX_DATA : Negotiation.TCP_RECEIVE_LIMIT;
            answers.put(TextKeys.MAX_RECEIVE_SEGMENT, Integer.toString(receiveLimit));
        }
        return answers;
    }

    private Authentication identify(Map<String, String> keys, long isid) throws LoginFailure {
        Initiator.Iscsi claimed = new Initiator.Iscsi(
                name(keys, TextKeys.INITIATOR_NAME),
                isid,
                connection.peerAddress().getAddress(),
                null);
        initiator = claimed;
        target = switch (keys.getOrDefault(TextKeys.SESSION_TYPE, "Normal")) {
            case "Normal" -> name(keys, TextKeys.TARGET_NAME);
            case "Discovery" -> null;
            default -> throw new LoginFailure(LoginStatus.SESSION_TYPE_NOT_SUPPORTED, "its session type is unknown");
        };
        discovery = target == null;
        return new Authentication(
                Access.hostOf(service.core().exports().catalog(), claimed).orElse(null),
                !discovery
                        ? Authentication.Purpose.SESSION
                        : service.options().openDiscovery()
                                ? Authentication.Purpose.OPEN_DISCOVERY
                                : Authentication.Purpose.DISCOVERY);
    }

    private IscsiTarget.SessionName sessionName() {
        return new IscsiTarget.SessionName(
                requireNonNull(initiator).portName(), Objects.requireNonNullElse(target, ""));
    }

    /**
     * Returns the session's handle (TSIH). A login with a live session's handle and connection id replaces that
     * connection (connection reinstatement in RFC 7143). The handle is checked only after authentication, so that an
     * unauthenticated peer cannot learn which sessions exist.
     */
    private int sessionHandle(Pdu request) throws LoginFailure {
        if (!request.isSet(LoginPdu.TSIH)) {
            return service.nextSessionHandle();
        }
        if (continued == null || continued.mover().isRdma() != connection.isRdma()) {
            throw new LoginFailure(LoginStatus.NO_SUCH_SESSION, "it wants to continue a session that does not exist");
        }
        if (continued.connectionId() != request.getInt(LoginPdu.CONNECTION_ID)) {
            throw new LoginFailure(
                    LoginStatus.TOO_MANY_CONNECTIONS,
                    "it wants to add a connection to a session, and a session has only one");
        }
        return continued.handle();
    }

    private static String name(Map<String, String> keys, String key) throws LoginFailure {
        String name = keys.getOrDefault(key, "");
        if (name.isEmpty() || name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw new LoginFailure(
                    name.isEmpty() ? LoginStatus.MISSING_PARAMETER : LoginStatus.INITIATOR_ERROR,
                    key + " is missing, or longer than " + MAX_NAME_BYTES + " bytes");
        }
        return Names.fold(name);
    }

    private Result result(Pdu request) throws LoginFailure {
        ChapCredentials proven = requireNonNull(authentication).proven();
        Initiator.Iscsi who = proven == null
                ? requireNonNull(initiator)
                : requireNonNull(initiator).having(proven);
        Destination destination =
                target == null ? null : service.core().exports().find(target).orElse(null);
        if (target != null && destination == null) {
            if (!service.core().exports().knowsEveryTarget()) {
                throw new LoginFailure(LoginStatus.SERVICE_UNAVAILABLE, Exports.CATALOG_STALE_REASON);
            }
            throw new LoginFailure(
                    LoginStatus.NO_SUCH_TARGET,
                    "there is no target " + Names.quote(target) + "; see `blocklane export list`");
        }
        int handle = sessionHandle(request);
        if (target != null && connection.isRdma() && !negotiation.agreedOnRdma()) {
            throw new LoginFailure(LoginStatus.INITIATOR_ERROR, "it came over RDMA without offering RDMAExtensions");
        }
        return new Result(
                who,
                destination,
                negotiation.result(),
                receiveLimit,
                new IscsiTarget.LiveSession(
                        sessionName(),
                        handle,
                        request.getInt(LoginPdu.CONNECTION_ID),
                        negotiation.sessionWide(),
                        connection));
    }
}
