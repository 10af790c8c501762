package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryFabric;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What differs on iWARP, on a fabric that behaves as siw does. */
class SrpOverMemoryIwarpTest extends SrpContract {
    @Override
    protected Fabric fabric() {
        return new MemoryFabric(Fabric.DeviceType.IWARP);
    }

    @Override
    protected Config settings(Config config) {
        return config.with(Config.PEER_TIMEOUT, "3");
    }

    @Test
    void aVanishedPeerIsNoticedThoughSendsCompleteAndAChannelThatNeverSpokeIsKept() throws IOException {
        try (RawSrpInitiator unused = new RawSrpInitiator(server.fabric, uri, 2, false)) {
            MemoryFabric.vanish(login(1).endpoint);

            await().atMost(Duration.ofMinutes(1)).until(() -> server.connections() < 2);
            assertThat(log.warnings()).singleElement().asString().contains("has not answered for 3 s");
            assertThat(unused.ready()
                            .exchange(unused.command(Cdb.of(Opcode.TEST_UNIT_READY)))
                            .status())
                    .isZero();
        }
    }

    /** To the target, a host that answers no READ looks like one that has given the connection up while TCP still had its commands. */
    @Test
    void afterAResetWritesStayFencedUntilTheHostHasProvedToBeThere() throws IOException {
        try (RawSrpInitiator host = login(1);
                RawSrpInitiator resetter = login(2)) {
            MemoryFabric.withholdReads(host.endpoint, true);
            resetter.exchange(resetter.manage(SrpRequest.LOGICAL_UNIT_RESET, 0));

            for (int i = 0; i < 3; i++) {
                assertThat(writeImmediately(host).sense()).isEqualTo(Sense.BUS_DEVICE_RESET_OCCURRED.data());
            }
            MemoryFabric.withholdReads(host.endpoint, false);
            await().until(() -> writeImmediately(host).status() == ScsiStatus.GOOD);
        }
    }

    private static RawSrpInitiator.Reply writeImmediately(RawSrpInitiator host) throws IOException {
        int room = RawSrpInitiator.IMMEDIATE_OFFSET - SrpRequest.SIZE + 512;
        return host.exchange(host.command(Cdb.of(Opcode.WRITE_10).withCount(1), true, SrpRequest.IMMEDIATE, 0, room)
                .putInt(SrpRequest.SIZE, 512));
    }

    @Test
    void aChannelThatNeverSpokeEndsWithTheOtherChannelsOfItsVanishedHost() throws IOException {
        RawSrpInitiator used = login(1);
        RawSrpInitiator unused = new RawSrpInitiator(server.fabric, uri, 1, true);

        MemoryFabric.vanish(used.endpoint);
        MemoryFabric.vanish(unused.endpoint);

        await().atMost(Duration.ofMinutes(1)).until(() -> server.connections() == 0);
    }
}
