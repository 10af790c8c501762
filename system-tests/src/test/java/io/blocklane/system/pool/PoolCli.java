package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.system.Cli;
import io.blocklane.system.Http;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import org.awaitility.core.ConditionFactory;

/** What tests ask of a server's drives. */
public record PoolCli(Cli cli) {
    public static ConditionFactory soon() {
        return await().atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(50))
                .pollDelay(Duration.ZERO);
    }

    public List<DriveApi.DriveView> drives() {
        return List.of(cli.json("drive list", DriveApi.DriveView[].class));
    }

    public DriveApi.DriveView drive(String name) {
        return drives().stream()
                .filter(drive -> drive.name().equals(name))
                .findAny()
                .orElseThrow();
    }

    public DriveApi.CopiesView copies(String volume) {
        return cli.volume(volume).copies();
    }

    public void awaitRedundancy() {
        soon().untilAsserted(() -> assertThat(cli.json("volume list", Api.VolumeView[].class))
                .allSatisfy(volume -> assertThat(volume.copies().state())
                        .as("%s: %s", volume.name(), volume.copies())
                        .isEqualTo(DriveApi.Redundancy.OK)));
    }

    /** Runs a scrub, which must leave no damage and find the digests of all copies equal. Returns how many blocks it repaired. */
    public long scrub() {
        cli.attempt("scrub start --rate 10G");
        soon().until(() -> scrubStatus().state() != Api.ScrubState.RUNNING);
        Api.ScrubView result = scrubStatus();
        assertThat(result.state()).as("%s", result).isEqualTo(Api.ScrubState.FINISHED);
        assertThat(result.damage()).isEmpty();
        assertThat(result.differingVolumes()).isEmpty();
        return result.repairedBlocks();
    }

    private Api.ScrubView scrubStatus() {
        try {
            return Api.JSON.readValue(
                    Http.of(cli.dataDirectory()).send("GET /v1/scrub").body(), Api.ScrubView.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The health as an administrator is told it. */
    public String health() throws IOException {
        return Http.of(cli.dataDirectory()).send("GET /health").body();
    }
}
