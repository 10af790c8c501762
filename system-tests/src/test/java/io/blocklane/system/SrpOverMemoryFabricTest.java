package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SrpOverMemoryFabricTest extends SrpContract {

    @Override
    protected Config settings(Config config) {
        return config.with(Config.PEER_TIMEOUT, "4")
                .with(Config.RDMA_POLLERS, "2")
                .with(Config.MAX_CONNECTIONS, "16");
    }

    @Test
    void aVanishedPeerIsNoticedAndAnIdleOneIsKept() throws IOException {
        try (RawSrpInitiator idle = login(2)) {
            MemoryFabric.vanish(login(1).endpoint);

            await().atMost(Duration.ofMinutes(1)).until(() -> server.connections() == 1);
            assertThat(log.warnings()).singleElement().asString().contains("the peer stopped answering");
            assertThat(idle.exchange(idle.command(Cdb.of(Opcode.TEST_UNIT_READY)))
                            .status())
                    .isZero();
        }
    }

    @Test
    void connectionsPastTheLimitAreRefused() throws IOException {
        List<RawSrpInitiator> hosts = new ArrayList<>();
        for (int port = 0; port < 16; port++) {
            hosts.add(login(port));
        }

        assertThatThrownBy(() -> login(99)).isInstanceOf(RdmaException.Rejected.class);
        assertThat(log.warnings()).singleElement().asString().contains("limits.max-connections");
        hosts.forEach(RawSrpInitiator::close);
    }

    @Test
    void creditsLostToAResetOnAnotherChannelComeBackUnasked() throws IOException {
        try (RawSrpInitiator resetter = login(1);
                RawSrpInitiator busy = new RawSrpInitiator(server.fabric, uri, 1, true)) {
            Cdb write = Cdb.of(Opcode.WRITE_10).withCount(2048);
            busy.send(Stream.generate(() -> busy.direct(write, true, 0, 1 << 20))
                    .limit(128)
                    .toList());
            int credits = busy.receive().credits();
            resetter.exchange(resetter.manage(SrpRequest.LOGICAL_UNIT_RESET, 0));

            while (credits < 128) {
                credits += busy.receive().credits();
            }
            assertThat(credits).isEqualTo(128);
        }
    }
}
