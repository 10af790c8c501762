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
    void losesLittleTimeToAThreadThatKeepsTheCore() {
        microsPerYield = 3000;
        for (int request = 0; request < 10_000; request++) {
            awakeOf(100, true);
        }
        assertThat(now / MICROSECOND).isBetween(1_010_000L, 1_050_000L);
    }
}
