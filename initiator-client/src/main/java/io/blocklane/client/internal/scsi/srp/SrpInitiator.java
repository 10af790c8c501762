package io.blocklane.client.internal.scsi.srp;

import io.blocklane.client.internal.rdma.RdmaLink;
import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.scsi.ScsiTransport;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Identity;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.srp.MemoryDescriptor;
import io.blocklane.internal.proto.srp.PortId;
import io.blocklane.internal.proto.srp.SrpIu;
import io.blocklane.internal.proto.srp.SrpLogin;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.proto.srp.SrpResponse;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One SRP channel. Data moves straight between the target and the caller's memory. */
public final class SrpInitiator implements ScsiTransport {
    private static final int DEPTH = 128;
    /** Extra buffers for the requests that a target may send, and for the responses to them. */
    private static final int SPARE = 4;
    /** The maximum IU length. LIO applies it to responses too, so it leaves room for sense data. */
    private static final int IU_LENGTH = 512;

    private static final long RESET_TAG = DEPTH;

    private final RdmaLink link;
    private final SrpRequest request;
    private final SrpResponse response;
    private final @Nullable ScsiCommand[] commands = new ScsiCommand[DEPTH];
    private final BitSet busy = new BitSet(DEPTH);
    private final Queue<ScsiCommand> done = new ArrayDeque<>();
    private final QueuePair.Receiver receiver = this::onReceive;
    private long credits;
    private int nextSpare;
    private boolean resetting;

    private SrpInitiator(RdmaLink link, long credits) {
        this.link = link;
        this.credits = credits;
        request = new SrpRequest(link.messages);
        response = new SrpResponse(link.messages);
    }

    public static ScsiTransport connect(Fabric fabric, Login as) throws IOException {
        Identity identity = as.settings().identity();
        Duration timeout = as.settings().railTimeout();
        if (identity.chap() != null && identity.chap().mutualSecret() != null) {
            throw new RefusedException(
                    "SRP has no authentication, so the target cannot prove itself: use iser:// or iscsi:// for mutual CHAP");
        }
        PortId target = PortId.parse(as.targetName()).orElseGet(() -> PortId.ofTarget(as.targetName()));
        // If other paths share the port id, log in as an additional channel, so that their channels stay open.
        SrpLogin.Request login = new SrpLogin.Request(
                0,
                SrpLogin.DIRECT_AND_INDIRECT,
                !as.hasOwnNexus(),
                IU_LENGTH,
                identity.srpPort(as.portNumber()),
                target,
                SrpLogin.NO_IMMEDIATE_DATA);
        RdmaLink link = new RdmaLink(
                fabric.resolve(as.uri().resolve(), as.typeOfService(), timeout),
                DEPTH + SPARE,
                IU_LENGTH,
                DEPTH + SPARE,
                IU_LENGTH);
        try {
            return new SrpInitiator(
                    link,
                    SrpLogin.Response.parse(link.connect(login.encode(), timeout))
                            .credits());
        } catch (IOException e) {
            link.close();
            if (e instanceof RdmaException.Rejected rejected) {
                SrpLogin.Reason reason =
                        SrpLogin.Reject.parse(rejected.privateData()).reason();
                throw as.refusal(reason.meaning(), reason == SrpLogin.Reason.NO_RESOURCES);
            }
            throw e;
        }
    }

    @Override
    public boolean isRdma() {
        return true;
    }

    @Override
    public String portalGroup() {
        return "SRP";
    }

    @Override
    public boolean trySubmit(ScsiCommand command) throws RdmaException {
        int tag = busy.nextClearBit(0);
        if (credits < 1
                || tag == DEPTH
                || link.queuePair.sendRoom() <= SPARE
                || (command.direction != Direction.NONE && !link.expose(command))) {
            return false;
        }
        int offset = link.sendOffset(tag);
        int length = SrpRequest.SIZE;
        request.moveTo(offset);
        request.beginCommand(tag, command.lun(), command.cdb);
        if (command.direction != Direction.NONE) {

            request.setFormat(command.direction == Direction.OUT, SrpRequest.DIRECT, 0);
            MemoryDescriptor.put(
                    link.messages, offset + length, command.remoteAddress(), command.remoteKey(), command.length);
            length += MemoryDescriptor.SIZE;
        }
        busy.set(tag);
        commands[tag] = command;
        credits--;
        link.send(tag, length);
        return true;
    }

    @Override
    public int poll(Consumer<ScsiCommand> completed) throws IOException {
        try {
            return link.poll(receiver);
        } finally {
            for (ScsiCommand command = done.poll(); command != null; command = done.poll()) {
                completed.accept(command);
            }
        }
    }

    private void onReceive(int index, int length) throws IOException {
        if (length < SrpIu.MIN_SIZE) {
            throw new MalformedException("the target sent a message of " + length + " bytes");
        }
        response.moveTo(link.receiveOffset(index));
        switch (response.opcode()) {
            case SrpIu.RESPONSE -> onResponse(length);
            case SrpIu.CREDIT_REQUEST -> acknowledge(SrpIu.CREDIT_RESPONSE);
            case SrpIu.EVENT_REQUEST -> acknowledge(SrpIu.EVENT_RESPONSE);
            case SrpIu.TARGET_LOGOUT -> throw new IOException("the target logged us out");
            default -> throw new MalformedException("the target sent a message of unknown type " + response.opcode());
        }
        credits += response.creditDelta();
        link.repost(index);
    }

    private void onResponse(int length) throws MalformedException {
        response.validate(length);
        if (resetting && response.tag() == RESET_TAG) {
            if (!response.hasResult() || response.result() != SrpResponse.FUNCTION_COMPLETE) {
                throw new MalformedException("the target refused to reset the logical unit");
            }
            resetting = false;
            return;
        }
        long tag = response.tag();
        ScsiCommand command = tag >= 0 && tag < DEPTH ? commands[(int) tag] : null;
        if (command == null || (response.hasResult() && response.result() != SrpResponse.FUNCTION_COMPLETE)) {
            throw new MalformedException(
                    command == null
                            ? "the target answered a command that we did not send"
                            : "the target could not read a command");
        }
        commands[(int) tag] = null;
        busy.clear((int) tag);
        command.setOutcome(response.status(), response.sense(), response.residual());
        link.finish(command);
        done.add(command);
    }

    private void acknowledge(int opcode) throws MalformedException {
        if (link.queuePair.sendRoom() == 0) {
            throw new MalformedException("the target sends requests without waiting for their answers");
        }
        nextSpare = (nextSpare + 1) % SPARE;
        request.moveTo(link.sendOffset(DEPTH + nextSpare));
        request.begin(opcode, response.tag(), 0, SrpIu.MIN_SIZE);
        link.send(DEPTH + nextSpare, SrpIu.MIN_SIZE);
    }

    @Override
    public void resetLogicalUnit(int lun, Duration timeout) throws IOException {
        request.moveTo(link.sendOffset(0));
        request.beginTaskManagement(RESET_TAG, Lun.encode(lun), SrpRequest.LOGICAL_UNIT_RESET, 0);
        resetting = true;
        credits--;
        link.send(0, SrpRequest.SIZE);
        await(() -> !resetting, none -> {}, timeout);
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        link.watch(waiter);
    }

    @Override
    public void forgetRetiredMemory() {
        link.forgetRetiredMemory();
    }

    @Override
    public void close() {
        link.close();
    }
}
