package io.blocklane.system;

import static io.blocklane.system.RawIscsiInitiator.NOTHING;
import static io.blocklane.system.RawIscsiInitiator.loginRequest;
import static io.blocklane.system.RawIscsiInitiator.text;
import static io.blocklane.system.RawIscsiInitiator.writeCdb;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.TaskFunction;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.Verify;
import io.blocklane.system.RawIscsiInitiator.Reply;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The iSCSI session layer under right and wrong use, over whichever transport a subclass brings. */
public abstract class IscsiContract extends TargetContract {

    /** How many times the link is cut. */
    protected int rounds() {
        return 1000;
    }

    protected RawIscsiInitiator connect(String host) throws IOException {
        return new RawIscsiInitiator(server.fabric, uri, host);
    }

    @Test
    void answersEachKeyByItsRule() throws IOException {
        try (RawIscsiInitiator host = connect("a")) {
            Reply reply = host.attemptLogin(
                    "MaxConnections=8",
                    "ErrorRecoveryLevel=2",
                    "MaxBurstLength=0x1000",
                    "FirstBurstLength=65536",
                    "DataPDUInOrder=No",
                    "ImmediateData=No",
                    "DefaultTime2Wait=2",
                    "HeaderDigest=MD5",
                    "MaxOutstandingR2T=0",
                    "X-com.example.key=1",
                    "InitiatorAlias=a");

            assertThat(reply.keys())
                    .containsAllEntriesOf(Map.of(
                            "MaxConnections",
                            "1",
                            "ErrorRecoveryLevel",
                            "0",
                            "MaxBurstLength",
                            "4096",
                            "FirstBurstLength",
                            "4096",
                            "DataPDUInOrder",
                            "Yes",
                            "ImmediateData",
                            "No",
                            "DefaultTime2Wait",
                            "2",
                            "HeaderDigest",
                            "Reject",
                            "MaxOutstandingR2T",
                            "Reject",
                            "X-com.example.key",
                            "NotUnderstood"))
                    .doesNotContainKey("InitiatorAlias");
        }
    }

    @Test
    void takesLoginTextInPieces() throws IOException {
        try (RawIscsiInitiator host = connect("a")) {
            byte[] text = host.introduction("RDMAExtensions=Yes");
            host.exchange(loginRequest(1, 1).with(Pdu.CONTINUE, true), Arrays.copyOf(text, 20));
            host.exchange(loginRequest(1, 3), Arrays.copyOfRange(text, 20, text.length));

            assertThat(host.run(Cdb.of(Opcode.TEST_UNIT_READY)).sense())
                    .isEqualTo(Sense.POWER_ON_OR_RESET_OCCURRED.data());
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "TargetName=iqn.x                              | MISSING_PARAMETER | InitiatorName is missing",
                "InitiatorName=iqn.a;TargetName=iqn.x^forged   | NO_SUCH_TARGET    | no target 'iqn.x?forged'",
                "InitiatorName=iqn.a;InitiatorName=iqn.b       | INITIATOR_ERROR   | twice",
                "InitiatorName=iqn.a;SessionType=Odd           | SESSION_TYPE_NOT_SUPPORTED | session type",
                "no pairs                                      | INITIATOR_ERROR   | not a list of key=value",
            })
    void aBadLoginGetsItsStatusAndOneLogLine(String keys, LoginStatus status, String reason) throws IOException {
        try (RawIscsiInitiator host = connect("a")) {
            assertThat(host.exchange(
                                    loginRequest(1, 3),
                                    text(keys.replace('^', '\n').split(";", -1)))
                            .loginStatus())
                    .isEqualTo(status.code());
            host.assertEnded();
            assertThat(log.warnings()).singleElement().asString().contains(reason);
        }
    }

    @Test
    void discoveryComesInLinkedPartsAndNamesThePortThatWasUsed() throws IOException {
        List<String> targets = IntStream.range(0, 12)
                .mapToObj(i -> "TargetName="
                        + server.cli.serve("many" + i, "--size 1M").iqn())
                .toList();
        try (RawIscsiInitiator host = connect("a").loginForDiscovery("MaxRecvDataSegmentLength=512")) {
            List<String> parts = host.sendTargets();

            assertThat(parts).hasSizeGreaterThan(1).allMatch(part -> part.length() <= 512);
            assertThat(String.join("", parts).split("\0", -1))
                    .containsOnlyOnceElementsOf(targets)
                    .contains("TargetAddress=" + URI.create(uri).getAuthority() + ",1");
            Pdu farewell = host.exchange(host.request(Pdu.LOGOUT), NOTHING).header();
            assertThat(farewell.opcode()).isEqualTo(Pdu.LOGOUT_RESPONSE);
            assertThat(farewell.get(Pdu.RESPONSE)).isZero();
            host.assertEnded();
            assertThat(log.warnings()).isEmpty();
        }
    }

    @Test
    void aDiscoverySessionGetsNoDisk() throws IOException {
        try (RawIscsiInitiator host = connect("a").loginForDiscovery()) {
            assertThat(host.exchange(host.request(Pdu.SCSI_COMMAND), NOTHING)
                            .header()
                            .opcode())
                    .isEqualTo(Pdu.REJECT);
        }
    }

    @Test
    void echoesAPing() throws IOException {
        try (RawIscsiInitiator host = connect("a").login()) {
            assertThat(host.exchange(host.request(Pdu.NOP_OUT), Noise.bytes(1, 101))
                            .data())
                    .isEqualTo(Noise.bytes(1, 101));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 200, 1024, 10_000})
    void reportsTheExactResidualAndLeavesTheNextBlockAlone(int offered) throws IOException {
        byte[] before = Noise.bytes(offered, 1024);
        try (RawIscsiInitiator host = connect("a").login()) {
            host.write(100, before).good();

            assertThat(host.out(Cdb.of(Opcode.WRITE_10).withLba(100).withCount(1), new byte[offered])
                            .residual())
                    .isEqualTo(offered - 512);
            Arrays.fill(before, 0, offered >= 512 ? 512 : 0, (byte) 0);
            assertThat(host.read(100, 1024).good()).isEqualTo(before);
        }
    }

    @Test
    void afterTheLinkDropsNoOldWriteLandsOverANewerOne() throws IOException {
        for (int round = 0; round < rounds(); round++) {
            byte[] fresh = Noise.bytes(round, 32 * 512);
            try (RawIscsiInitiator host = connect("a").login()) {
                host.write(0, fresh).good();
                assertThat(host.read(0, fresh.length).good()).isEqualTo(fresh);
                for (int lba = 0; lba < 32; lba++) {
                    host.start(writeCdb(lba, 512), Direction.OUT, Noise.bytes(-1, 512));
                }
            }
        }
    }

    @Test
    void aNewLoginReinstatesTheSessionAndLeavesOthersAlone() throws IOException {
        try (RawIscsiInitiator first = connect("a").login();
                RawIscsiInitiator stranger = connect("b").login();
                RawIscsiInitiator second = connect("a").login()) {
            first.assertEnded();
            stranger.read(0, 512).good();
            second.read(0, 512).good();
        }
    }

    /** Whether or not the write was applied, it must not be later. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 4, 5, 6})
    void onceTaskManagementIsAnsweredItsWritesAreAppliedOrDead(int function) throws IOException {
        try (RawIscsiInitiator host = connect("a").login();
                RawIscsiInitiator witness = connect("b").login()) {
            for (int round = 0; round < 10; round++) {
                int tag = host.start(writeCdb(0, 4096), Direction.OUT, Noise.bytes(round, 4096));
                assertThat(host.manage(function, tag)).isLessThanOrEqualTo(function == TaskFunction.ABORT_TASK ? 1 : 0);

                witness.run(Cdb.of(Opcode.TEST_UNIT_READY));
                host.run(Cdb.of(Opcode.TEST_UNIT_READY));
                byte[] seen = witness.read(0, 4096).good();
                host.write(8, seen).good();
                assertThat(witness.read(0, 4096).good()).isEqualTo(seen);
            }
        }
    }

    @Test
    void refusesTheFunctionsThatItDoesNotHave() throws IOException {
        try (RawIscsiInitiator host = connect("a").login()) {
            assertThat(host.manage(3, 0)).as("CLEAR ACA").isEqualTo(5);
            assertThat(host.manage(8, 0)).as("TASK REASSIGN").isEqualTo(4);
            assertThat(host.manage(TaskFunction.ABORT_TASK, 9999))
                    .as("an unknown task")
                    .isEqualTo(1);
        }
    }

    @Test
    void servesAFullWindowOfCommands() throws IOException {
        try (RawIscsiInitiator host = connect("a").login()) {
            for (int i = 0; i < 128; i++) {
                host.start(Cdb.of(Opcode.READ_10).withCount(16), Direction.IN, new byte[8192]);
            }
            for (int i = 0; i < 128; i++) {
                host.finish().good();
            }
            host.read(0, 512).good();
        }
    }

    @Test
    void unagreedImmediateDataEndsItsConnectionAlone() throws IOException {
        try (RawIscsiInitiator bystander = connect("b").login();
                RawIscsiInitiator host = connect("a").login("ImmediateData=No")) {
            assertThatThrownBy(() -> host.write(0, new byte[512])).isInstanceOf(IOException.class);

            assertThat(log.warnings()).singleElement().asString().contains("more immediate data than was agreed");
            bystander.read(0, 512).good();
        }
    }

    @Test
    void aWriteRunsOnlyOnceItsDataHasArrived() throws IOException {
        assertMixedWritesArriveIntact();
    }

    /** The size is what iPXE asks for when UEFI loads GRUB. */
    @Test
    void movesMoreThanItsMaximumTransferInPieces() throws IOException {
        byte[] data = Noise.bytes(1, 4_128_768);
        Cdb verify = Cdb.of(Opcode.VERIFY_10).withLba(3).withCount(data.length / 512);
        try (RawIscsiInitiator host = connect("a").login()) {
            host.write(3, data).good();

            assertThat(Arrays.mismatch(host.read(3, data.length).good(), data)).isEqualTo(-1);
            assertThat(host.read(3 + 6144, 512).good()).isEqualTo(Arrays.copyOfRange(data, 3 << 20, (3 << 20) + 512));
            host.run(verify).good();
            data[3_000_000] ^= 1;
            assertThat(host.out(verify.with(Verify.BYTE_CHECK, Verify.COMPARE), data)
                            .sense()
                            .information())
                    .isEqualTo(3_000_000);
        }
    }

    @Test
    void aLoginWithTheSessionsHandleReplacesItsConnectionAndKeepsWhatWasAgreed() throws IOException {
        try (RawIscsiInitiator first = connect("a");
                RawIscsiInitiator extra = connect("a");
                RawIscsiInitiator stale = connect("a");
                RawIscsiInitiator second = connect("a")) {
            int handle = first.attemptLogin("ImmediateData=No").header().getInt(LoginPdu.TSIH);

            assertThat(rejoin(extra, handle, 1).loginStatus()).isEqualTo(LoginStatus.TOO_MANY_CONNECTIONS.code());
            assertThat(rejoin(stale, handle + 1, 0).loginStatus()).isEqualTo(LoginStatus.NO_SUCH_SESSION.code());
            Reply replaced = rejoin(second, handle, 0);
            assertThat(replaced.loginStatus()).isZero();
            assertThat(replaced.header().getInt(LoginPdu.TSIH)).isEqualTo(handle);
            first.assertEnded();
            second.run(Cdb.of(Opcode.TEST_UNIT_READY));
            second.read(0, 512).good();
            assertThatThrownBy(() -> second.write(0, new byte[512]))
                    .as("immediate data")
                    .isInstanceOf(IOException.class);
        }
    }

    private static Reply rejoin(RawIscsiInitiator host, int handle, int connectionId) throws IOException {
        return host.exchange(
                loginRequest(1, 3).with(LoginPdu.TSIH, handle).with(LoginPdu.CONNECTION_ID, connectionId),
                host.introduction());
    }
}
