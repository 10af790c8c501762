package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which writes a leader sends while earlier ones are still on their way. */
class PipelineTest extends SimulatedClusterFixture {
    private static final int SECTOR = 512;

    private final List<CompletableFuture<Status>> answers = new ArrayList<>();

    @BeforeEach
    void slowDownTheLinks() {
        memberOn(leader).delaysProposals = true;
    }

    private void startWrite(long offset, byte[] data) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        BufferSlice buffer = BufferSlice.allocate(data.length);
        buffer.put(0, ByteBuffer.wrap(data), 0, data.length);
        Volume volume = cluster.volumeOn(leader, "disk");
        VolumeIo io =
                new VolumeIo(buffer, () -> done.complete(true)).prepare(volume, Op.WRITE, offset, data.length, false);
        answers.add(done.thenApply(ended -> io.status()));
        volume.submit(io);
        cluster.clock.sleep(SteppedClock.TICK);
    }

    private void assertAllEndAs(Status status) {
        cluster.advanceUntil("the answers", () -> answers.stream().allMatch(CompletableFuture::isDone));
        assertThat(answers).extracting(CompletableFuture::join).containsOnly(status);
    }

    @Test
    void fullBatchesFollowEachOtherAndSmallWritesWaitToShareAnEntry() throws IOException {
        for (int i = 0; i < 3; i++) {
            startWrite((long) i * MIB, SimulatedCluster.noise(i, MIB));
        }
        startWrite(0, NEW);
        assertThat(memberOn(leader).delayedProposals).hasSize(3);
        assertThat(answers).noneMatch(CompletableFuture::isDone);

        memberOn(leader).deliverProposals();

        assertAllEndAs(Status.OK);
        assertThat(firstBlock()).isEqualTo(NEW);
        assertThat(cluster.read("disk", 2L * MIB, MIB)).isEqualTo(SimulatedCluster.noise(2, MIB));
        cluster.assertReplicasAreEqual();
    }

    @Test
    void aPartialWriteBuildsOnTheWriteThatIsInFlight() throws IOException {
        byte[] expected = SimulatedCluster.noise(3, MIB);
        startWrite(0, expected);
        startWrite(MIB, NEW);
        startWrite(SECTOR, Arrays.copyOf(NEW, SECTOR));
        startWrite(2L * MIB, expected);

        memberOn(leader).deliverProposals();

        assertAllEndAs(Status.OK);
        System.arraycopy(NEW, 0, expected, SECTOR, SECTOR);
        assertThat(cluster.read("disk", 0, MIB)).isEqualTo(expected);
    }

    @Test
    void everyEntryInFlightIsInDoubtWhenTheLeadIsLost() {
        startWrite(0, SimulatedCluster.noise(1, MIB));
        startWrite(MIB, SimulatedCluster.noise(2, MIB));

        cluster.isolate(leader);

        assertAllEndAs(Status.IN_DOUBT);
    }
}
