package io.blocklane.client.internal.multipath;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SpinnerTest {
    private static final long MICROSECOND = 1000;

    private long now;
    private long microsPerYield;
    private final Spinner spinner = new Spinner(() -> now, () -> now += microsPerYield * MICROSECOND);

    /** Waits for work that comes after that many microseconds, and returns how many of them passed before a sleep. */
    private long awakeOf(long micros, boolean awaitsAnswer) {
        long start = now;
        long end = start + micros * MICROSECOND;
        while (now < end && spinner.spin(awaitsAnswer)) {
            now += MICROSECOND;
        }
        long awake = (now - start) / MICROSECOND;
        now = Math.max(now, end);
        spinner.noteWork(now);
        return awake;
    }

    @Test
    void staysAwakeForAnAnswerOnlyIfThePreviousOneCameSoon() {
        assertThat(awakeOf(200, true)).isEqualTo(50);
        assertThat(awakeOf(200, true)).isEqualTo(200);
        assertThat(awakeOf(5000, true)).isEqualTo(400);
        assertThat(awakeOf(5000, true)).isEqualTo(50);
    }

    @Test
    void sleepsSoonWhenNoAnswerIsDue() {
        awakeOf(200, true);
        assertThat(awakeOf(5000, false)).isEqualTo(50);
        assertThat(awakeOf(200, true)).isEqualTo(200);
    }

    @Test
    void fewRequestsLoseATimeSliceToAThreadThatKeepsTheCore() {
        microsPerYield = 3000;
        int delayed = 0;
        for (int request = 0; request < 10_000; request++) {
            delayed += awakeOf(100, true) >= microsPerYield ? 1 : 0;
            awakeOf(1_000_000, false);
        }
        assertThat(delayed).isBetween(1, 10);
    }
}
