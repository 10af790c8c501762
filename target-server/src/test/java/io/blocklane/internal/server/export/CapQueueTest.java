package io.blocklane.internal.server.export;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.export.reservation.Reservations;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One connection with two volumes: LUN 0 is capped at ten requests a second, and LUN 1 has no cap. */
class CapQueueTest {
    private static final long REQUEST_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private record Command(String name, int lun, CapQueue.Shape shape, boolean isOrdered) implements CapQueue.Command {
        @Override
        public int transferLength() {
            return 4096;
        }

        @Override
        public void markPrepaid() {}
    }

    private final List<String> passed = new ArrayList<>();
    private final Queue<Runnable> timers = new ArrayDeque<>();
    private final Queue<Runnable> poller = new ArrayDeque<>();
    private final Lane lane = new Lane(Lane.DEFAULT, 1, 0);
    private final CapQueue<Command> queue = new CapQueue<>(
            new Flow(lane, new Lanes(List.of(lane)), new LaneScheduler(poller::add), poller::add, () -> {}),
            command -> passed.add(command.name()));
    private ExportedVolume capped;
    private long now;

    @BeforeEach
    void capTheVolume() throws IOException {
        MemoryStore store = new MemoryStore();
        store.apply(new StoreChange.Create(new VolumeSpec(1, 1 << 20, 512, false)));
        Throttle throttle = new Throttle((action, delay) -> timers.add(action), () -> now);
        throttle.limit(new RateLimits(10, 0));
        capped =
                new ExportedVolume(store.find(1).orElseThrow(), "wwid", throttle, () -> Reservations.NONE, () -> false);
    }

    private Command add(String name, int lun, CapQueue.Shape shape, boolean ordered) {
        Command command = new Command(name, lun, shape, ordered);
        queue.add(command, lun == 0 ? capped : null);
        drain(poller);
        return command;
    }

    private static void drain(Queue<Runnable> actions) {
        for (int count = actions.size(); count > 0; count--) {
            actions.remove().run();
        }
    }

    private void letOneRequestThrough() {
        now += REQUEST_NANOS;
        drain(timers);
        drain(poller);
    }

    @Test
    void aCapHoldsBackNeitherAnotherVolumeNorAPathCheck() {
        add("first", 0, CapQueue.Shape.SINGLE_IO, false);
        add("second", 0, CapQueue.Shape.SINGLE_IO, false);
        add("elsewhere", 1, CapQueue.Shape.SINGLE_IO, false);
        add("check", 0, CapQueue.Shape.CONTROL, false);
        assertThat(passed).containsExactly("first", "elsewhere", "check");

        letOneRequestThrough();
        assertThat(passed).endsWith("second");
    }

    @Test
    void nothingOvertakesAnOrderedCommand() {
        add("first", 0, CapQueue.Shape.SINGLE_IO, false);
        add("ordered", 0, CapQueue.Shape.SINGLE_IO, true);
        add("check", 0, CapQueue.Shape.CONTROL, false);
        assertThat(passed).containsExactly("first");

        letOneRequestThrough();
        assertThat(passed).containsExactly("first", "ordered", "check");
    }

    @Test
    void commandsOfManyIosRunOneAtATime() {
        Command first = add("first", 0, CapQueue.Shape.MANY_IOS, false);
        add("second", 0, CapQueue.Shape.MANY_IOS, false);
        assertThat(passed).containsExactly("first");

        queue.release(first);
        assertThat(passed).containsExactly("first", "second");
    }

    @Test
    void liftingLetsEveryCommandThroughOnce() {
        for (String name : List.of("a", "b", "c")) {
            add(name, 0, CapQueue.Shape.SINGLE_IO, false);
        }
        queue.passAll();
        assertThat(passed).containsExactly("a", "b", "c");

        letOneRequestThrough();
        assertThat(passed).hasSize(3);
    }
}
