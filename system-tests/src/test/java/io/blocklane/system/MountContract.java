package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.IoBuffer;
import io.blocklane.client.IoQueue;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Reservations;
import io.blocklane.client.ScsiException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the client has to do against any target, over any transport. The volume has 64 MiB in 512-byte blocks. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class MountContract {
    protected abstract String uri();

    protected MountOptions options() {
        return MountOptions.defaults();
    }

    protected Mount open(String uri) throws IOException {
        return Mount.open(uri, options());
    }

    /** Whether the target takes discards, and then reads zeros. */
    protected boolean isThin() {
        return true;
    }

    /** Whether two mounts of one host are two initiator ports to the target. */
    protected boolean tellsMountsApart() {
        return true;
    }

    @Test
    void reportsTheGeometry() throws IOException {
        try (Mount mount = open(uri())) {
            assertThat(mount.size()).isEqualTo(64 << 20);
            assertThat(mount.blockSize()).isEqualTo(512);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {512, 4096, 8192 + 512, 128 << 10, (3 << 20) + 1024})
    void readsBackWhatItWroteAndNothingMore(int length) throws IOException {
        byte[] surroundings = Noise.bytes(1, length + 2048);
        byte[] data = Noise.bytes(length, length);
        try (Mount mount = open(uri())) {
            Noise.write(mount, 512, surroundings);
            Noise.write(mount, 1536, data);
            mount.flushAsync().join();

            System.arraycopy(data, 0, surroundings, 1024, length);
            assertThat(Noise.read(mount, 512, surroundings.length)).isEqualTo(surroundings);
        }
    }

    @Test
    void queuesMoreRequestsThanTheTargetHasCredits() throws IOException {
        int count = 300;
        byte[] data = Noise.bytes(2, count * 4096);
        try (Mount mount = open(uri())) {
            IntStream.range(0, count)
                    .mapToObj(i -> {
                        IoBuffer buffer = mount.allocate(4096);
                        buffer.bytes().put(0, data, i * 4096, 4096);
                        return mount.writeAsync((8 << 20) + i * 4096L, buffer);
                    })
                    .toList()
                    .forEach(CompletableFuture::join);

            assertThat(Noise.read(mount, 8 << 20, data.length)).isEqualTo(data);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void takesAnyByteBuffer(boolean direct) throws IOException {
        byte[] data = Noise.bytes(direct ? 6 : 7, (2 << 20) + 512);
        IntFunction<ByteBuffer> allocate = direct ? ByteBuffer::allocateDirect : ByteBuffer::allocate;
        ByteBuffer from =
                allocate.apply(data.length + 3).put(3, data).position(3).asReadOnlyBuffer();
        ByteBuffer into = allocate.apply(data.length + 5).position(5);
        try (Mount mount = open(uri())) {
            mount.write(1024, from);
            mount.read(1024, into);
        }
        assertThat(from.remaining() + into.remaining()).isZero();
        assertThat(into.position(5)).isEqualTo(ByteBuffer.wrap(data));
    }

    @Test
    void aChannelTakesAnyOffsetAndLength() throws IOException {
        byte[] expected = Noise.bytes(8, 8192);
        SplittableRandom random = new SplittableRandom(8);
        try (Mount mount = open(uri());
                SeekableByteChannel channel = mount.channel()) {
            long base = mount.size() - expected.length;
            Noise.write(mount, base, expected);
            for (int i = 0; i < 10; i++) {
                byte[] part = Noise.bytes(i, random.nextInt(2000));
                int at = random.nextInt(expected.length - part.length);
                channel.position(base + at).write(ByteBuffer.wrap(part));
                System.arraycopy(part, 0, expected, at, part.length);
            }
            assertThat(Channels.newInputStream(channel.position(base + 7)).readAllBytes())
                    .isEqualTo(Arrays.copyOfRange(expected, 7, expected.length));
            assertThatThrownBy(() -> channel.write(ByteBuffer.allocate(1)))
                    .hasMessageContaining("past the volume's end");
        }
    }

    @Test
    void eachThreadSubmitsAndReapsOnAQueueOfItsOwn() throws IOException {
        byte[] data = Noise.bytes(9, 2 * 40 * 4096);
        try (Mount mount = open(uri())) {
            Background.joinAll(IntStream.range(0, 2)
                    .mapToObj(thread -> Background.start(() -> {
                        try (IoQueue<Integer> queue = mount.openQueue()) {
                            List<Integer> blocks = IntStream.range(40 * thread, 40 * thread + 40)
                                    .boxed()
                                    .toList();
                            for (int block : blocks) {
                                try (IoBuffer buffer = mount.allocate(4096)) {
                                    buffer.bytes().put(0, data, block * 4096, 4096);
                                    queue.write(block * 4096L, buffer, block);
                                }
                            }
                            assertThat(queue.reap(blocks.size()))
                                    .allMatch(done -> done.failure() == null)
                                    .extracting(IoQueue.Completion::tag)
                                    .containsExactlyInAnyOrderElementsOf(blocks);
                        }
                    })));
            assertThat(Noise.read(mount, 0, data.length)).isEqualTo(data);
        }
    }

    @Test
    protected void compareAndWriteWritesOnlyOverWhatItExpects() throws IOException {
        ByteBuffer old = ByteBuffer.wrap(Noise.bytes(10, 512));
        byte[] fresh = Noise.bytes(11, 512);
        try (Mount mount = open(uri())) {
            mount.write(512, old.duplicate());
            assertThat(mount.compareAndWrite(512, old, ByteBuffer.wrap(fresh))).isTrue();
            assertThat(mount.compareAndWrite(512, old, old)).isFalse();
            assertThat(Noise.read(mount, 512, 512)).isEqualTo(fresh);
        }
    }

    @Test
    protected void aReservationKeepsAnotherHostFromWriting() throws IOException {
        try (Mount holder = open(uri());
                Mount other = open(uri())) {
            Reservations reservations = holder.reservations();
            reservations.register(0xA);
            reservations.reserve(Reservations.Type.WRITE_EXCLUSIVE);
            assertThat(other.reservations().state().holder())
                    .contains(new Reservations.Holder(0xA, Reservations.Type.WRITE_EXCLUSIVE));
            holder.write(0, ByteBuffer.allocate(512));
            if (tellsMountsApart()) {
                assertThatThrownBy(() -> other.write(0, ByteBuffer.allocate(512)))
                        .isInstanceOfSatisfying(
                                ScsiException.class,
                                e -> assertThat(e.isReservationConflict()).isTrue());
            }

            reservations.release();
            other.write(0, ByteBuffer.allocate(512));
            reservations.unregister();
            assertThat(other.reservations().state().keys()).isEmpty();
        }
    }

    @Test
    void transfersFromPositionToLimit() throws IOException {
        byte[] data = Noise.bytes(3, 512);
        try (Mount mount = open(uri());
                IoBuffer buffer = mount.allocate(2048)) {
            Noise.write(mount, 0, data);
            buffer.bytes().position(100).limit(612);
            mount.readAsync(0, buffer).join();

            assertThat(buffer.bytes().duplicate().clear())
                    .isEqualTo(ByteBuffer.allocate(2048).put(100, data));
        }
    }

    @Test
    void discardZeroesTheRangeOrSaysWhyNot() throws IOException {
        byte[] data = Noise.bytes(4, 3 << 16);
        try (Mount mount = open(uri())) {
            Noise.write(mount, 16 << 20, data);
            CompletableFuture<Void> discard = mount.discardAsync((16 << 20) + (1 << 16), 1 << 16);
            if (isThin()) {
                discard.join();
                Arrays.fill(data, 1 << 16, 2 << 16, (byte) 0);
            } else {
                assertThatThrownBy(discard::join).hasCauseInstanceOf(ScsiException.class);
            }

            assertThat(Noise.read(mount, 16 << 20, data.length)).isEqualTo(data);
        }
    }

    @Test
    void twoMountsFromOneHostCoexist() throws IOException {
        byte[] data = Noise.bytes(5, 4096);
        try (Mount first = open(uri());
                Mount second = open(uri())) {
            Noise.write(first, 4096, data);

            assertThat(Noise.read(second, 4096, 4096)).isEqualTo(data);
        }
    }

    @Test
    void refusesMisuseBeforeSendingAnything() throws IOException {
        Mount mount = open(uri());
        IoBuffer buffer = mount.allocate(4096);
        try (mount) {
            assertThatThrownBy(() -> mount.readAsync(100, buffer).join())
                    .hasMessageContaining("multiples of the block size");
            assertThatThrownBy(
                            () -> mount.writeAsync(mount.size() - 512, buffer).join())
                    .hasMessageContaining("do not lie within");
            mount.readAsync(0, buffer).join();
        }
        assertThatThrownBy(() -> mount.readAsync(0, buffer).join()).hasMessageContaining("the mount is closed");
    }

    @Test
    void namesAMissingLun() {
        assertThatThrownBy(() -> open(uri().replaceAll("\\d+$", "77")))
                .isInstanceOf(ScsiException.class)
                .hasMessageContaining(uri().startsWith("nvme") ? "no namespace 77" : "logical unit not supported");
    }
}
