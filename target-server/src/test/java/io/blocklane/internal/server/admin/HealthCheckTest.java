package io.blocklane.internal.server.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.export.MemoryStore;
import io.blocklane.internal.server.export.SessionTakeovers;
import io.blocklane.internal.server.volume.StoreMonitor;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Condition;
import org.junit.jupiter.api.Test;

class HealthCheckTest {
    private static final StoreMonitor SOUND_DISK = new StoreMonitor() {
        @Override
        public Condition condition() {
            return new Condition(null, Duration.ZERO, false, false);
        }

        @Override
        public Counters counters() {
            throw new UnsupportedOperationException();
        }

        @Override
        public String dataPath() {
            throw new UnsupportedOperationException();
        }
    };

    private final MemoryStore store = new MemoryStore();

    @Test
    void aVolumeThatAFaultHasLeftWithoutContentIsAProblemUntilTheRetry() throws IOException {
        Catalog catalog = new Catalog(store, store);
        store.refusesChanges = true;
        assertThatIOException()
                .isThrownBy(() -> catalog.apply(new VolumeChanges.Create(
                        "disk", Catalog.newWwid(), 1 << 20, 512, false, null, Placement.DEFAULT)));
        assertThat(problems(new Catalog(store, store)))
                .as("after a restart")
                .containsExactly(Api.ProblemCode.UNFINISHED_CHANGE);

        store.refusesChanges = false;
        assertThat(problems(catalog)).containsExactly(Api.ProblemCode.UNFINISHED_CHANGE);

        assertThat(catalog.finishPendingIntents()).isNull();
        assertThat(problems(catalog)).isEmpty();
    }

    private List<Api.ProblemCode> problems(Catalog catalog) {
        PortalState portals = new PortalState(List.of(), List.of(), List.of(), List.of(), List.of(), false);
        return new HealthCheck(
                        catalog,
                        store,
                        SOUND_DISK,
                        () -> ClusterView.NONE,
                        () -> portals,
                        new SessionTakeovers(),
                        () -> new DriveProblems(List.of(), Map.of()),
                        () -> false)
                .check(false).problems().stream().map(Api.Problem::code).toList();
    }
}
