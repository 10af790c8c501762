package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A write is answered once it has committed. Nothing may then see the leader's store without it. */
class EarlyAnswerTest extends SimulatedClusterFixture {
    private static final int SECTOR = 512;

    private Volume volume;

    /** A host's request. */
    private record Pending(VolumeIo io, CompletableFuture<Boolean> done) {
        byte[] data() {
            byte[] bytes = new byte[io.length()];
            io.data().slice(0, bytes.length).get(bytes);
            return bytes;
        }
    }

    @BeforeEach
    void writeAheadOfTheStore() throws IOException {
        volume = cluster.volumeOn(leader, "disk");
        cluster.snapshot("disk@before");
        cluster.awaitWhole();
        memberOn(leader).appliesSlowly = true;
        assertThat(statusOf(start(Op.WRITE, 0, NEW))).isEqualTo(Status.OK);
    }

    private Pending prepare(Op op, long offset, byte[] data) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        BufferSlice buffer = BufferSlice.allocate(data.length);
        buffer.put(0, ByteBuffer.wrap(data), 0, data.length);
        return new Pending(
                new VolumeIo(buffer, () -> done.complete(true)).prepare(volume, op, offset, data.length, false), done);
    }

    private Pending start(Op op, long offset, byte[] data) {
        Pending request = prepare(op, offset, data);
        volume.submit(request.io());
        return request;
    }

    private Status statusOf(Pending request) {
        cluster.advanceUntil("an answer", request.done()::isDone);
        return request.io().status();
    }

    private void letTheStoreCatchUpSoon() {
        cluster.clock.newThreads().background().execute(() -> {
            cluster.clock.sleep(SteppedClock.TICK.multipliedBy(3));
            memberOn(leader).appliesSlowly = false;
            cluster.clock.sleep(SteppedClock.TICK);
        });
    }

    @Test
    void aReadOfTheBlockWaitsForTheStore() {
        assertThat(volume.tryRead(prepare(Op.READ, SECTOR, new byte[SECTOR]).io()))
                .isFalse();
        Pending read = start(Op.READ, 0, new byte[BLOCK]);
        letTheStoreCatchUpSoon();

        assertThat(statusOf(read)).isEqualTo(Status.OK);
        assertThat(read.data()).isEqualTo(NEW);
    }

    @Test
    void aReadOfTheNextBlockDoesNotWait() {
        assertThat(statusOf(start(Op.READ, BLOCK, new byte[BLOCK]))).isEqualTo(Status.OK);
    }

    @Test
    void aPartialWriteBuildsOnIt() throws IOException {
        Pending partial = start(Op.WRITE, 0, Arrays.copyOf(OLD, SECTOR));
        letTheStoreCatchUpSoon();

        assertThat(statusOf(partial)).isEqualTo(Status.OK);
        byte[] expected = NEW.clone();
        System.arraycopy(OLD, 0, expected, 0, SECTOR);
        assertThat(firstBlock()).isEqualTo(expected);
    }

    @Test
    void theVolumeCountsAsChanged() throws IOException {
        letTheStoreCatchUpSoon();

        assertThat(cluster.node(leader)
                        .volumes()
                        .isUnchangedSince(
                                volume.spec().id(),
                                cluster.catalog().volume("disk@before").id()))
                .isFalse();
    }

    @Test
    void whenTheLeadIsLostFirstTheReadIsRefusedAndTheSuccessorHasTheWrite() throws IOException {
        Pending read = start(Op.READ, 0, new byte[BLOCK]);
        cluster.isolate(leader);

        assertThat(statusOf(read)).isEqualTo(Status.NOT_LEADER);
        assertThat(firstBlock()).isEqualTo(NEW);
    }

    @Test
    void aStoreThatNeverCatchesUpEndsTheLeadership() {
        assertThat(statusOf(start(Op.READ, 0, new byte[BLOCK]))).isEqualTo(Status.NOT_LEADER);
    }
}
