package io.blocklane.client.internal.multipath;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Reservations;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Geometry;
import io.blocklane.client.internal.session.Identity;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.ReservationChange;
import io.blocklane.client.internal.session.Session;
import io.blocklane.client.internal.session.Settings;
import io.blocklane.client.internal.session.VolumeDescription;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A queue over two rails, whose sessions follow a script. It needs no socket and no storage protocol. */
class MultipathTest {
    private static final int KIB = 1024;
    private static final Reservations.Type SHARED = Reservations.Type.WRITE_EXCLUSIVE_REGISTRANTS_ONLY;
    private static final Duration DEADLINE = Duration.ofSeconds(30);
    private static final Duration RAIL_TIMEOUT = Duration.ofSeconds(2);

    /** What the sessions have been asked to do, in order, such as "a WRITE 0+512". */
    private final List<String> events = new CopyOnWriteArrayList<>();

    /** By host, the answers to its next commands. After these it answers GOOD. */
    private final Map<String, Queue<Outcome>> scripts =
            Map.of("a", new ConcurrentLinkedQueue<>(), "b", new ConcurrentLinkedQueue<>());

    private final AtomicBoolean dropsNextCommand = new AtomicBoolean();
    private volatile boolean reachable = true;

    /** Hosts that have gone away in silence: a login fails, and a session breaks at its next command. */
    private final Set<String> gone = ConcurrentHashMap.newKeySet();

    /** By host, the reservation key that its path has registered. */
    private final Map<String, Long> keys = new ConcurrentHashMap<>();

    private volatile Outcome.Held reservation;

    /** Each runs once, with the host through which a reservation was changed. */
    private final Queue<Consumer<String>> afterChange = new ConcurrentLinkedQueue<>();

    private String identity = "disk";
    private MountState mount;
    private Multipath queue;
    private SharedQueue shared;

    private final class ScriptedSession implements Session {
        private final String host;
        private final Queue<Command> inFlight = new ArrayDeque<>();

        ScriptedSession(Login login) throws IOException {
            if (!reachable || gone.contains(login.uri().host())) {
                throw new IOException("no route to host");
            }
            host = login.uri().host();
            events.add(host + " login " + login.portNumber());
        }

        @Override
        public VolumeDescription describe() {
            return new VolumeDescription(
                    identity,
                    new Geometry(1L << 30, 512, 1 << 20, 1 << 20, 512, false),
                    false,
                    Map.of(),
                    VolumeDescription.NO_NODE,
                    List.of());
        }

        @Override
        public boolean trySubmit(Command command) {
            events.add("%s %s %d+%d".formatted(host, command.operation(), command.offset(), command.length()));
            return inFlight.add(command);
        }

        @Override
        public int poll(Consumer<Command> completed) throws IOException {
            if (!inFlight.isEmpty() && (gone.contains(host) || dropsNextCommand.getAndSet(false))) {
                throw new IOException("the cable is out");
            }
            int count = inFlight.size();
            for (Command command = inFlight.poll(); command != null; command = inFlight.poll()) {
                run(command);
                completed.accept(command);
            }
            return count;
        }

        @Override
        public void run(Command command) throws IOException {
            if (gone.contains(host)) {
                throw new IOException("the cable is out");
            }
            command.setOutcome(Objects.requireNonNullElseGet(scripts.get(host).poll(), () -> execute(command)));
        }

        private Outcome execute(Command command) {
            if (command.operation() == Operation.CHANGE_RESERVATION) {
                change(command.change());
            }
            return switch (command.operation()) {
                case READ_KEYS -> Outcome.of(new Outcome.Keys(0, List.copyOf(keys.values())));
                case READ_RESERVATION -> Outcome.of(reservation);
                default -> Outcome.GOOD;
            };
        }

        private void change(ReservationChange change) {
            switch (change.action()) {
                case REGISTER ->
                    keys.compute(host, (unused, old) -> change.actionKey() == 0 ? null : change.actionKey());
                case RESERVE -> reservation = new Outcome.Held(change.type(), change.key());
                case RELEASE -> reservation = null;
                case PREEMPT, PREEMPT_AND_ABORT ->
                    keys.entrySet()
                            .removeIf(path -> !path.getKey().equals(host) && path.getValue() == change.actionKey());
            }
            Optional.ofNullable(afterChange.poll()).ifPresent(then -> then.accept(host));
        }

        @Override
        public String portalGroup() {
            return "1";
        }

        @Override
        public void resetVolume() {
            events.add(host + " reset");
        }

        @Override
        public void watch(EventWaiter waiter) {}

        @Override
        public void forgetRetiredMemory() {}

        @Override
        public void logOut() {}

        @Override
        public void close() {}
    }

    private void open(String... hosts) throws IOException {
        mount = new MountState(
                Stream.of(hosts)
                        .map(host -> "iscsi://" + host + "/iqn.2026-12.test:disk/0")
                        .toList(),
                new Settings(new Identity("iqn.2026-12.test:host", null, null), false, RAIL_TIMEOUT, size -> {}),
                ScriptedSession::new);
        queue = new Multipath(mount, null);
    }

    @AfterEach
    void close() throws IOException {
        if (shared == null) {
            queue.close(false);
        } else {
            shared.close();
        }
        mount.close();
    }

    /** Returns the request's failure, or null. */
    private IOException run(Request request) throws IOException {
        AtomicReference<IOException> failure = new AtomicReference<>();
        queue.submit(request.withDeadline(DEADLINE, failure::set));
        while (!queue.isIdle()) {
            if (queue.poll() == 0) {
                queue.pause(Long.MAX_VALUE, () -> false);
            }
        }
        return failure.get();
    }

    private List<String> commands() {
        return events.stream()
                .filter(event -> !event.contains("login") && !event.contains("PROBE"))
                .toList();
    }

    private static Outcome refusal(Outcome.Advice advice, Outcome.Notice notice) {
        return new Outcome(new IOException("refused"), advice, notice, null);
    }

    @Test
    void aLargeRequestIsCutAtPageBoundariesOfTheVolume() throws IOException {
        open("a");
        assertThat(run(mount.transfer(Operation.WRITE, 512, ByteBuffer.allocate(300 * KIB))))
                .isNull();
        assertThat(commands())
                .containsExactly("a WRITE 512+" + (256 * KIB - 512), "a WRITE " + 256 * KIB + "+" + (44 * KIB + 512));
    }

    @Test
    void aDiscardKeepsToTheTargetsLimit() throws IOException {
        open("a");
        assertThat(run(mount.discard(0, 1536 * KIB))).isNull();
        assertThat(commands())
                .containsExactly("a DISCARD 0+" + 1024 * KIB, "a DISCARD " + 1024 * KIB + "+" + 512 * KIB);
    }

    @Test
    void aCommandThatMeetsAStandbyPathGoesToTheOther() throws IOException {
        open("a", "b");
        scripts.get("a").add(refusal(Outcome.Advice.TRY_ANOTHER_PATH, Outcome.Notice.NONE));
        assertThat(run(mount.flush())).isNull();
        assertThat(commands()).containsExactly("a FLUSH 0+0", "b FLUSH 0+0");
    }

    @Test
    void aRefusalWithoutAdviceIsTheCallers() throws IOException {
        open("a", "b");
        scripts.get("a").add(refusal(Outcome.Advice.NONE, Outcome.Notice.NONE));
        assertThat(run(mount.flush())).hasMessage("refused");
        assertThat(commands()).hasSize(1);
    }

    @Test
    void newsOfAnotherSizeMakesTheMountAskForIt() throws IOException {
        open("a");
        scripts.get("a")
                .addAll(List.of(
                        refusal(Outcome.Advice.RETRY, Outcome.Notice.SIZE_CHANGED),
                        Outcome.GOOD,
                        Outcome.of(new Outcome.Size(1L << 31))));
        assertThat(run(mount.flush())).isNull();
        assertThat(mount.geometry().size()).isEqualTo(1L << 31);
    }

    @Test
    void aWriteIsSentAgainOnlyOnceALoginHasReplacedTheSessionThatLostIt() throws IOException {
        open("a", "b");
        String port = events.stream()
                .filter(event -> event.startsWith("a login"))
                .findAny()
                .orElseThrow()
                .substring("a login ".length());
        events.clear();
        dropsNextCommand.set(true);

        assertThat(run(mount.transfer(Operation.WRITE, 0, ByteBuffer.allocate(512))))
                .isNull();
        assertThat(events).startsWith("a WRITE 0+512", "b login " + port);
        assertThat(commands()).hasSize(2);
    }

    @Test
    void aCompareAndWriteThatWasLostIsNeverSentAgain() throws IOException {
        open("a", "b");
        dropsNextCommand.set(true);
        assertThat(run(mount.compareAndWrite(0, ByteBuffer.allocate(512), ByteBuffer.allocate(512))))
                .isInstanceOf(UnknownOutcomeException.class);
        assertThat(commands()).containsExactly("a COMPARE_AND_WRITE 0+512");
    }

    private Reservations reservations() throws IOException {
        open("a", "b");
        shared = new SharedQueue(queue);
        shared.start();
        return new MountReservations(mount, shared, DEADLINE);
    }

    @Test
    void registeringSucceedsThoughARailTurnsOutToBeDown() throws IOException {
        Reservations reservations = reservations();
        gone.add("b");

        reservations.register(7);
        assertThat(keys).containsExactly(Map.entry("a", 7L));

        gone.clear();
        await().until(() -> keys.containsKey("b"));
    }

    @Test
    void preemptingSucceedsThoughARailGoesDownMeanwhile() throws IOException {
        Reservations reservations = reservations();
        keys.put("rival", 1L);
        reservations.register(7);
        afterChange.add(host -> gone.add(host.equals("a") ? "b" : "a"));

        reservations.preempt(1, SHARED);
        assertThat(keys).containsOnlyKeys("a", "b");
    }

    @Test
    void releasingSucceedsThoughARailTurnsOutToBeDown() throws IOException {
        Reservations reservations = reservations();
        reservations.register(7);
        reservations.reserve(SHARED);
        afterChange.add(host -> gone.add("b"));

        reservations.release();
        assertThat(reservation).isNull();
    }

    @Test
    void unregisteringSaysSoIfTheKeyStaysOnAPathThatWentDown() throws IOException {
        Reservations reservations = reservations();
        reservations.register(7);
        afterChange.add(gone::add);

        assertThatThrownBy(reservations::unregister).hasMessageContaining("still registered");

        gone.clear();
        await().until(keys::isEmpty);
    }

    /** Loses a write with its session, while no new login can fence it. */
    private void loseAWrite() throws IOException {
        reachable = false;
        dropsNextCommand.set(true);
        queue.submit(
                mount.transfer(Operation.WRITE, 0, ByteBuffer.allocate(512)).withDeadline(DEADLINE, failure -> {}));
        while (dropsNextCommand.get()) {
            queue.poll();
        }
        queue.close(false);
    }

    @Test
    void aWriteThatIsLostAfterItsMountWasClosedIsFencedByTheNextMount() throws IOException {
        identity = "closed early";
        open("a");
        mount.close();
        loseAWrite();

        reachable = true;
        open("a");
        assertThat(commands()).containsExactly("a WRITE 0+512", "a reset");
    }

    @Test
    void volumesWithoutAnIdentityDoNotSettleEachOthersFences() throws IOException {
        identity = "";
        open("a");
        loseAWrite();
        assertThatThrownBy(mount::close).hasMessageContaining("may still land");

        reachable = true;
        open("b");
        close();
        open("a");
        assertThat(commands()).containsExactly("a WRITE 0+512", "a reset");
    }
}
