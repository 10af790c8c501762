package io.blocklane.system.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.system.Background;
import io.blocklane.system.Noise;
import io.blocklane.system.TargetContract;
import io.blocklane.system.TcpProxy;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** NVMe/TCP's framing, and the life of a controller and its queues. */
class NvmeOverTcpTest extends TargetContract {
    private static final int BLOCK = RawNvmeHost.BLOCK;
    private static final TcpPdu.Framing DIGESTS = new TcpPdu.Framing(true, true, Integer.BYTES);

    @Override
    protected String scheme() {
        return "nvme-tcp";
    }

    private static byte[] flipped(byte[] pdu, int index) {
        pdu[index] ^= 1;
        return pdu;
    }

    @Test
    void aBadDataDigestFailsThatCommandAloneAndNamesIt() throws IOException {
        try (RawNvmeHost host = new RawNvmeHost(uri, RawNvmeHost.NQN, DIGESTS).enable(0)) {
            RawNvmeQueue io = host.ioQueue(1);
            ByteBuffer write = RawNvmeHost.range(Io.WRITE, 8, 2);
            io.write(flipped(io.capsule(write, Noise.bytes(1, 2 * BLOCK)), 200));
            assertThat(io.answer().expect(Status.TRANSIENT_TRANSPORT_ERROR).commandId())
                    .isEqualTo(Sqe.COMMAND_ID.getInt(write));

            io.write(io.capsule(write, 2 * BLOCK));
            RawNvmeQueue.Received request = io.next();
            io.write(flipped(io.dataFor(request, 0, Noise.bytes(2, BLOCK)), 200));
            io.write(io.dataFor(request, BLOCK, Noise.bytes(3, BLOCK)));
            assertThat(io.answer().expect(Status.TRANSIENT_TRANSPORT_ERROR).commandId())
                    .isEqualTo(Sqe.COMMAND_ID.getInt(write));
            assertThat(RawNvmeHost.read(io, 8, 2)).containsOnly(0);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 20, 128})
    void dataStartsAtAMultipleOfTheHostsAlignment(int alignment) throws IOException {
        byte[] data = Noise.bytes(alignment, BLOCK);
        try (RawNvmeHost host =
                new RawNvmeHost(uri, RawNvmeHost.NQN, new TcpPdu.Framing(true, true, alignment)).enable(0)) {
            RawNvmeQueue io = host.ioQueue(1);
            io.run(RawNvmeHost.range(Io.WRITE, 0, 1), data).expect(Status.SUCCESS);
            io.write(io.capsule(RawNvmeHost.range(Io.READ, 0, 1), BLOCK));
            RawNvmeQueue.Received pdu = io.next();
            assertThat(TcpPdu.DATA_START.get(pdu.header()))
                    .isEqualTo(Map.of(16, 32, 20, 40, 128, 128).get(alignment).longValue());
            assertThat(RawNvmeQueue.bytesOf(pdu.data())).isEqualTo(data);
        }
    }

    @Test
    void aQueuesIdCanBeUsedAgainAsSoonAsTheHostClosesIt() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue old = host.ioQueue(1);
            RawNvmeQueue next = host.open();
            // The target may see the new Connect before it sees the old connection close.
            next.write(next.capsule(RawNvmeHost.connectCommand(1, 8, 0), host.connectData(RawNvmeHost.NQN)));
            RawNvmeHost.read(old, 0, 1);
            old.close();
            next.answer().expect(Status.SUCCESS);

            host.open()
                    .run(RawNvmeHost.connectCommand(1, 8, 0), host.connectData(RawNvmeHost.NQN))
                    .expect(Status.COMMAND_SEQUENCE_ERROR);
            RawNvmeHost.read(next, 0, 1);
        }
    }

    @Test
    void theQueueHeadAdvancesWithEachCommandAndWraps() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.open();
            List<Integer> heads = new ArrayList<>();
            heads.add(io.run(RawNvmeHost.connectCommand(1, 3, 0), host.connectData(RawNvmeHost.NQN))
                    .head());
            for (int i = 0; i < 4; i++) {
                heads.add(io.run(Sqe.of(Io.FLUSH, 1), 0).head());
            }
            assertThat(heads).containsExactly(1, 2, 0, 1, 2);
        }
    }

    @Test
    void aHostGetsFourQueuesHoweverManyItAsksFor() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            assertThat(host.setFeature(Admin.Feature.NUMBER_OF_QUEUES, 0x00FF_00FF))
                    .isEqualTo(0x0003_0003);
            host.ioQueue(4);
            host.open()
                    .run(RawNvmeHost.connectCommand(5, 8, 0), host.connectData(RawNvmeHost.NQN))
                    .expect(Status.INVALID_CONNECT_PARAMETERS);
            host.open()
                    .run(RawNvmeHost.connectCommand(1, 129, 0), host.connectData(RawNvmeHost.NQN))
                    .expect(Status.INVALID_CONNECT_PARAMETERS);
        }
    }

    @Test
    void anIoQueueCannotJoinAnotherHostsController() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue intruder = host.open();
            intruder.run(RawNvmeHost.connectCommand(1, 8, 0), host.connectData("nqn.2026-12.test:other"))
                    .expect(Status.CONTROLLER_GONE);
            intruder.run(RawNvmeHost.range(Io.READ, 0, 1), BLOCK).expect(Status.COMMAND_SEQUENCE_ERROR);
        }
    }

    enum Fault {
        HEADER_DIGEST("a header digest is wrong"),
        UNKNOWN_TYPE("no NVMe/TCP PDU has the type"),
        OVERSIZED_CAPSULE("the limit is 131072"),
        DATA_OUT_OF_ORDER("data out of order"),
        QUEUE_OVERRUN("more than 128 commands");

        final String reason;

        Fault(String reason) {
            this.reason = reason;
        }
    }

    @ParameterizedTest
    @EnumSource
    void aMalformedPduEndsItsControllerAloneWithOneLogLine(Fault fault) throws IOException {
        try (RawNvmeHost bystander = RawNvmeHost.enabled(uri);
                RawNvmeHost host = new RawNvmeHost(uri, RawNvmeHost.NQN, DIGESTS).enable(0)) {
            RawNvmeQueue sibling = host.ioQueue(2);
            RawNvmeQueue io = host.ioQueue(1);
            ByteBuffer write = RawNvmeHost.range(Io.WRITE, 0, 2);
            switch (fault) {
                case HEADER_DIGEST -> io.write(flipped(io.capsule(write, 2 * BLOCK), 50));
                case UNKNOWN_TYPE -> io.write(new byte[] {99, 0, 8, 0, 8, 0, 0, 0});
                case OVERSIZED_CAPSULE -> io.write(Arrays.copyOf(io.capsule(write, new byte[(128 << 10) + 4]), 100));
                case DATA_OUT_OF_ORDER -> {
                    io.write(io.capsule(write, 2 * BLOCK));
                    io.write(io.dataFor(io.next(), BLOCK, new byte[BLOCK]));
                }
                case QUEUE_OVERRUN -> {
                    for (int i = 0; i < 128; i++) {
                        io.write(io.capsule(write, 2 * BLOCK));
                        io.next();
                    }
                    io.write(io.capsule(write, 2 * BLOCK));
                }
            }
            assertThat(io.next().type()).isEqualTo(TcpPdu.Type.CONTROLLER_TERMINATES);
            Stream.of(io, sibling, host.admin).forEach(RawNvmeQueue::awaitClosed);
            RawNvmeHost.read(bystander.ioQueue(1), 0, 1);
            assertThat(log.warnings()).singleElement().asString().contains("closed", fault.reason);
        }
    }

    @Test
    void aControllerWithoutKeepAlivesTakesNoWriteAndEnds() throws IOException, InterruptedException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri);
                Mount reader = Mount.open(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            byte[] write = io.capsule(RawNvmeHost.range(Io.WRITE, 4000, 1), Noise.bytes(4, BLOCK));
            host.setFeature(Admin.Feature.KEEP_ALIVE_TIMER, 10);
            // The write follows the timer's end closely, so it almost always arrives before the next tick.
            Thread.sleep(20);
            io.writeUnlessClosed(write);
            io.awaitClosed();
            host.admin.awaitClosed();
            assertThat(Noise.read(reader, 4000L * BLOCK, BLOCK)).containsOnly(0);
            assertThat(log.warnings()).singleElement().asString().contains("no keep-alive for 10 ms");
        }
    }

    @Test
    void damagedStreamsBreakNothingAndLeakNothing() throws IOException {
        SplittableRandom random = new SplittableRandom(1);
        String scratch =
                server.cli.serve("abused", "--size 1M --write-back").uris().get(scheme());
        for (int round = 0; round < 200; round++) {
            try (RawNvmeHost host = RawNvmeHost.enabled(scratch)) {
                RawNvmeQueue io = host.ioQueue(1);
                io.write(io.capsule(RawNvmeHost.range(Io.WRITE, 0, 2), 2 * BLOCK));
                RawNvmeQueue.Received request = io.next();
                for (byte[] pdu : List.of(
                        io.dataFor(request, 0, new byte[BLOCK]),
                        io.capsule(RawNvmeHost.range(Io.COMPARE, 0, 1), new byte[BLOCK]),
                        io.capsule(RawNvmeHost.range(Io.READ, 0, 256), 256 * BLOCK),
                        io.dataFor(request, BLOCK, new byte[BLOCK]))) {
                    if (random.nextInt(3) == 0) {
                        pdu[random.nextInt(Math.min(pdu.length, 12 << random.nextInt(4)))] =
                                (byte) random.nextInt(-2, 9);
                    }
                    io.writeUnlessClosed(pdu);
                }
            }
        }
        try (RawNvmeHost host = RawNvmeHost.enabled(scratch)) {
            assertThat(RawNvmeHost.read(host.ioQueue(1), 0, 1)).hasSize(BLOCK);
        }
    }

    @Test
    void aControllerResetClosesTheIoQueuesAndKeepsTheAdminQueue() throws IOException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            host.admin.run(RawNvmeHost.configuration(0), 0).expect(Status.SUCCESS);
            io.awaitClosed();
            host.admin
                    .run(RawNvmeHost.configuration(Fabrics.Configuration.ENABLE.of(1)), 0)
                    .expect(Status.SUCCESS);
            RawNvmeHost.read(host.ioQueue(1), 0, 1);
        }
    }

    /** NVMe/RDMA can name the controller that it replaces. Through SCSI, only a reset helps. */
    @ParameterizedTest
    @CsvSource({"nvme-tcp, nvme-rdma", "nvme-tcp, srp", "iscsi, nvme-rdma"})
    void writesHeldBackInAProxyDoNotLandOverNewerOnes(String held, String other) throws IOException {
        int blocks = 100;
        byte[] fresh = Noise.bytes(5, blocks * 4096);
        Map<String, String> uris = server.cli.export("disk").uris();
        try (TcpProxy proxy = new TcpProxy(uris.get(held));
                Mount mount = server.mount(
                        List.of(proxy.uri, uris.get(other)),
                        MountOptions.defaults().withRailTimeout(Duration.ofSeconds(2)))) {
            proxy.hold();
            Background.joinAll(IntStream.range(0, blocks)
                    .mapToObj(i -> mount.writeAsync(i * 4096L, ByteBuffer.wrap(Noise.bytes(-1, 4096)))));
            assertThat(proxy.heldBytes()).isGreaterThan(2 * 4096);
            Noise.write(mount, 0, fresh);
            proxy.release();
            assertThat(Noise.read(mount, 0, fresh.length)).isEqualTo(fresh);
            Noise.write(mount, 0, new byte[fresh.length]);
        }
    }

    @Test
    void largeReadsThatTheHostHasNotReadYetKeepTheirData() throws IOException {
        int reads = 100;
        int blocks = 256;
        byte[] data = Noise.bytes(6, reads * blocks * BLOCK);
        try (Mount mount = Mount.open(uri);
                RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            Noise.write(mount, 32 << 20, data);
            RawNvmeQueue io = host.ioQueue(1);
            List<Integer> ids = new ArrayList<>();
            for (int i = 0; i < reads; i++) {
                ByteBuffer read = RawNvmeHost.range(Io.READ, (32 << 20) / BLOCK + i * blocks, blocks);
                io.write(io.capsule(read, blocks * BLOCK));
                ids.add(Sqe.COMMAND_ID.getInt(read));
                Noise.read(mount, 0, BLOCK);
            }
            for (int i = 0; i < reads; i++) {
                RawNvmeQueue.Answer answer = io.answer();
                assertThat(answer.data()
                                .mismatch(ByteBuffer.wrap(
                                        data, ids.indexOf(answer.commandId()) * blocks * BLOCK, blocks * BLOCK)))
                        .isEqualTo(-1);
            }
        }
    }

    @Test
    void aWriteWaitsWhileAKeepAliveIsOverdue() throws IOException, InterruptedException {
        try (RawNvmeHost host = RawNvmeHost.enabled(uri)) {
            RawNvmeQueue io = host.ioQueue(1);
            byte[] data = Noise.bytes(5, BLOCK);
            host.setFeature(Admin.Feature.KEEP_ALIVE_TIMER, 8000);
            // A host may give up 8 s after its last keep-alive. The controller lasts for 10 s.
            Thread.sleep(6100);
            io.write(io.capsule(RawNvmeHost.range(Io.WRITE, 4008, 1), data));
            for (int i = 0; i < 20; i++) {
                assertThat(RawNvmeHost.read(io, 4008, 1)).hasSize(BLOCK).containsOnly(0);
            }
            host.admin.run(Sqe.of(Admin.KEEP_ALIVE, 0), 0).expect(Status.SUCCESS);
            io.answer().expect(Status.SUCCESS);
            assertThat(RawNvmeHost.read(io, 4008, 1)).isEqualTo(data);
        }
    }
}
