package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.IoQueue;
import io.blocklane.client.Mount;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.RailContract;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** SRP on one Soft-RoCE device, iSER on the other, and TCP. siw has no traffic classes. */
@InLab
@RxeOnly
class RailsOverVerbsTest extends RailContract {
    @Override
    protected Fabric fabric() throws IOException {
        return RdmaCore.open();
    }

    @Override
    protected Config settings(Config config) {
        return config.with(Config.LISTEN, List.of(Lab.ADDRESS, Lab.SECOND_ADDRESS))
                .with(Config.ISCSI_PORT, "3270")
                .with(Config.PEER_TIMEOUT, "10")
                .with(Config.laneTypeOfService("urgent"), "160")
                .with(Config.laneTypeOfService("bulk"), "32");
    }

    @Override
    protected Map<String, String> uris() {
        return Map.of(
                "srp",
                super.uris().get("srp"),
                "iser",
                super.uris().get("iser").replace(Lab.ADDRESS, Lab.SECOND_ADDRESS));
    }

    @Override
    protected Duration railTimeout() {
        return Duration.ofSeconds(5);
    }

    /** Traffic within the guest passes no filter and no link, but it does need its address. */
    @Override
    protected void cut(String rdmaUri) {
        changeAddress("del", rdmaUri);
    }

    @Override
    protected void mend(String rdmaUri) {
        changeAddress("add", rdmaUri);
    }

    private static void changeAddress(String action, String uri) {
        String address = URI.create(uri).getHost();
        Shell.run("ip addr $1 $2/24 dev $3", action, address, address.equals(Lab.ADDRESS) ? "lab0" : "lab1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"srp", "iser"})
    void eachLaneHasItsOwnQueuePairAndTrafficClass(String scheme) throws IOException {
        List<String> lines = log.lines();
        try (Mount mount = Mount.open(uris().get(scheme));
                IoQueue<String> urgent = mount.openQueue("urgent");
                IoQueue<String> bulk = mount.openQueue("bulk")) {
            String queuePairs = Shell.run("rdma res show qp");
            Pattern route = Pattern.compile("lane (\\w+) .*peer queue pair (\\d+), traffic class (\\d+)");
            List<MatchResult> opened = lines.stream()
                    .flatMap(line -> route.matcher(line).results())
                    .toList();

            assertThat(opened)
                    .extracting(found -> found.group(1) + " " + found.group(3))
                    .containsExactly("default 0", "urgent 160", "bulk 32");
            assertThat(opened)
                    .extracting(found -> " lqpn " + found.group(2) + " ")
                    .doesNotHaveDuplicates()
                    .allMatch(queuePairs::contains);
        }
    }
}
