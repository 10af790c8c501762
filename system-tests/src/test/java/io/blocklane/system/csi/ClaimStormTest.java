package io.blocklane.system.csi;

import static io.blocklane.system.csi.CsiClient.BLOCK;
import static io.blocklane.system.csi.CsiClient.MIB;
import static io.blocklane.system.csi.CsiClient.claim;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.wire.Wire;
import io.blocklane.system.Daemon;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.TestServer;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@InjectsFaults
class ClaimStormTest {
    private static final int CLAIMS = 200;

    /** The driver is killed each time that this many more volumes are on the server, so every kill hits calls in flight. */
    private static final int CLAIMS_PER_KILL = 20;

    @Test
    void claimsAtOnceWithADriverThatIsKilledAgainAndAgainMakeOneVolumeEach(@TempDir Path folder) throws IOException {
        Path socket = folder.resolve("csi.sock");
        ExecutorService sidecar = Executors.newFixedThreadPool(CLAIMS);
        try (TestServer server = new TestServer(folder.resolve("data"));
                Daemon driver = new Daemon(
                        "csi",
                        "--endpoint=unix://" + socket,
                        "--node-id=worker1",
                        "--data-dir=" + folder.resolve("data"));
                CsiClient csi = new CsiClient(socket)) {
            List<CompletableFuture<Wire.Volume>> claims = IntStream.range(0, CLAIMS)
                    .mapToObj(number -> CompletableFuture.supplyAsync(() -> retry(csi, "Claim " + number), sidecar))
                    .toList();
            IntSupplier made =
                    () -> server.storage().catalog().state().volumes().size();
            int kills = 0;
            while (made.getAsInt() < CLAIMS) {
                int next = Math.min(CLAIMS, made.getAsInt() + CLAIMS_PER_KILL);
                await().atMost(Duration.ofMinutes(2))
                        .pollInterval(Duration.ofMillis(1))
                        .until(() -> made.getAsInt() >= next);
                driver.kill();
                driver.start();
                kills++;
            }
            List<String> ids =
                    claims.stream().map(claim -> claim.join().getId()).toList();

            System.out.println("The driver was killed " + kills + " times");
            assertThat(kills).isGreaterThan(2);
            assertThat(ids).doesNotHaveDuplicates();
            assertThat(server.cli.json("volume list", Api.VolumeView[].class))
                    .allMatch(volume -> volume.limits().iops() == 100)
                    .extracting(Api.VolumeView::name)
                    .containsExactlyInAnyOrderElementsOf(ids);
        } finally {
            sidecar.shutdownNow();
        }
    }

    private static Wire.Volume retry(CsiClient csi, String name) {
        return await().atMost(Duration.ofMinutes(4))
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(500))
                .ignoreExceptionsMatching(failure ->
                        !(failure instanceof CsiException refusal) || refusal.status() == GrpcStatus.UNAVAILABLE)
                .until(() -> csi.create(claim(name, MIB, BLOCK).putParameters("iops", "100")), Objects::nonNull);
    }
}
