package io.blocklane.internal.csi.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class LocksTest {
    private final Locks locks = new Locks();
    private final List<String> done = new CopyOnWriteArrayList<>();

    @Test
    void aCallWaitsForTheDriversOwnWork() throws Exception {
        FutureTask<Boolean> call = new FutureTask<>(() -> locks.with("a", () -> done.add("call")));
        Thread caller = new Thread(call);
        locks.unlessBusy("a", () -> {
            caller.start();
            await().until(() -> call.isDone() || caller.getState() == Thread.State.TIMED_WAITING);
            done.add("upkeep");
        });

        assertThat(call.get()).isTrue();
        assertThat(done).containsExactly("upkeep", "call");
    }

    @Test
    void aCallKeepsOtherCallsAndTheDriversOwnWorkOut() throws IOException {
        locks.with("a", () -> {
            locks.unlessBusy("a", () -> done.add("upkeep"));
            assertThatThrownBy(() -> locks.with("a", () -> done.add("second"))).hasMessageContaining("still running");
            return locks.with("b", () -> done.add("other"));
        });

        assertThat(done).containsExactly("other");
    }
}
