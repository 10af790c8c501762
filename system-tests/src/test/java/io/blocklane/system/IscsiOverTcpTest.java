package io.blocklane.system;

import static io.blocklane.system.RawIscsiInitiator.NOTHING;
import static io.blocklane.system.RawIscsiInitiator.dataOut;
import static io.blocklane.system.RawIscsiInitiator.loginRequest;
import static io.blocklane.system.RawIscsiInitiator.writeCdb;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.TaskFunction;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.export.PendingLogins;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.Tools;
import io.blocklane.system.RawIscsiInitiator.Reply;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The session layer over TCP, and what only TCP has: framing, digests, R2T, and peers that stall. */
class IscsiOverTcpTest extends IscsiContract {
    @Override
    protected String scheme() {
        return "iscsi";
    }

    @Override
    protected Config settings(Config config) {
        return config.with(Config.TCP_POLLERS, "2").with(Config.MAX_CONNECTIONS, "16");
    }

    private static Socket socket(String uri) throws IOException {
        Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), URI.create(uri).getPort());
        socket.setSoTimeout(60_000);
        return socket;
    }

    @ParameterizedTest
    @ValueSource(ints = {8196, 16_777_215})
    void aLoginThatClaimsTooMuchIsClosedBeforeItsDataComes(int claimed) throws IOException {
        try (Socket socket = socket(uri)) {
            socket.getOutputStream()
                    .write(loginRequest(0, 1).withDataLength(claimed).bytes());

            assertThat(socket.getInputStream().read()).isEqualTo(-1);
            assertThat(log.warnings()).singleElement().asString().contains("claims " + claimed + " bytes");
        }
    }

    /** The kernel sends these from the target's own buffers, for as long as the host has not read them. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void largeReadsThatPileUpKeepTheirData(boolean everAcknowledges) throws IOException {
        int piece = 128 << 10;
        int pieces = 48;
        try (RawIscsiInitiator writer = connect("b").login();
                Socket socket = socket(uri)) {
            for (int i = 0; i < pieces; i++) {
                writer.write(i * (piece / 512L), Noise.bytes(i, piece)).good();
            }
            byte[] keys = RawIscsiInitiator.text(
                    "InitiatorName=" + RawIscsiInitiator.iqn("a"),
                    "TargetName=" + TargetUri.parse(uri).target(),
                    "MaxRecvDataSegmentLength=" + piece);
            socket.getOutputStream()
                    .write(loginRequest(LoginPdu.OPERATIONAL, LoginPdu.FULL_FEATURE)
                            .withDataLength(keys.length)
                            .bytes());
            socket.getOutputStream().write(Arrays.copyOf(keys, keys.length + Pdu.padding(keys.length)));
            receive(socket);
            socket.getOutputStream().write(Pdu.of(Pdu.SCSI_COMMAND, 0).bytes());
            int expStatSn = receive(socket).header().get(Word.STAT_SN) + 1;
            for (int cmdSn = 1; cmdSn < 3 * pieces; ) {
                for (int i = 0; i < pieces; i++) {
                    Pdu read = Pdu.of(Pdu.SCSI_COMMAND, i)
                            .with(Pdu.READ, true)
                            .with(Word.CMD_SN, cmdSn++)
                            .with(Word.EXP_STAT_SN, everAcknowledges ? expStatSn : 0)
                            .with(Word.EXPECTED_LENGTH, piece)
                            .withCdb(Cdb.of(Opcode.READ_16)
                                    .withLba(i * (piece / 512L))
                                    .withCount(piece / 512));
                    socket.getOutputStream().write(read.bytes());
                    // Lets the target answer before it sees the next.
                    writer.read(0, piece).good();
                }
                for (int i = 0; i < pieces; i++) {
                    Reply reply = receive(socket);
                    assertThat(reply.data())
                            .isEqualTo(Noise.bytes(reply.header().taskTag(), piece));
                    expStatSn = reply.header().get(Word.STAT_SN) + 1;
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"3M", "512M"})
    void theSmallestAndTheLargestBufferWork(String size, @TempDir Path folder) throws IOException {
        byte[] data = Noise.bytes(1, 4 << 20);
        try (TestServer sized = new TestServer(
                        folder, new MemoryFabric(), config -> config.with(Config.CONNECTION_BUFFER, size));
                Mount mount =
                        Mount.open(sized.cli.serve("disk", "--size 4M").uris().get("iscsi"))) {
            Noise.write(mount, 0, data);
            assertThat(Noise.read(mount, 0, data.length)).isEqualTo(data);
        }
    }

    private static Reply receive(Socket socket) throws IOException {
        Pdu header = new Pdu();
        socket.getInputStream().readNBytes(header.bytes(), 0, Pdu.SIZE);
        byte[] data = socket.getInputStream().readNBytes(header.dataLength());
        socket.getInputStream().skipNBytes(Pdu.padding(data.length));
        return new Reply(header, data);
    }

    @Test
    void aPduPastTheLimitEndsItsSession() throws IOException {
        try (RawIscsiInitiator host = connect("a").login()) {
            assertThatThrownBy(() -> host.exchange(host.request(Pdu.NOP_OUT), new byte[(256 << 10) + 4]))
                    .isInstanceOf(IOException.class);
            assertThat(log.warnings()).singleElement().asString().contains("the limit is 262144");
        }
    }

    @Test
    void aWrongDigestEndsItsSession() throws IOException {
        try (RawIscsiInitiator host = connect("a")) {
            assertThat(host.attemptLogin("HeaderDigest=CRC32C").keys()).containsEntry("HeaderDigest", "CRC32C");
            assertThatThrownBy(() -> host.write(0, new byte[512])).isInstanceOf(IOException.class);
            assertThat(log.warnings()).singleElement().asString().contains("header digest is wrong");
        }
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "27, 1", "-1, 1", "1, 0"})
    void dataOutOfSequenceEndsTheSessionAndWritesNothing(int firstSn, int secondSn) throws IOException {
        try (RawIscsiInitiator witness = connect("b").login();
                RawIscsiInitiator host = connect("a").login()) {
            witness.write(500, Noise.bytes(1, 1024)).good();
            Pdu readyToTransfer = solicit(host, 500, 1024);
            assertThatThrownBy(() -> {
                        host.send(dataOut(readyToTransfer, firstSn, 0), new byte[512]);
                        host.exchange(dataOut(readyToTransfer, secondSn, 512).with(Pdu.FINAL, true), new byte[512]);
                    })
                    .isInstanceOf(IOException.class);

            assertThat(log.warnings()).singleElement().asString().contains("out of sequence");
            assertThat(witness.read(500, 1024).good()).isEqualTo(Noise.bytes(1, 1024));
        }
    }

    private static Pdu solicit(RawIscsiInitiator host, long lba, int length) throws IOException {
        Pdu command = host.request(Pdu.SCSI_COMMAND).with(Pdu.WRITE, true).with(Word.EXPECTED_LENGTH, length);
        Pdu reply =
                host.exchange(command.withCdb(writeCdb(lba, length)), NOTHING).header();
        assertThat(reply.opcode()).isEqualTo(Pdu.READY_TO_TRANSFER);
        return reply;
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void dataThatComesAfterItsWriteWasAbortedIsDropped(boolean byAnotherHost) throws IOException {
        try (RawIscsiInitiator other = connect("b").login();
                RawIscsiInitiator host = connect("a").login()) {
            Pdu readyToTransfer = solicit(host, 600, 512);
            assertThat(
                            byAnotherHost
                                    ? other.manage(TaskFunction.LOGICAL_UNIT_RESET, 0)
                                    : host.manage(TaskFunction.ABORT_TASK, readyToTransfer.taskTag()))
                    .isZero();
            other.run(Cdb.of(Opcode.TEST_UNIT_READY));
            other.write(600, Noise.bytes(2, 512)).good();

            host.sendBurst(readyToTransfer, ByteBuffer.allocate(512));
            if (byAnotherHost) {
                assertThat(host.receive().header().getInt(Pdu.STATUS)).isEqualTo(ScsiStatus.TASK_ABORTED);
            }
            assertThat(host.exchange(host.request(Pdu.NOP_OUT), NOTHING)
                            .header()
                            .opcode())
                    .isEqualTo(Pdu.NOP_IN);
            assertThat(other.read(600, 512).good()).isEqualTo(Noise.bytes(2, 512));
        }
    }

    @Test
    void keepsToSmallSegmentsAndBursts() throws IOException {
        byte[] data = Noise.bytes(3, 100 << 10);
        try (RawIscsiInitiator host = connect("a").login("MaxRecvDataSegmentLength=1000", "MaxBurstLength=16384")) {
            assertThat(solicit(host, 0, data.length).get(Word.DESIRED_LENGTH)).isEqualTo(16384);
            host.write(1000, data).good();
            assertThat(host.read(1000, data.length).good()).isEqualTo(data);

            host.start(Cdb.of(Opcode.READ_10).withCount(8), Direction.IN, new byte[4096]);
            assertThat(host.receive().data()).hasSize(1000);
        }
    }

    @Test
    void aFloodOfConnectionsKeepsNoHostOut() throws IOException {
        List<Socket> flood = new ArrayList<>();
        try (RawIscsiInitiator attached = connect("a").login()) {
            for (int i = 0; i < PendingLogins.LIMIT + 100; i++) {
                flood.add(socket(uri));
            }
            assertThat(flood.get(0).getInputStream().read()).isEqualTo(-1);
            await().until(() -> server.connections() <= PendingLogins.LIMIT + 1);
            try (RawIscsiInitiator newcomer = connect("b").login()) {
                newcomer.read(0, 512).good();
            }
            attached.read(0, 512).good();
            assertThat(log.warnings())
                    .anyMatch(line -> line.contains("it was the oldest"))
                    .hasSizeLessThan(103);
        } finally {
            for (Socket socket : flood) {
                socket.close();
            }
        }
        // The log has used up its allowance, which the other tests need.
        server.restart();
        uri = server.cli.export("disk").uris().get(scheme());
    }

    @Test
    void sessionsPastTheLimitAreRefused() throws IOException {
        List<RawIscsiInitiator> hosts = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            hosts.add(connect("h" + i).login());
        }
        try (RawIscsiInitiator late = connect("late")) {
            assertThat(late.attemptLogin().loginStatus()).isEqualTo(LoginStatus.OUT_OF_RESOURCES.code());
            assertThat(log.warnings()).singleElement().asString().contains("limits.max-connections");
        }
        for (RawIscsiInitiator host : hosts) {
            host.close();
        }
    }

    @Test
    void stalledLoginsAndDeadPeersAreCutOffWhileAnIdleHostStays(@TempDir Path directory) throws IOException {
        try (TestServer strict = new TestServer(
                directory,
                fabric(),
                config -> config.with(Config.LOGIN_TIMEOUT, "1").with(Config.PEER_TIMEOUT, "4"))) {
            String disk = strict.cli.serve("disk", "--size 64M").uris().get(scheme());
            try (Mount idle = Mount.open(disk);
                    Socket stalled = socket(disk);
                    RawIscsiInitiator deaf = new RawIscsiInitiator(strict.fabric, disk, "deaf").login()) {
                stalled.getOutputStream().write(loginRequest(0, 1).bytes(), 0, 20);
                for (int i = 0; i < 20; i++) {
                    deaf.send(
                            deaf.request(Pdu.SCSI_COMMAND)
                                    .with(Pdu.READ, true)
                                    .with(Word.EXPECTED_LENGTH, 1 << 20)
                                    .withCdb(Cdb.of(Opcode.READ_10).withCount(2048)),
                            NOTHING);
                }

                await().atMost(Duration.ofMinutes(1)).until(() -> strict.connections() == 1);
                assertThat(log.warnings())
                        .satisfiesExactly(
                                line -> assertThat(line).contains("took more than 1 s"),
                                line -> assertThat(line).contains("deaf", "has not answered for 4 s"));
                assertThat(Noise.read(idle, 0, 512)).isEqualTo(new byte[512]);
            }
        }
    }

    @Test
    void servesOverIpv6(@TempDir Path directory) throws IOException {
        Tools.require(NetworkInterface.getByInetAddress(NetUtil.LOCALHOST6) != null, "IPv6 on loopback");
        try (TestServer six = new TestServer(directory, fabric(), config -> config.with(Config.LISTEN, "::1"));
                Mount mount =
                        Mount.open(six.cli.serve("disk", "--size 1M").uris().get(scheme()))) {
            assertThat(mount.size()).isEqualTo(1 << 20);
        }
    }
}
