package io.blocklane.internal.server.store.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The store's pools on a machine that has reached its limit of threads. */
@Timeout(60)
class ThreadSchedulerTest {
    private final List<String> ran = new CopyOnWriteArrayList<>();
    private volatile boolean atThreadLimit = true;

    private final ThreadScheduler scheduler = new ThreadScheduler(2, work -> new Thread(work) {
        @Override
        public synchronized void start() {
            if (atThreadLimit) {
                throw new OutOfMemoryError("unable to create native thread");
            }
            super.start();
        }
    });

    /** The caller fails such a request and reuses it, so a late run would complete another command. */
    @Test
    void aJobThatWasRefusedNeverRunsAndLaterOnesDo() throws InterruptedException {
        assertThatThrownBy(() -> scheduler.read(() -> ran.add("refused read"))).isInstanceOf(OutOfMemoryError.class);
        assertThatThrownBy(() -> scheduler.write(() -> ran.add("refused write")))
                .isInstanceOf(OutOfMemoryError.class);

        atThreadLimit = false;
        scheduler.read(() -> ran.add("read"));
        scheduler.write(() -> ran.add("write"));
        scheduler.finishJobs();

        assertThat(ran).containsExactlyInAnyOrder("read", "write");
    }

    @Test
    void aJobThatWasRefusedDoesNotHoldUpTheClose() throws InterruptedException {
        BlockingJobs jobs = new BlockingJobs(scheduler, new StoreHealth(), new StallWatch());
        assertThatThrownBy(() -> jobs.write(() -> ran.add("job"), () -> ran.add("callback")))
                .isInstanceOf(OutOfMemoryError.class);

        assertThat(jobs.isIdle()).isTrue();
        scheduler.finishJobs();
        assertThat(ran).isEmpty();
    }
}
