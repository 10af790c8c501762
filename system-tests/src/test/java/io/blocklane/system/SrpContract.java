package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.srp.DataLayout;
import io.blocklane.internal.proto.srp.MemoryDescriptor;
import io.blocklane.internal.proto.srp.SrpLogin;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.proto.srp.SrpResponse;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.system.RawSrpInitiator.Reply;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The SRP target under right and wrong use, on whichever fabric a subclass brings. */
public abstract class SrpContract extends TargetContract {
    @Override
    protected String scheme() {
        return "srp";
    }

    protected RawSrpInitiator login(int port) throws IOException {
        return new RawSrpInitiator(server.fabric, uri, port, false).ready();
    }

    protected String badKeyReason() {
        return "bad rkey";
    }

    private static Cdb write(long lba, int blocks) {
        return Cdb.of(Opcode.WRITE_10).withLba(lba).withCount(blocks);
    }

    private static Cdb read(long lba, int blocks) {
        return Cdb.of(Opcode.READ_10).withLba(lba).withCount(blocks);
    }

    private static byte[] readBack(RawSrpInitiator host, long lba, int length) throws IOException {
        assertThat(host.exchange(host.direct(read(lba, length / 512), false, 0, length))
                        .status())
                .isZero();
        return host.bytes(0, length);
    }

    @Test
    void takesImmediateData() throws IOException {
        byte[] data = Noise.bytes(1, 8192);
        try (RawSrpInitiator host = login(1)) {
            ByteBuffer iu = host.command(
                    write(8, 16), true, SrpRequest.IMMEDIATE, 0, RawSrpInitiator.IU_LENGTH - SrpRequest.SIZE);
            iu.putInt(SrpRequest.SIZE, data.length).put(RawSrpInitiator.IMMEDIATE_OFFSET, data);

            assertThat(host.login.immediateData()).isTrue();
            assertThat(host.exchange(iu).status()).isZero();
            assertThat(readBack(host, 8, data.length)).isEqualTo(data);
        }
    }

    /** The second case has more descriptors than the send queue has room. */
    @ParameterizedTest
    @CsvSource({"12, 12", "700, 5"})
    void followsIndirectDescriptorsInBothDirections(int sectors, int listed) throws IOException {
        byte[] data = Noise.bytes(sectors, sectors * 512);
        int table = 512 << 10;
        try (RawSrpInitiator host = login(1)) {
            host.data.put(0, data);
            for (boolean out : new boolean[] {true, false}) {
                for (int i = 0; i < sectors; i++) {
                    host.describe(host.data, table + i * MemoryDescriptor.SIZE, out, (sectors - 1 - i) * 512, 512);
                }
                ByteBuffer iu = host.command(
                        out ? write(0, sectors) : read(0, sectors),
                        out,
                        SrpRequest.INDIRECT,
                        listed,
                        DataLayout.INDIRECT_ENTRIES + listed * MemoryDescriptor.SIZE);
                host.describe(iu, SrpRequest.SIZE, true, table, sectors * MemoryDescriptor.SIZE);
                iu.putInt(SrpRequest.SIZE + DataLayout.INDIRECT_LENGTH, data.length)
                        .put(
                                SrpRequest.SIZE + DataLayout.INDIRECT_ENTRIES,
                                host.data,
                                table,
                                listed * MemoryDescriptor.SIZE);
                assertThat(host.exchange(iu).status()).isZero();
                assertThat(host.bytes(0, data.length)).isEqualTo(data);
                host.data.put(0, new byte[data.length]);
            }
            assertThat(readBack(host, 0, 512)).isEqualTo(Arrays.copyOfRange(data, data.length - 512, data.length));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 200, 1024, 10_000})
    void reportsTheExactResidualAndLeavesTheNextBlockAlone(int offered) throws IOException {
        byte[] before = Noise.bytes(offered, 1024);
        try (RawSrpInitiator host = login(1)) {
            host.data.put(0, before);
            host.exchange(host.direct(write(100, 2), true, 0, 1024));
            host.data.put(0, new byte[10_000]);

            assertThat(host.exchange(host.direct(write(100, 1), true, 0, offered))
                            .residual())
                    .isEqualTo(offered - 512);
            Arrays.fill(before, 0, offered >= 512 ? 512 : 0, (byte) 0);
            assertThat(readBack(host, 100, 1024)).isEqualTo(before);
        }
    }

    @Test
    void servesMoreDataThanItsPoolHolds() throws IOException {
        try (RawSrpInitiator host = login(1)) {
            host.send(Stream.generate(() -> host.direct(read(0, 2048), false, 0, 1 << 20))
                    .limit(10)
                    .toList());
            for (int i = 0; i < 10; i++) {
                assertThat(host.receive().status()).isZero();
            }
        }
    }

    @Test
    void anAdditionalChannelJoinsAndASingleOneReplaces() throws IOException {
        try (RawSrpInitiator first = login(1);
                RawSrpInitiator second = new RawSrpInitiator(server.fabric, uri, 1, true);
                RawSrpInitiator stranger = login(2)) {
            assertThat(second.login.otherChannels()).isEqualTo(SrpLogin.Response.OTHERS_KEPT);
            readBack(first, 0, 512);
            readBack(second, 0, 512);

            try (RawSrpInitiator third = login(1)) {
                assertThat(third.login.otherChannels()).isEqualTo(SrpLogin.Response.OTHERS_CLOSED);
                await().until(() -> first.endpoint.ended().isDone()
                        && second.endpoint.ended().isDone());
                readBack(stranger, 0, 512);
            }
        }
    }

    @Test
    void eachOfAHundredLoginsReplacesTheLastAndNoOldWriteLandsLate() throws IOException {
        RawSrpInitiator previous = null;
        for (int round = 1; round <= 100; round++) {
            RawSrpInitiator host = login(1);
            if (previous != null) {
                previous.close();
            }
            host.data.put(0, Noise.bytes(round, 4096));
            host.send(Stream.generate(() -> host.direct(write(0, 8), true, 0, 4096))
                    .limit(round == 100 ? 1 : 4)
                    .toList());
            previous = host;
        }
        try (RawSrpInitiator last = previous) {
            assertThat(last.receive().status()).isZero();
            assertThat(readBack(last, 0, 4096)).isEqualTo(Noise.bytes(100, 4096));
        }
    }

    @Test
    void moreAbortsThanCreditsAreAllAnsweredAndEveryCreditComesBack() throws IOException {
        try (RawSrpInitiator host = login(1)) {
            long outstanding = 0;
            for (int round = 0; round < 2 * host.login.credits(); round++) {
                ByteBuffer command = host.direct(write(0, 8), true, 0, 4096);
                ByteBuffer abort = host.manage(SrpRequest.ABORT_TASK, RawSrpInitiator.tagOf(command));
                host.send(List.of(command, abort));
                outstanding += 2;
                Reply reply;
                do {
                    reply = host.receive();
                    outstanding -= reply.credits();
                } while (reply.tag() != RawSrpInitiator.tagOf(abort));
                assertThat(reply.result()).isEqualTo(SrpResponse.FUNCTION_COMPLETE);
            }
            assertThat(outstanding).isZero();
        }
    }

    @Test
    void aResetIsAnnouncedToOtherHostsOnce() throws IOException {
        try (RawSrpInitiator host = login(1);
                RawSrpInitiator other = login(2)) {
            assertThat(host.exchange(host.manage(SrpRequest.LOGICAL_UNIT_RESET, 0))
                            .result())
                    .isEqualTo(SrpResponse.FUNCTION_COMPLETE);
            assertThat(host.exchange(host.manage(0x40, 0)).result()).isEqualTo(SrpResponse.FUNCTION_NOT_SUPPORTED);

            assertThat(other.exchange(other.command(Cdb.of(Opcode.TEST_UNIT_READY)))
                            .sense())
                    .isEqualTo(Sense.BUS_DEVICE_RESET_OCCURRED.data());
            assertThat(other.exchange(other.command(Cdb.of(Opcode.TEST_UNIT_READY)))
                            .status())
                    .isZero();
        }
    }

    @Test
    void aBadLoginIsRejectedWithItsReason() throws IOException {
        assertRejected(RawSrpInitiator.request(uri, 1, false, 1 << 20).encode(), SrpLogin.Reason.IU_TOO_LARGE);
        assertRejected(
                RawSrpInitiator.request(uri.replace(":disk", ":other"), 1, false, 512)
                        .encode(),
                SrpLogin.Reason.UNKNOWN_TARGET);
        assertRejected(Noise.bytes(1, 56), SrpLogin.Reason.UNSPECIFIED);
        assertThat(log.warnings()).hasSize(3).allMatch(line -> line.startsWith("Refused the login"));
    }

    private void assertRejected(byte[] request, SrpLogin.Reason reason) throws IOException {
        try (RawSrpInitiator accepted = new RawSrpInitiator(server.fabric, uri, request)) {
            throw new AssertionError("the login was accepted");
        } catch (RdmaException.Rejected e) {
            assertThat(SrpLogin.Reject.parse(e.privateData()).reason()).isEqualTo(reason);
        }
    }

    @Test
    void aTruncatedUnitEndsItsConnectionAlone() throws IOException {
        assertEndsAlone(
                host -> List.of(host.direct(read(0, 1), false, 0, 512).limit(SrpRequest.SIZE + 4)),
                "too short for its descriptor");
    }

    @Test
    void anUnknownUnitEndsItsConnectionAlone() throws IOException {
        assertEndsAlone(host -> List.of(ByteBuffer.allocate(48).put(0, (byte) 0x77)), "unknown type 0x77");
    }

    @Test
    void aLyingImmediateLengthEndsItsConnectionAlone() throws IOException {
        assertEndsAlone(
                host -> List.of(host.command(write(0, 1), true, SrpRequest.IMMEDIATE, 0, 100)
                        .putInt(SrpRequest.SIZE, -1)),
                "shorter than its immediate data");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aBadRkeyEndsItsConnectionAlone(boolean out) throws IOException {
        assertEndsAlone(
                host -> {
                    ByteBuffer iu = host.command(
                            out ? write(0, 1) : read(0, 1), out, SrpRequest.DIRECT, 0, MemoryDescriptor.SIZE);
                    MemoryDescriptor.put(iu, SrpRequest.SIZE, host.readable.address(), 0x7EADBE01, 512);
                    return List.of(iu);
                },
                badKeyReason());
    }

    @Test
    void anOverrunOfCreditsEndsItsConnectionAlone() throws IOException {
        // Large writes, so that the first are still under way when the one too many arrives.
        assertEndsAlone(
                host -> Stream.generate(() -> host.direct(write(0, 2048), true, 0, 1 << 20))
                        .limit(host.login.credits() + 2)
                        .toList(),
                "overran its 128 credits");
    }

    private void assertEndsAlone(Function<RawSrpInitiator, List<ByteBuffer>> misdeed, String reason)
            throws IOException {
        try (RawSrpInitiator bystander = login(2);
                RawSrpInitiator host = login(1)) {
            List<String> lines = log.lines();
            host.send(misdeed.apply(host));

            await().atMost(Duration.ofMinutes(1)).until(() -> server.connections() == 1);
            assertThat(lines)
                    .filteredOn(line -> line.contains(" closed: "))
                    .singleElement()
                    .asString()
                    .contains(reason);
            readBack(bystander, 0, 512);
        }
    }

    @Test
    void aWriteRunsOnlyOnceItsDataHasArrived() throws IOException {
        assertMixedWritesArriveIntact();
    }

    /** Neither descriptor ends where a piece does. */
    @Test
    void movesMoreThanItsMaximumTransferInPieces() throws IOException {
        byte[] data = Noise.bytes(1, (2 << 20) + 1024);
        int first = (1 << 20) + 512;
        try (RawSrpInitiator host = login(1)) {
            host.data.put(0, data);
            for (boolean out : new boolean[] {true, false}) {
                int blocks = data.length / 512;
                int entries = SrpRequest.SIZE + DataLayout.INDIRECT_ENTRIES;
                ByteBuffer iu = host.command(
                        out ? write(8, blocks) : read(8, blocks),
                        out,
                        SrpRequest.INDIRECT,
                        2,
                        DataLayout.INDIRECT_ENTRIES + 2 * MemoryDescriptor.SIZE);
                host.describe(iu, SrpRequest.SIZE, true, 0, 2 * MemoryDescriptor.SIZE);
                host.describe(
                        iu.putInt(SrpRequest.SIZE + DataLayout.INDIRECT_LENGTH, data.length), entries, out, 0, first);
                host.describe(iu, entries + MemoryDescriptor.SIZE, out, first, data.length - first);

                assertThat(host.exchange(iu))
                        .extracting(Reply::status, Reply::residual)
                        .containsExactly(0, 0L);
                assertThat(Arrays.mismatch(host.bytes(0, data.length), data)).isEqualTo(-1);
                host.data.put(0, new byte[data.length]);
            }
            assertThat(readBack(host, 8 + 4096, 1024)).isEqualTo(Arrays.copyOfRange(data, 2 << 20, data.length));
        }
    }
}
