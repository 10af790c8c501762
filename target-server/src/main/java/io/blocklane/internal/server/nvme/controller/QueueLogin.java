package io.blocklane.internal.server.nvme.controller;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.auth.AuthenticationException;
import io.blocklane.internal.proto.nvme.auth.ControllerAuthentication;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.LoginRefusedException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The Connect command and the authentication of one queue. Connect names the controller: a new one for an admin queue,
 * and an existing one for an I/O queue. The queue joins it at once or, if the host's record has DH-HMAC-CHAP keys, when
 * the host has proven its key on this queue. The queue's poller thread owns the login.
 */
public final class QueueLogin {
    /** How long a Connect waits for an earlier queue with its id to close, before it counts as a duplicate. */
    private static final long VACANCY_SECONDS = 2;

    private static final int MIN_ENTRIES = 2;

    private final NvmeTarget target;
    private final NvmeQueue queue;
    private String who = "";
    private String hostNqn = "";
    private String subsystemNqn = "";
    private volatile @Nullable Controller controller;
    private @Nullable ControllerAuthentication authentication;
    /** Whether another thread is working on a message of the authentication. */
    private boolean computing;

    private boolean refused;

    QueueLogin(NvmeTarget target, NvmeQueue queue) {
        this.target = target;
        this.queue = queue;
    }

    Controller controller() {
        return requireNonNull(controller);
    }

    /** The status for a command that needs a controller, on a queue that has not joined one. */
    public Status refusalOfOtherCommands() {
        return controller != null && controller.keys() != null
                ? Status.AUTHENTICATION_REQUIRED
                : Status.COMMAND_SEQUENCE_ERROR;
    }

    public void connect(NvmeTask task) throws CommandFailure {
        if (controller != null || refused) {
            throw new CommandFailure(Status.COMMAND_SEQUENCE_ERROR);
        }
        ByteBuffer command = task.command();
        ByteBuffer data = task.parameters(Fabrics.Connect.DATA_SIZE);
        hostNqn = Fabrics.Connect.HOST_NQN.getText(data);
        subsystemNqn = Fabrics.Connect.SUBSYSTEM_NQN.getText(data);
        Initiator.Nvme host = new Initiator.Nvme(
                Names.fold(hostNqn),
                Fabrics.Connect.HOST_ID.getHex(data),
                queue.connection().peerAddress().getAddress(),
                null);
        who = host.describe();
        configure(command);
        int controllerId = Fabrics.Connect.CONTROLLER_ID.getInt(data);
        Controller found = queue.isAdmin()
                ? createController(host, controllerId, Fabrics.Connect.KEEP_ALIVE_MILLIS.get(command))
                : findController(host, controllerId);
        controller = found;
        long result = Fabrics.Connect.RESULT_CONTROLLER_ID.of(found.id());
        if (found.keys() == null) {
            task.setResult(result);
            join(task);
        } else {
            task.setResult(result | Fabrics.Connect.RESULT_MUST_AUTHENTICATE.of(1));
        }
    }

    private void configure(ByteBuffer command) throws CommandFailure {
        int queueId = Fabrics.Connect.QUEUE_ID.getInt(command);
        int entries = Fabrics.Connect.QUEUE_SIZE.getInt(command) + 1;
        if (Fabrics.Connect.RECORD_FORMAT.isSet(command)) {
            throw refuse(Status.INCOMPATIBLE_CONNECT_FORMAT, "its Connect command has an unknown format");
        }
        if (entries < MIN_ENTRIES || entries > NvmeQueue.MAX_ENTRIES) {
            throw invalid(
                    Fabrics.Connect.QUEUE_SIZE.offset(),
                    false,
                    "it asks for a queue of " + entries + " entries, outside " + MIN_ENTRIES + " to "
                            + NvmeQueue.MAX_ENTRIES);
        }
        if (queueId > target.options().ioQueues()) {
            throw invalid(
                    Fabrics.Connect.QUEUE_ID.offset(),
                    false,
                    "it asks for I/O queue " + queueId + ", and a controller has "
                            + target.options().ioQueues() + "; see nvme.queues");
        }
        if (!queue.connection().suits(queueId, entries)) {
            throw invalid(
                    Fabrics.Connect.QUEUE_ID.offset(), false, "its Connect command contradicts its connection request");
        }
        if (!Nqn.isValid(hostNqn)) {
            throw invalid(Fabrics.Connect.HOST_NQN.offset(), true, "its host name is not an NQN");
        }
        queue.configure(queueId, entries, !Fabrics.Connect.NO_FLOW_CONTROL.isSet(command));
    }

    private Controller createController(Initiator.Nvme claimed, int controllerId, long keepAliveMillis)
            throws CommandFailure {
        if (controllerId != Fabrics.Connect.ANY_CONTROLLER) {
            throw invalid(Fabrics.Connect.CONTROLLER_ID.offset(), true, "it asks for a particular controller");
        }
        if (!target.isClusterReady()) {
            throw refuse(
                    Status.CONTROLLER_BUSY, "NVMe starts once every node is upgraded; see `blocklane cluster status`");
        }
        Exports exports = target.exports();
        // The keys are taken as proven from here on, but the controller serves nothing until they are.
        Initiator.Nvme host = claimed.having(
                Access.hostOf(exports.catalog(), claimed).map(Host::dhchap).orElse(null));
        Destination destination = target.find(subsystemNqn).orElse(null);
        if (destination == null) {
            throw exports.knowsEveryTarget()
                    ? invalid(
                            Fabrics.Connect.SUBSYSTEM_NQN.offset(),
                            true,
                            "there is no subsystem " + Names.quote(subsystemNqn) + "; see `blocklane export show`")
                    : refuse(Status.CONTROLLER_BUSY, Exports.CATALOG_STALE_REASON);
        }
        try {
            return target.createController(queue, host, destination, subsystemNqn, keepAliveMillis);
        } catch (LoginRefusedException e) {
            throw refuse(e);
        }
    }

    private Controller findController(Initiator.Nvme host, int controllerId) throws CommandFailure {
        Controller found = target.find(subsystemNqn)
                .flatMap(destination -> target.findController(destination, controllerId))
                .filter(candidate -> candidate.takesQueueOf(
                        host, subsystemNqn, queue.connection().transport()))
                .orElseThrow(() -> refuse(
                        Status.CONTROLLER_GONE, "it asks for an I/O queue of a controller that it does not have"));
        if (!found.properties().isEnabled()) {
            throw refuse(
                    Status.COMMAND_SEQUENCE_ERROR, "it asks for an I/O queue before it has enabled the controller");
        }
        return found;
    }

    /**
     * A host may reuse a queue's id as soon as it has closed that queue, and another poller may not have seen that yet.
     */
    private void join(NvmeTask task) {
        task.await(
                CompletableFuture.anyOf(controller().vacancyFor(queue))
                        .completeOnTimeout(false, VACANCY_SECONDS, TimeUnit.SECONDS),
                vacated -> same -> {
                    try {
                        target.join(controller(), queue);
                    } catch (LoginRefusedException e) {
                        throw refuse(e);
                    } catch (Controller.DuplicateQueueException e) {
                        throw refuse(Status.COMMAND_SEQUENCE_ERROR, e.getMessage());
                    } catch (IOException e) {
                        throw refuse(Status.CONTROLLER_BUSY, e.getMessage());
                    }
                });
    }

    public void authenticationSend(NvmeTask task) throws CommandFailure {
        DhchapKeys keys = keysFor(task);
        ByteBuffer message = task.parameters(Fabrics.Authentication.LENGTH.get(task.command()));
        if (refused) {
            throw new CommandFailure(Status.AUTHENTICATION_REQUIRED);
        }
        if (authentication == null || ControllerAuthentication.isStart(message)) {
            authentication = new ControllerAuthentication(keys, hostNqn, subsystemNqn);
        }
        ControllerAuthentication exchange = authentication;
        computing = true;
        task.await(
                CompletableFuture.supplyAsync(() -> failureOf(exchange, message), target.keyExchanges()),
                failure -> same -> {
                    computing = false;
                    if (failure.isPresent()) {
                        onAuthenticationFailure(failure.get());
                    } else if (exchange.isHostProven() && !queue.hasJoined()) {
                        join(task);
                    }
                });
    }

    private Optional<String> failureOf(ControllerAuthentication exchange, ByteBuffer message) {
        try {
            // Work for connections that have gone would otherwise pile up behind a flood of them.
            if (!queue.isClosed()) {
                exchange.accept(message);
            }
            return Optional.empty();
        } catch (AuthenticationException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    /** The command succeeds all the same. The host learns of the failure from the message that it receives next. */
    private void onAuthenticationFailure(String reason) {
        logRefusal(reason);
        if (queue.hasJoined()) {
            queue.endControllerSoon();
        }
    }

    public void authenticationReceive(NvmeTask task) throws CommandFailure {
        keysFor(task);
        ByteBuffer answer = authentication == null ? null : authentication.answer();
        if (answer == null) {
            throw new CommandFailure(Status.COMMAND_SEQUENCE_ERROR);
        }
        task.reply(answer, Fabrics.Authentication.LENGTH.get(task.command()));
    }

    private DhchapKeys keysFor(NvmeTask task) throws CommandFailure {
        DhchapKeys keys = controller == null ? null : controller.keys();
        if (keys == null || computing) {
            throw new CommandFailure(Status.COMMAND_SEQUENCE_ERROR);
        }
        if (Fabrics.Authentication.PROTOCOL.get(task.command()) != Fabrics.Authentication.IN_BAND) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        return keys;
    }

    /** Linux gives up for good on a status that forbids a retry, so that is sent only if the refusal is certain. */
    private CommandFailure refuse(LoginRefusedException refusal) {
        boolean mayPass = refusal instanceof LoginRefusedException.OverLimit
                || !target.exports().knowsEveryTarget();
        return refuse(mayPass ? Status.CONTROLLER_BUSY : Status.HOST_NOT_ALLOWED, refusal.getMessage());
    }

    private CommandFailure refuse(Status status, @Nullable String reason) {
        logRefusal(reason);
        return new CommandFailure(status);
    }

    private CommandFailure invalid(int offset, boolean inData, String reason) {
        logRefusal(reason);
        return new CommandFailure(
                Status.INVALID_CONNECT_PARAMETERS,
                Fabrics.Connect.RESULT_INVALID_OFFSET.of(offset)
                        | Fabrics.Connect.RESULT_INVALID_IN_DATA.of(inData ? 1 : 0));
    }

    private void logRefusal(@Nullable String reason) {
        if (!refused) {
            refused = true;
            target.exports()
                    .refusals()
                    .refused(
                            "the NVMe login",
                            who.isEmpty()
                                    ? queue.connection()
                                            .peerAddress()
                                            .getAddress()
                                            .getHostAddress()
                                    : who,
                            reason);
        }
    }

    /** The queue has closed before it joined a controller. A port scan is not logged. */
    void onClosed(String reason, boolean orderly) {
        Controller named = controller;
        if (!orderly) {
            logRefusal(reason);
        } else if (named != null && named.keys() != null && !named.isEnded()) {
            logRefusal(
                    named.isDiscovery()
                            ? "its host record requires DH-HMAC-CHAP for discovery too: "
                                    + "connect to a subsystem by its NQN, or set nvme.open-discovery"
                            : "its host record requires DH-HMAC-CHAP, and it did not authenticate");
        }
        if (named != null && queue.isAdmin()) {
            var unused = named.end(reason, orderly);
        }
    }
}
