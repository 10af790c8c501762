package io.blocklane.internal.server.store.journal;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.ThreadScheduler;
import io.blocklane.internal.server.volume.Latencies;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class GroupCommitTest {
    private final List<String> events = new ArrayList<>();
    private final GroupCommit commit = new GroupCommit(
            new ThreadScheduler(1), "sync", this::sync, new StoreHealth(), new Latencies(), () -> events.add("idle"));

    private void sync() {
        events.add("sync");
        if (events.size() == 1) {
            commit.request(List.of());
            commit.request(List.of());
        }
    }

    @Test
    void requestsDuringARoundShareTheNextOneAndOnlyTheLastRoundEndsInIdleWork() throws InterruptedException {
        commit.request(List.of());
        commit.start();
        commit.stop();
        assertThat(events).containsExactly("sync", "sync", "idle");
    }
}
