package io.blocklane.system.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.BytesField;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.RdmaSetup;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.internal.proto.nvme.TcpPduDecoder;
import io.blocklane.internal.proto.nvme.TcpPduEncoder;
import io.blocklane.internal.proto.nvme.auth.AuthenticationException;
import io.blocklane.internal.proto.nvme.auth.ControllerAuthentication;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.proto.nvme.auth.HostAuthentication;
import io.blocklane.system.Noise;
import io.blocklane.system.nvme.RawNvmeHost;
import io.blocklane.system.nvme.TestKeys;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Valid samples of what an NVMe peer sends, and the code that feeds the parsers which need no controller. */
final class NvmeInputs {
    static final List<TcpPdu.Framing> FRAMINGS = List.of(TcpPdu.Framing.PLAIN, new TcpPdu.Framing(true, true, 32));
    private static final DhchapKeys KEYS = new DhchapKeys(TestKeys.HOST, TestKeys.CONTROLLER);
    /** The messages of one authentication, in order: negotiation, challenge, reply, and the two successes. */
    static final List<byte[]> AUTHENTICATION_MESSAGES = recordAuthentication();

    private NvmeInputs() {}

    static List<byte[]> pdus() {
        List<byte[]> samples = new ArrayList<>(List.of(new RdmaSetup.Request(0, 1, 128, 1).encode()));
        for (TcpPdu.Framing framing : FRAMINGS) {
            for (TcpPdu.Type type : TcpPdu.Type.values()) {
                TcpPduEncoder encoder = new TcpPduEncoder();
                encoder.use(framing);
                encoder.begin(type);
                ByteBuffer data = ByteBuffer.allocate(type == TcpPdu.Type.INITIALIZE ? 0 : 16);
                samples.add(ByteBuffer.allocate(160)
                        .put(encoder.head(data.limit()))
                        .put(data.duplicate())
                        .put(encoder.tail(data))
                        .array());
            }
        }
        return samples;
    }

    /** The data that the decoder hands on must lie within the input, and add up to the length that it announced. */
    static void decode(byte[] input, TcpPdu.Framing framing) throws IOException {
        TcpPduDecoder decoder = new TcpPduDecoder(new TcpPduDecoder.Handler() {
            private int missing;

            @Override
            public void onHeader(TcpPdu.Type type, ByteBuffer header, int dataLength) throws IOException {
                assertThat(dataLength).isNotNegative();
                missing = dataLength;
                if (type == TcpPdu.Type.INITIALIZE) {
                    TcpPdu.Framing.parse(header);
                }
            }

            @Override
            public void onData(ByteBuffer source, int index, int length) {
                Objects.checkFromIndexSize(index, length, input.length);
                missing -= length;
            }

            @Override
            public void onEnd(TcpPdu.Type type, ByteBuffer header, boolean intact) {
                assertThat(missing).isZero();
            }
        });
        decoder.use(framing);
        decoder.decode(ByteBuffer.wrap(input));
    }

    static List<byte[]> commands() {
        List<byte[]> samples = new ArrayList<>();
        for (int opcode : List.of(
                Io.FLUSH,
                Io.WRITE,
                Io.READ,
                Io.COMPARE,
                Io.WRITE_ZEROES,
                Io.DATASET_MANAGEMENT,
                Io.RESERVATION_REGISTER,
                Io.RESERVATION_ACQUIRE,
                Io.RESERVATION_RELEASE,
                Admin.GET_FEATURES,
                Admin.EVENT_REQUEST,
                Admin.FENCE)) {
            samples.add(sample(opcode, 512, command -> {}, Noise.bytes(opcode, 16)));
        }
        samples.add(sample(Io.COMPARE, 512, command -> Sqe.FUSE.put(command, Sqe.FUSED_FIRST), new byte[0]));
        samples.add(sample(Io.DATASET_MANAGEMENT, 16, command -> Io.Dataset.DEALLOCATE.put(command, true), new byte[] {
            0, 0, 0, 0, 9
        }));
        samples.add(sample(Io.RESERVATION_REPORT, 4, command -> Io.Report.EXTENDED.put(command, true), new byte[0]));
        IntStream.rangeClosed(0, Identify.COMMAND_SET_CONTROLLER)
                .forEach(id -> samples.add(sample(
                        Admin.IDENTIFY, Identify.SIZE, command -> Identify.STRUCTURE.put(command, id), new byte[0])));
        for (int id :
                List.of(1, 2, 3, 4, 5, LogPage.ANA, LogPage.DISCOVERY, LogPage.RESERVATION_NOTICE, LogPage.PATHS)) {
            samples.add(sample(Admin.GET_LOG_PAGE, 4, command -> LogPage.ID.put(command, id), new byte[0]));
        }
        for (int id : List.of(6, 7, 0x0B, 0x0F, Admin.Feature.HOST_BEHAVIOR, Admin.Feature.HOST_IDENTIFIER, 0x82)) {
            Stream.of(Admin.GET_FEATURES, Admin.SET_FEATURES)
                    .forEach(opcode -> samples.add(
                            sample(opcode, 512, command -> Admin.Feature.ID.put(command, id), new byte[0])));
        }
        IntStream.rangeClosed(0, Fabrics.AUTHENTICATION_RECEIVE)
                .forEach(type -> samples.add(sample(
                        Fabrics.OPCODE,
                        Fabrics.Connect.DATA_SIZE,
                        command -> {
                            Sqe.FABRICS_TYPE.put(command, type);
                            Fabrics.Connect.QUEUE_SIZE.put(command, Fabrics.Property.CONFIGURATION);
                        },
                        RawNvmeHost.connectData(
                                HollowNvme.SUBSYSTEM, RawNvmeHost.NQN, Fabrics.Connect.ANY_CONTROLLER))));
        return samples;
    }

    private static byte[] sample(int opcode, int length, Consumer<ByteBuffer> fields, byte[] data) {
        ByteBuffer command = Sqe.of(opcode, 1);
        Sqe.Sgl.LENGTH.put(command, length);
        fields.accept(command);
        return ByteBuffer.allocate(Sqe.SIZE + data.length)
                .put(command)
                .put(data)
                .array();
    }

    private static ControllerAuthentication newController() {
        return new ControllerAuthentication(KEYS, RawNvmeHost.NQN, HollowNvme.SUBSYSTEM);
    }

    /** The host offers no key exchange here, because that would take most of a fuzzer's time. */
    private static List<byte[]> recordAuthentication() {
        List<byte[]> messages = new ArrayList<>();
        ControllerAuthentication controller = newController();
        HostAuthentication.Channel channel = new HostAuthentication.Channel() {
            private static final int GROUP_COUNT = 11;
            private static final int FIRST_GROUP = 42;

            @Override
            public void send(ByteBuffer message) throws IOException {
                if (messages.isEmpty()) {
                    message.put(GROUP_COUNT, (byte) 1).put(FIRST_GROUP, (byte) 0);
                }
                messages.add(new BytesField(0, message.limit()).get(message));
                controller.accept(message);
            }

            @Override
            public ByteBuffer receive() {
                ByteBuffer answer = controller.answer();
                messages.add(new BytesField(0, answer.limit()).get(answer));
                return answer;
            }
        };
        try {
            HostAuthentication.run(channel, KEYS, RawNvmeHost.NQN, HollowNvme.SUBSYSTEM);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return messages;
    }

    /** Each side makes a new challenge, so no recorded or damaged message may ever satisfy it. */
    static void authenticate(byte[] input) throws IOException {
        for (List<byte[]> messages : List.of(List.of(input), List.of(AUTHENTICATION_MESSAGES.get(0), input))) {
            ControllerAuthentication controller = newController();
            try {
                for (byte[] message : messages) {
                    controller.accept(ByteBuffer.wrap(message));
                }
            } catch (AuthenticationException e) {
                assertThat(controller.answer()).isNotNull();
            }
            assertThat(controller.isHostProven()).isFalse();
        }
        for (List<byte[]> messages : List.of(List.of(input, input), List.of(AUTHENTICATION_MESSAGES.get(1), input))) {
            Iterator<byte[]> answers = messages.iterator();
            HostAuthentication.Channel channel = new HostAuthentication.Channel() {
                @Override
                public void send(ByteBuffer message) {}

                @Override
                public ByteBuffer receive() {
                    return ByteBuffer.wrap(answers.next());
                }
            };
            assertThatThrownBy(() -> HostAuthentication.run(channel, KEYS, RawNvmeHost.NQN, HollowNvme.SUBSYSTEM))
                    .isInstanceOf(AuthenticationException.class);
        }
    }
}
