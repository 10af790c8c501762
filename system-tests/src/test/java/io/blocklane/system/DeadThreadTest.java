package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.QueuePair;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The verbs library throws what nobody expects, on a thread that others wait for. Nobody may wait for ever. */
@Timeout(value = 40, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DeadThreadTest {
    private static final int BLOCK = 4096;
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final List<Class<?>> VERBS =
            List.of(Fabric.class, Fabric.Acceptor.class, Endpoint.class, QueuePair.class);

    private record Trap(String thread, String method) {}

    private final AtomicReference<Trap> trap = new AtomicReference<>();
    private TestServer server;
    private String uri;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        server = new TestServer(directory, (Fabric) trapped(new MemoryFabric()), UnaryOperator.identity());
        uri = server.cli.serve("disk", "--size 8M").uris().get("srp");
    }

    @AfterEach
    @Timeout(value = 20, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void stop() throws IOException {
        server.close();
    }

    /** The same object, but the call that the trap names throws, once. So do the objects that it passes on. */
    private Object trapped(Object real) {
        Class<?>[] kinds = VERBS.stream().filter(kind -> kind.isInstance(real)).toArray(Class<?>[]::new);
        if (kinds.length == 0) {
            return real;
        }
        return Proxy.newProxyInstance(getClass().getClassLoader(), kinds, (proxy, method, arguments) -> {
            Trap set = trap.get();
            if (set != null
                    && set.method().equals(method.getName())
                    && Thread.currentThread().getName().startsWith(set.thread())
                    && trap.compareAndSet(set, null)) {
                throw new InternalError("planted");
            }
            for (int i = 0; arguments != null && i < arguments.length; i++) {
                arguments[i] = trapped(arguments[i]);
            }
            try {
                return trapped(method.invoke(real, arguments));
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        });
    }

    private Mount mount() throws IOException {
        return server.mount(uri, MountOptions.defaults().withDeadline(PATIENCE));
    }

    @Test
    void theDeathOfAMountsThreadFailsItsRequests() throws IOException {
        // The cap keeps most of the writes at the target until the thread dies.
        server.cli.run("volume limit disk --iops 10");
        try (Mount mount = mount()) {
            List<CompletableFuture<Void>> writes = IntStream.range(0, 64)
                    .mapToObj(block -> mount.writeAsync((long) block * BLOCK, ByteBuffer.allocate(BLOCK)))
                    .toList();
            writes.get(0).join();
            trap.set(new Trap("blocklane-mount", "poll"));

            assertThat(CompletableFuture.allOf(writes.toArray(CompletableFuture<?>[]::new)))
                    .failsWithin(PATIENCE)
                    .withThrowableThat()
                    .withMessageContaining("planted");
            assertThatThrownBy(mount::flush).hasMessageContaining("planted");
        }
    }

    @Test
    void aPathIsRepairedThoughTheFirstAttemptBlowsUp() throws IOException {
        try (Mount mount = mount()) {
            trap.set(new Trap("blocklane-path-recovery", "connect"));
            server.restart();

            assertServes(mount);
        }
    }

    /** One call is within a connection's turn, and the other is the poller's own. */
    @ParameterizedTest
    @ValueSource(strings = {"poll", "eventFd"})
    void aPollerOutlivesAFailure(String method) throws IOException {
        try (Mount mount = mount()) {
            trap.set(new Trap("rdma-poller", method));
            while (trap.get() != null) {
                mount.flush();
            }

            assertServes(mount);
        }
    }

    private void assertServes(Mount mount) {
        Noise.write(mount, 0, Noise.bytes(1, BLOCK));
        assertThat(Noise.read(mount, 0, BLOCK)).isEqualTo(Noise.bytes(1, BLOCK));
        assertThat(trap.get()).as("the trap, which has to be sprung by now").isNull();
    }
}
