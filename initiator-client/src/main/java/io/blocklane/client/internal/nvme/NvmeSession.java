package io.blocklane.client.internal.nvme;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.Session;
import io.blocklane.client.internal.session.VolumeDescription;
import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A session with one namespace: a controller with one I/O queue. The session's thread drives the I/O queue, and a
 * {@link ControllerKeeper} runs the admin queue.
 *
 * <p>Each path has a host identifier of its own, as it has an initiator port of its own in SCSI. Reservations
 * therefore work alike in both protocols, and a new login can name the controller that it replaces.
 */
public final class NvmeSession implements Session {
    private static final int IO_QUEUE = 1;
    private static final int MAX_ENTRIES = 128;
    private static final int MIN_ENTRIES = 3;
    private static final int MAX_ATTEMPTS = 16;
    /** Blocklane can be told to end a lost controller, so its timeout may allow for long pauses of this process. */
    private static final Duration BLOCKLANE_KEEP_ALIVE = Duration.ofSeconds(30);

    private final NamespaceQueries namespace;
    private final VolumeDescription description;
    private final NvmeCodec codec;
    private final ControllerKeeper keeper;
    private final HostQueue io;
    private final Consumer<NvmeCommand> onAnswer = this::answered;
    private final Queue<NvmeCommand> followUps = new ArrayDeque<>();
    private final Queue<Answer> answeredQueries = new ConcurrentLinkedQueue<>();
    private Consumer<Command> completed = command -> {};
    /** The command that the queue last had no room for. It is offered again at every poll, so its encoding is kept. */
    private @Nullable NvmeCommand refused;

    private volatile @Nullable EventWaiter watcher;
    private boolean closed;

    @SuppressWarnings("this-escape")
    private NvmeSession(NvmeConnector connector, AdminQueue admin) throws IOException {
        namespace = new NamespaceQueries(
                admin,
                admin.identify(Identify.CONTROLLER, 0),
                connector.login().uri().lun());
        if (namespace.isBlocklane()) {
            admin.setFeature(Admin.Feature.KEEP_ALIVE_TIMER, BLOCKLANE_KEEP_ALIVE.toMillis());
        }
        description = namespace.describe();
        codec = new NvmeCodec(namespace.nsid(), description.geometry().blockSize());
        keeper = new ControllerKeeper(namespace, this::wake);
        // This reads the ANA log before there is an I/O queue, so a standby node knows that no write will come.
        keeper.inspect();
        io = connectIoQueue(connector, admin, namespace.controller());
        keeper.start();
    }

    public static Session connect(NvmeConnector connector) throws IOException {
        AdminQueue admin = new AdminQueue(connector);
        try {
            return new NvmeSession(connector, admin);
        } catch (IOException | RuntimeException | Error e) {
            admin.close();
            throw e;
        }
    }

    private static HostQueue connectIoQueue(NvmeConnector connector, AdminQueue admin, ByteBuffer controller)
            throws IOException {
        // Both counts in this feature start at zero, so this asks for one queue.
        admin.setFeature(Admin.Feature.NUMBER_OF_QUEUES, 0);
        int entries = (int) Math.min(MAX_ENTRIES, admin.capability(Fabrics.Capabilities.MAX_QUEUE_SIZE) + 1);
        HostQueue queue = connector.open(IO_QUEUE, Math.max(MIN_ENTRIES, entries), admin.controllerId());
        try {
            queue.connect(admin.controllerId(), 0);
        } catch (IOException | RuntimeException | Error e) {
            queue.link().close();
            throw e;
        }
        long inCapsule =
                Identify.Controller.COMMAND_CAPSULE_SIZE.get(controller) * Identify.Controller.CAPSULE_UNIT - Sqe.SIZE;
        queue.link()
                .allowInCapsule(
                        Identify.Controller.IN_CAPSULE_DATA_OFFSET.isSet(controller)
                                ? 0
                                : (int) Math.min(Integer.MAX_VALUE, inCapsule));
        return queue;
    }

    @Override
    public VolumeDescription describe() {
        return description;
    }

    /** A host identifier means the same on every port of a subsystem. */
    @Override
    public String portalGroup() {
        return "NVMe";
    }

    private static boolean isQuery(Command command) {
        Operation operation = command.operation();
        return operation == Operation.PROBE
                || operation == Operation.READ_SIZE
                || operation == Operation.READ_PORTALS
                || operation == Operation.READ_EXTENTS;
    }

    /** Runs on the admin queue's thread. */
    private Outcome answer(Operation query) throws IOException {
        if (query == Operation.READ_PORTALS) {
            return Outcome.of(new Outcome.Portals(namespace.portals()));
        }
        if (query == Operation.READ_EXTENTS) {
            return NvmeCodec.failure(query, Status.INVALID_OPCODE.field());
        }
        NamespaceQueries.State state = keeper.inspect();
        if (state.size() == 0) {
            return NvmeCodec.failure(query, Status.INVALID_NAMESPACE.field());
        }
        if (query == Operation.READ_SIZE) {
            return Outcome.of(new Outcome.Size(state.size()));
        }
        return state.serving() ? Outcome.GOOD : NvmeCodec.failure(query, Status.ANA_INACCESSIBLE.field());
    }

    @Override
    public boolean trySubmit(Command command) throws IOException {
        if (isQuery(command)) {
            var unused = keeper.submit(() -> answer(command.operation()))
                    .thenAccept(answer -> answer.ifPresent(outcome -> {
                        answeredQueries.add(new Answer(command, outcome));
                        wake();
                    }));
            return true;
        }
        NvmeCommand encoded = refused != null && refused.origin == command ? refused : codec.encode(command);
        boolean submitted = io.trySubmit(encoded);
        refused = submitted ? null : encoded;
        return submitted;
    }

    @Override
    public int poll(Consumer<Command> onCompleted) throws IOException {
        completed = onCompleted;
        while (!followUps.isEmpty() && io.trySubmit(followUps.element())) {
            followUps.remove();
        }
        int work = io.poll(onAnswer);
        for (Answer answer = answeredQueries.poll(); answer != null; answer = answeredQueries.poll()) {
            deliver(answer.command(), answer.outcome());
            work++;
        }
        keeper.check();
        return work;
    }

    private void answered(NvmeCommand answer) {
        NvmeCommand next = codec.followUp(answer);
        if (next != null) {
            followUps.add(next);
        } else {
            deliver(requireNonNull(answer.origin), codec.decode(answer));
        }
    }

    private void deliver(Command command, Outcome outcome) {
        Outcome.Notice notice = keeper.takeNotice();
        command.setOutcome(
                notice == Outcome.Notice.NONE
                        ? outcome
                        : new Outcome(outcome.failure(), outcome.advice(), notice, outcome.reply()));
        completed.accept(command);
    }

    @Override
    public void run(Command command) throws IOException {
        if (isQuery(command)) {
            command.setOutcome(keeper.await(() -> answer(command.operation())));
            return;
        }
        for (int attempt = 0;
                attempt == 0 || (attempt < MAX_ATTEMPTS && command.outcome().advice() == Outcome.Advice.RETRY);
                attempt++) {
            for (NvmeCommand next = codec.encode(command); next != null; next = codec.followUp(next)) {
                io.execute(next);
                command.setOutcome(codec.decode(next));
            }
        }
    }

    private void wake() {
        EventWaiter waiter = watcher;
        if (waiter != null) {
            waiter.wake();
        }
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        watcher = waiter;
        io.link().watch(waiter);
        if (!answeredQueries.isEmpty()) {
            waiter.stayAwake();
        }
        keeper.check();
    }

    @Override
    public void forgetRetiredMemory() {
        io.link().forgetRetiredMemory();
    }

    @Override
    public void awaitReplacement() throws IOException {
        fence(false);
    }

    @Override
    public void resetVolume() throws IOException {
        fence(true);
    }

    /**
     * Another maker's target has no command for this. It ends a lost controller when its keep-alive timer runs out,
     * which may take up to twice the timeout.
     */
    private void fence(boolean allHosts) throws IOException {
        if (namespace.isBlocklane()) {
            keeper.await(() -> {
                namespace.admin().fence(namespace.nsid(), allHosts);
                return true;
            });
            return;
        }
        try {
            Thread.sleep(AdminQueue.KEEP_ALIVE.multipliedBy(2).toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while waiting for the target to drop a lost controller");
        }
    }

    /** NVMe's shutdown would flush the volume, which closing a mount does not do. So this only closes both queues. */
    @Override
    public void logOut() {
        closeQueues().join();
    }

    @Override
    public void close() {
        var unused = closeQueues();
    }

    private CompletableFuture<?> closeQueues() {
        if (!closed) {
            closed = true;
            io.link().close();
        }
        return keeper.close();
    }

    private record Answer(Command command, Outcome outcome) {}
}
