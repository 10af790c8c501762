package io.blocklane.internal.server.export;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Lanes that always have more to do share one poller thread. A round stands for one turn of that thread. */
class LaneSchedulerTest {
    private static final int COMMAND_BYTES = 64 * 1024;
    private static final int ROUNDS = 1000;

    private final Queue<Runnable> nextTurn = new ArrayDeque<>();
    private final LaneScheduler poller = new LaneScheduler(nextTurn::add);

    /** A connection with a deep queue, whose commands end at once. */
    private final class BusyHost {
        final Flow flow;
        long commands;

        BusyHost(Lane lane, Lanes lanes) {
            flow = new Flow(lane, lanes, poller, nextTurn::add, () -> {});
        }

        void offer(int count) {
            for (int i = 0; i < count && flow.tryStart(COMMAND_BYTES, 0); i++) {
                commands++;
                flow.finish(COMMAND_BYTES);
            }
        }
    }

    private void runTurn() {
        for (Runnable action = nextTurn.poll(); action != null; action = nextTurn.poll()) {
            action.run();
        }
    }

    /** Its clock stands still, so a lane that was used once stays busy. */
    private static Lanes lanes(Lane... lanes) {
        return new Lanes(List.of(lanes), () -> 0);
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "4, 1", "100, 1"})
    void busyLanesGetSharesInTheRatioOfTheirWeights(int heavyWeight, int lightWeight) {
        Lane heavyLane = new Lane("heavy", heavyWeight, 0);
        Lane lightLane = new Lane("light", lightWeight, 0);
        Lanes lanes = lanes(heavyLane, lightLane);
        BusyHost heavy = new BusyHost(heavyLane, lanes);
        BusyHost light = new BusyHost(lightLane, lanes);
        light.offer(1);
        for (int round = 0; round < ROUNDS; round++) {
            heavy.offer(128);
            light.offer(128);
            runTurn();
        }

        assertThat((double) heavy.commands / light.commands)
                .isCloseTo((double) heavyWeight / lightWeight, withinPercentage(15));
    }

    @Test
    void aLaneIsNotHeldBackWhileTheOthersAreIdleOrOnlyCheckTheirPaths() {
        Lane heavyLane = new Lane("heavy", 100, 0);
        Lane lightLane = new Lane("light", 1, 0);
        Lanes lanes = lanes(heavyLane, lightLane);
        assertThat(new BusyHost(heavyLane, lanes).flow.tryStart(0, 0)).isTrue();

        BusyHost light = new BusyHost(lightLane, lanes);
        light.offer(128);
        assertThat(light.commands).isEqualTo(128);
    }

    @ParameterizedTest
    @CsvSource({"100, 1", "16, 4"})
    void aLightLaneKeepsFewCommandsInFlightBesideAHeavyOne(int heavyWeight, int inFlight) {
        Lane heavyLane = new Lane("heavy", heavyWeight, 0);
        Lane lightLane = new Lane("light", 1, 0);
        Lanes lanes = lanes(heavyLane, lightLane);
        new BusyHost(heavyLane, lanes).offer(1);
        Flow light = new BusyHost(lightLane, lanes).flow;
        for (int round = 0; round < ROUNDS; round++) {
            light.tryStart(COMMAND_BYTES, 0);
            runTurn();
        }

        assertThat(light.commands()).isEqualTo(inFlight);
    }
}
