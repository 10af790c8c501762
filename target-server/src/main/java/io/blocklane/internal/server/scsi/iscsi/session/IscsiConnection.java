package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The iSCSI side of one connection. The {@link Datamover} feeds it PDUs on the poller thread. They go to a
 * {@link Login} during the login phase, and to an {@link IscsiSession} in the full feature phase.
 */
public final class IscsiConnection implements PduDecoder.Handler {
    private static final Logger LOG = LoggerFactory.getLogger(IscsiConnection.class);

    private final IscsiTarget service;
    private final Datamover mover;
    private final SequenceNumbers numbers = new SequenceNumbers();
    private final Login login;
    private final long openedAt = System.nanoTime();
    private ByteBuffer loginText = ByteBuffer.allocate(0);
    private @Nullable IscsiSession session;
    private @Nullable String sessionName;
    private IscsiTarget.@Nullable LiveSession listed;
    private boolean endLogged;

    public IscsiConnection(IscsiTarget service, Datamover mover) {
        this.service = service;
        this.mover = mover;
        login = new Login(service, mover);
    }

    /** Counts the connection among those that are logging in. Call this once the datamover is ready for calls. */
    public void open() {
        service.addPendingLogin(mover);
    }

    public SequenceNumbers numbers() {
        return numbers;
    }

    @Override
    public void onHeader(Pdu header) throws IOException {
        if (session != null) {
            session.onHeader(header);
        } else if (header.opcode() != Pdu.LOGIN) {
            throw new MalformedException("it sent something other than an iSCSI login");
        } else if (header.dataLength() > LoginPdu.MAX_DATA) {
            throw new MalformedException(
                    "a login request claims " + header.dataLength() + " bytes, and the limit is " + LoginPdu.MAX_DATA);
        } else {
            loginText = ByteBuffer.allocate(header.dataLength());
        }
    }

    @Override
    public void onData(ByteBuffer source, int index, int length) {
        if (session != null) {
            session.onData(source, index, length);
        } else {
            loginText.put(source.slice(index, length));
        }
    }

    /** Returns the memory that the current PDU's next bytes of data belong in, or null if they are for no command. */
    public @Nullable ByteBuffer placeOfNextData(int length) {
        return session == null ? null : session.placeOfNextData(length);
    }

    @Override
    public void onEnd(Pdu header) throws IOException {
        if (session != null) {
            session.onEnd(header);
            return;
        }
        if (!login.hasBegun()) {
            numbers.startAt(header);
        }
        try {
            Login.Reply reply = login.onRequest(header, loginText.array());
            Login.Result result = reply.result();
            if (result != null) {
                session = enter(result);
            }
            mover.send(reply.header(), reply.text());
            if (result != null) {
                mover.startFullFeature(result.parameters());
            }
        } catch (LoginFailure e) {
            refuse(header, e.status, e.getMessage());
        } catch (MalformedException e) {
            refuse(header, LoginStatus.INITIATOR_ERROR, e.getMessage());
        }
    }

    private IscsiSession enter(Login.Result result) throws LoginFailure {
        IscsiSession entered = new IscsiSession(service, mover, numbers, result);
        Destination target = result.target();
        if (target != null) {
            try {
                service.core().exports().authorize(result.initiator(), target.target());
                service.core()
                        .login(
                                result.initiator(),
                                target,
                                mover.isRdma() ? Transport.ISER : Transport.ISCSI,
                                entered.createTasks(),
                                true);
            } catch (LoginRefusedException.OverLimit | IOException e) {
                throw new LoginFailure(LoginStatus.OUT_OF_RESOURCES, e.getMessage());
            } catch (LoginRefusedException e) {
                throw new LoginFailure(LoginStatus.ACCESS_DENIED, e.getMessage());
            }
            listed = result.session();
            service.addSession(listed);
            service.removePendingLogin(mover);
            sessionName = (mover.isRdma() ? "iSER" : "iSCSI") + " session from "
                    + result.initiator().describe() + " to " + target.name();
            LOG.info("{} opened in lane {} ({})", sessionName, target.lane().name(), mover.describeRoute());
        }
        return entered;
    }

    private void refuse(Pdu request, LoginStatus status, @Nullable String reason) {
        endLogged = true;
        service.core().exports().refusals().refused(login.describePurpose(), login.describeInitiator(), reason);
        mover.send(Login.responseTo(request).with(LoginPdu.STATUS, status.code()), ByteBuffer.allocate(0));
        mover.finish("its login was refused");
    }

    /** Enforces the login timeout. The datamover calls this about once a second. */
    public void tick(long now) {
        if (sessionName == null
                && now - openedAt > service.options().loginTimeout().toNanos()) {
            mover.close(
                    "its login or discovery took more than "
                            + service.options().loginTimeout().toSeconds() + " s",
                    false);
        }
    }

    /** Sends a NOP-In ping to an initiator that has been silent. */
    public void ping() {
        if (session != null) {
            session.ping();
        }
    }

    /**
     * Unregisters the connection, and writes the only log line for its end. A port scan or a finished discovery is not
     * logged.
     */
    public void onClosed(String reason, boolean orderly) {
        service.removePendingLogin(mover);
        if (listed != null) {
            service.removeSession(listed);
        }
        if (sessionName != null && orderly) {
            LOG.info("{} closed: {}", sessionName, reason);
        } else if (sessionName != null) {
            LOG.warn("{} closed: {}", sessionName, Names.plain(reason));
        } else if (!orderly && !endLogged) {
            service.core().exports().refusals().refused(login.describePurpose(), login.describeInitiator(), reason);
        }
    }
}
