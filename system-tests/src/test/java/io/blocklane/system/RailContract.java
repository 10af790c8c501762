package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.IoBuffer;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One mount over SRP, iSER and TCP at once, on whichever fabric a subclass brings. */
public abstract class RailContract extends TargetContract {
    private static final int LARGE = 16 << 20;

    protected Map<String, String> uris() {
        return server.cli.export("disk").uris();
    }

    protected abstract void cut(String rdmaUri);

    protected abstract void mend(String rdmaUri);

    /** Long enough for a rail that is sound. */
    protected abstract Duration railTimeout();

    @Override
    protected String scheme() {
        return "iscsi";
    }

    private Mount mount(String... rails) throws IOException {
        return server.mount(List.of(rails), MountOptions.defaults().withRailTimeout(railTimeout()));
    }

    private static void awaitUp(Mount mount, int rail, boolean up) {
        await().atMost(Duration.ofMinutes(1))
                .until(() -> mount.rails().get(rail).isUp() == up);
    }

    @Test
    void largeRequestsUseEveryRailAndOutliveTheLossOfEach() throws IOException {
        AtomicBoolean loading = new AtomicBoolean(true);
        AtomicInteger rounds = new AtomicInteger();
        try (TcpProxy proxy = new TcpProxy(uri);
                Mount mount = mount(uris().get("srp"), uris().get("iser"), proxy.uri);
                IoBuffer written = mount.allocate(LARGE);
                IoBuffer read = mount.allocate(LARGE)) {
            written.bytes().put(0, Noise.bytes(1, LARGE));
            mount.write(0, written);
            assertThat(mount.rails()).as("after one write").allMatch(rail -> rail.bytes() > 0);

            CompletableFuture<Void> load = Background.start(() -> {
                while (loading.get()) {
                    for (int at = 0; at < LARGE; at += 4096) {
                        written.bytes().putInt(at, rounds.get());
                    }
                    mount.write(0, written);
                    mount.read(0, read);
                    assertThat(read.bytes().mismatch(written.bytes())).isEqualTo(-1);
                    rounds.incrementAndGet();
                }
            });
            try {
                for (int rail = 0; rail < 3; rail++) {
                    String cut = mount.rails().get(rail).uri();
                    if (cut.equals(proxy.uri)) {
                        proxy.cut();
                    } else {
                        cut(cut);
                    }
                    awaitUp(mount, rail, false);
                    int before = rounds.get();
                    await().atMost(Duration.ofMinutes(1)).until(() -> rounds.get() > before + 1 || load.isDone());

                    if (cut.equals(proxy.uri)) {
                        proxy.mend();
                    } else {
                        mend(cut);
                    }
                    int index = rail;
                    long carried = mount.rails().get(rail).bytes();
                    await().atMost(Duration.ofMinutes(1))
                            .untilAsserted(() -> assertThat(mount.rails().get(index))
                                    .matches(
                                            status -> status.bytes() > carried || load.isDone(), "carries data again"));
                }
            } finally {
                loading.set(false);
                load.join();
            }
        }
    }

    /** iSER reaches the same target port, and so can replace the session. Through SRP, only a reset helps. */
    @ParameterizedTest
    @ValueSource(strings = {"iser", "srp"})
    void writesHeldBackInAProxyDoNotLandOverNewerOnes(String other) throws IOException {
        int blocks = 100;
        byte[] fresh = Noise.bytes(2, blocks * 4096);
        try (TcpProxy proxy = new TcpProxy(uri);
                Mount mount = mount(proxy.uri, uris().get(other))) {
            proxy.hold();

            Background.joinAll(IntStream.range(0, blocks)
                    .mapToObj(i -> mount.writeAsync(i * 4096L, ByteBuffer.wrap(Noise.bytes(-1, 4096)))));
            assertThat(proxy.heldBytes())
                    .as("more than the one that a unit attention stops")
                    .isGreaterThan(2 * 4096);
            Noise.write(mount, 0, fresh);

            proxy.release();
            await().atMost(Duration.ofMinutes(1)).until(() -> server.connections() == 1);

            assertThat(Noise.read(mount, 0, fresh.length)).isEqualTo(fresh);
        }
    }
}
