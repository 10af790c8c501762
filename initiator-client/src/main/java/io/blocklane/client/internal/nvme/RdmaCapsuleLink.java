package io.blocklane.client.internal.nvme;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.rdma.RdmaLink;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Login;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.RdmaSetup;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.QueuePair;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * NVMe/RDMA. Data moves straight between the target and the caller's memory, unless it is small enough for the capsule.
 */
final class RdmaCapsuleLink implements Link {
    private static final int MAX_IN_CAPSULE_BYTES = 4096;

    private final RdmaLink link;
    private final QueuePair.Receiver receiver = this::onReceive;
    private final ByteBuffer completion = ByteBuffer.allocate(Cqe.SIZE);
    private @Nullable Commands commands;
    private int inCapsuleBytes;

    private RdmaCapsuleLink(RdmaLink link) {
        this.link = link;
    }

    static Link connect(Fabric fabric, Login login, RdmaSetup.Request request) throws IOException {
        Duration timeout = login.settings().railTimeout();
        RdmaLink link = new RdmaLink(
                fabric.resolve(login.uri().resolve(), login.typeOfService(), timeout),
                request.entries(),
                Cqe.SIZE,
                request.entries(),
                Sqe.SIZE + (request.queueId() == Fabrics.Connect.ADMIN_QUEUE ? 0 : MAX_IN_CAPSULE_BYTES));
        try {
            link.connect(request.encode(), timeout);
            return new RdmaCapsuleLink(link);
        } catch (IOException e) {
            link.close();
            if (e instanceof RdmaException.Rejected rejected) {
                Optional<RdmaSetup.Rejection> reason = RdmaSetup.Rejection.parse(rejected.privateData());
                throw login.refusal(
                        reason.map(known ->
                                        known.name().toLowerCase(Locale.ROOT).replace('_', ' '))
                                .orElse("it rejected the connection"),
                        reason.isEmpty() || reason.get() == RdmaSetup.Rejection.NO_RESOURCES);
            }
            throw e;
        }
    }

    @Override
    public void allowInCapsule(int bytes) {
        inCapsuleBytes = Math.min(bytes, MAX_IN_CAPSULE_BYTES);
    }

    @Override
    public boolean trySend(NvmeCommand command) throws RdmaException {
        boolean inCapsule = command.direction == Direction.OUT && command.length <= inCapsuleBytes;
        boolean exposed = !inCapsule && command.direction != Direction.NONE;
        if (link.queuePair.sendRoom() == 0 || (exposed && !link.expose(command))) {
            return false;
        }
        int offset = link.sendOffset(command.id());
        if (inCapsule) {
            Sqe.Sgl.TYPE.put(command.entry, Sqe.Sgl.IN_CAPSULE);
            Sqe.Sgl.LENGTH.put(command.entry, command.length);
            link.messages.put(offset + Sqe.SIZE, command.memory, command.start, command.length);
        } else {
            Sqe.Sgl.TYPE.put(command.entry, Sqe.Sgl.KEYED);
            Sqe.Sgl.ADDRESS.put(command.entry, command.remoteAddress());
            Sqe.Sgl.KEYED_LENGTH.put(command.entry, command.length);
            Sqe.Sgl.KEY.put(command.entry, command.remoteKey());
        }
        link.messages.put(offset, command.entry, 0, Sqe.SIZE);
        link.send(command.id(), Sqe.SIZE + (inCapsule ? command.length : 0));
        return true;
    }

    @Override
    public int poll(Commands queue) throws IOException {
        commands = queue;
        return link.poll(receiver);
    }

    private void onReceive(int index, int length) throws MalformedException {
        if (length < Cqe.SIZE) {
            throw new MalformedException("the target sent a message of " + length + " bytes");
        }
        completion.put(0, link.messages, link.receiveOffset(index), Cqe.SIZE);
        link.repost(index);
        NvmeCommand command = requireNonNull(commands).inFlight(Cqe.COMMAND_ID.getInt(completion));
        command.answer(Cqe.STATUS.getInt(completion), Cqe.RESULT.get(completion));
        link.finish(command);
        commands.completed(command);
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
