package io.blocklane.client.internal.nvme;

import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Identity;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.auth.AuthenticationException;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.proto.nvme.auth.HostAuthentication;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The host's end of one queue. One thread uses a queue at a time, and none after an exception. */
final class HostQueue implements Link.Commands {
    /** The most data in a command that the session sends for its own purposes. */
    static final int CONTROL_BYTES = 8192;

    private static final int AUTHENTICATION_BYTES = 4096;

    private final Link link;
    private final Login login;
    private final int id;
    /** By command id. A queue is full with one entry left. */
    private final @Nullable NvmeCommand[] inFlight;

    private final BitSet busy = new BitSet();
    private final Queue<NvmeCommand> done = new ArrayDeque<>();
    /** Being pooled, this is registered for RDMA as it is, which spares an admin queue the large bounce buffers. */
    private final MemoryPool.Memory control = new MemoryPool().take(CONTROL_BYTES);
    /** The second of two fused commands, while it waits for room. Nothing else may be sent before it. */
    private @Nullable NvmeCommand secondFused;

    HostQueue(Link link, Login login, int id, int entries) {
        this.link = link;
        this.login = login;
        this.id = id;
        inFlight = new NvmeCommand[entries - 1];
    }

    Link link() {
        return link;
    }

    /** Sends Connect, and authenticates if the controller asks for that. Returns the controller's id. */
    int connect(int controllerId, long keepAliveMillis) throws IOException {
        Identity identity = login.settings().identity();
        ByteBuffer entry = Sqe.fabrics(Fabrics.CONNECT);
        Fabrics.Connect.QUEUE_ID.put(entry, id);
        Fabrics.Connect.QUEUE_SIZE.put(entry, inFlight.length);
        Fabrics.Connect.NO_FLOW_CONTROL.put(entry, true);
        Fabrics.Connect.KEEP_ALIVE_MILLIS.put(entry, keepAliveMillis);
        ByteBuffer data = ByteBuffer.allocate(Fabrics.Connect.DATA_SIZE);
        Fabrics.Connect.HOST_ID.putHex(data, identity.nvmeHostId(login.portNumber()));
        Fabrics.Connect.CONTROLLER_ID.put(data, controllerId);
        Fabrics.Connect.SUBSYSTEM_NQN.putTerminated(data, login.targetName());
        Fabrics.Connect.HOST_NQN.putTerminated(data, identity.nqn());
        NvmeCommand connect = exchange(entry, data);
        if (!connect.isSuccess()) {
            throw login.refusal(explainRefusal(connect), Status.allowsRetry(connect.status));
        }
        if (Fabrics.Connect.RESULT_NEEDS_TLS.in(connect.result) != 0) {
            throw login.refusal("it requires TLS, which this client does not have", false);
        }
        DhchapKeys keys = identity.dhchap();
        if (Fabrics.Connect.RESULT_MUST_AUTHENTICATE.in(connect.result) != 0) {
            authenticate(keys);
        } else if (keys != null
                && keys.mutualSecret() != null
                && isAdmin()
                && !login.targetName().equals(Nqn.DISCOVERY)) {
            throw login.refusal("it does not authenticate, so it cannot prove that it has the controller's key", false);
        }
        return (int) Fabrics.Connect.RESULT_CONTROLLER_ID.in(connect.result);
    }

    private boolean isAdmin() {
        return id == Fabrics.Connect.ADMIN_QUEUE;
    }

    private static String explainRefusal(NvmeCommand connect) {
        if (Status.HOST_NOT_ALLOWED.matches(connect.status)) {
            return "this host has no access to it";
        }
        if (Status.CONTROLLER_BUSY.matches(connect.status)) {
            return "it is busy, or at a limit; on a Blocklane server, `blocklane status` gives the reason";
        }
        return Status.INVALID_CONNECT_PARAMETERS.matches(connect.status)
                        && Fabrics.Connect.RESULT_INVALID_OFFSET.in(connect.result)
                                == Fabrics.Connect.SUBSYSTEM_NQN.offset()
                ? "there is no such subsystem"
                : Status.describe(connect.status);
    }

    private void authenticate(@Nullable DhchapKeys keys) throws IOException {
        if (keys == null) {
            throw login.refusal("it requires a DH-HMAC-CHAP key", false);
        }
        HostAuthentication.Channel channel = new HostAuthentication.Channel() {
            @Override
            public void send(ByteBuffer message) throws IOException {
                run(authentication(Fabrics.AUTHENTICATION_SEND, message.limit()), message);
            }

            @Override
            public ByteBuffer receive() throws IOException {
                return read(authentication(Fabrics.AUTHENTICATION_RECEIVE, AUTHENTICATION_BYTES), AUTHENTICATION_BYTES);
            }
        };
        try {
            HostAuthentication.run(channel, keys, login.settings().identity().nqn(), login.targetName());
        } catch (AuthenticationException e) {
            throw login.refusal(String.valueOf(e.getMessage()), false);
        }
    }

    private static ByteBuffer authentication(int type, int length) {
        ByteBuffer entry = Sqe.fabrics(type);
        Fabrics.Authentication.PROTOCOL.put(entry, Fabrics.Authentication.IN_BAND);
        Fabrics.Authentication.LENGTH.put(entry, length);
        return entry;
    }

    /** Queues a command, or both commands of a fused pair. Returns false if there is no room now. */
    boolean trySubmit(NvmeCommand command) throws IOException {
        int needed = command.partner == null ? 1 : 2;
        if (!sendSecondFused() || busy.cardinality() + needed > inFlight.length || !trySend(command)) {
            return false;
        }
        secondFused = command.partner;
        sendSecondFused();
        return true;
    }

    private boolean sendSecondFused() throws IOException {
        if (secondFused != null && trySend(secondFused)) {
            secondFused = null;
        }
        return secondFused == null;
    }

    private boolean trySend(NvmeCommand command) throws IOException {
        int commandId = busy.nextClearBit(0);
        Sqe.COMMAND_ID.put(command.entry, commandId);
        if (!link.trySend(command)) {
            return false;
        }
        busy.set(commandId);
        inFlight[commandId] = command;
        return true;
    }

    /** Passes on the completed commands; of a fused pair, the one that completes last. Returns the work done. */
    int poll(Consumer<NvmeCommand> completed) throws IOException {
        try {
            sendSecondFused();
            return link.poll(this);
        } finally {
            for (NvmeCommand command = done.poll(); command != null; command = done.poll()) {
                completed.accept(command);
            }
        }
    }

    @Override
    public NvmeCommand inFlight(int commandId) throws MalformedException {
        NvmeCommand command = commandId < inFlight.length ? inFlight[commandId] : null;
        if (command == null) {
            throw new MalformedException("the target answered a command that we did not send");
        }
        return command;
    }

    @Override
    public void completed(NvmeCommand command) {
        inFlight[command.id()] = null;
        busy.clear(command.id());
        if (command.partner == null || command.partner.answered) {
            done.add(command);
        }
    }

    /** Sends a command and blocks for its answer, good or not. No other command may be in flight. */
    void execute(NvmeCommand command) throws IOException {
        boolean rdma = login.uri().isRdma();
        Duration timeout = login.settings().railTimeout();
        long deadline = System.nanoTime() + timeout.toNanos();
        try (EventWaiter waiter = EventWaiter.open(!rdma, rdma)) {
            for (boolean submitted = false; !submitted || !busy.isEmpty() || secondFused != null; ) {
                long left = deadline - System.nanoTime();
                if (left < 0) {
                    throw new IOException("the NVMe target at " + login.uri().host() + ", port "
                            + login.uri().port() + ", did not answer within " + timeout.toMillis() + " ms");
                }
                submitted = submitted || trySubmit(command);
                if (poll(answer -> {}) == 0) {
                    link.watch(waiter);
                    waiter.sleep((int) TimeUnit.NANOSECONDS.toMillis(left) + 1);
                }
            }
        }
    }

    /** Executes a command that sends the content of {@code data}, or fills it. */
    NvmeCommand exchange(ByteBuffer entry, ByteBuffer data) throws IOException {
        control.bytes.put(0, data, 0, data.limit());
        NvmeCommand command = new NvmeCommand(null, entry, new CommandData(control.bytes, 0, data.limit(), control));
        execute(command);
        data.put(0, control.bytes, 0, data.limit());
        return command;
    }

    /** Like {@link #exchange}, but returns the command's result, and throws unless the command succeeds. */
    long run(ByteBuffer entry, ByteBuffer data) throws IOException {
        NvmeCommand command = exchange(entry, data);
        if (!command.isSuccess()) {
            throw new IOException("the target answered: " + Status.describe(command.status));
        }
        return command.result;
    }

    long run(ByteBuffer entry) throws IOException {
        return run(entry, ByteBuffer.allocate(0));
    }

    ByteBuffer read(ByteBuffer entry, int length) throws IOException {
        ByteBuffer data = ByteBuffer.allocate(length);
        run(entry, data);
        return data;
    }
}
