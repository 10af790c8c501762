package io.blocklane.system.fuzz;

import static io.blocklane.system.RawIscsiInitiator.NOTHING;
import static io.blocklane.system.RawIscsiInitiator.loginRequest;
import static io.blocklane.system.RawIscsiInitiator.text;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iser.IserMessage;
import io.blocklane.internal.proto.nvme.RdmaSetup;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.proto.srp.DataLayout;
import io.blocklane.internal.proto.srp.MemoryDescriptor;
import io.blocklane.internal.proto.srp.SrpLogin;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.proto.srp.SrpResponse;
import io.blocklane.internal.server.scsi.CopyList;
import io.blocklane.system.RawSrpInitiator;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The code that reads a peer's bytes, with valid samples to mutate. Jazzer and the property tests both drive it. */
public enum Parser {
    /** A stream of PDUs after a login. */
    PDU {
        @Override
        void consume(byte[] input) throws IOException {
            try (HollowTarget target = loggedIn()) {
                target.receive(input);
            }
        }

        @Override
        List<byte[]> samples() {
            Pdu write = command(1, Cdb.of(Opcode.WRITE_10).withCount(1), true, 512);
            Pdu data = Pdu.of(Pdu.DATA_OUT, 1).with(Word.TRANSFER_TAG, 1);
            Pdu abort = Pdu.of(Pdu.TASK_MANAGEMENT, 2)
                    .with(Pdu.IMMEDIATE, true)
                    .with(Pdu.FUNCTION, 1)
                    .with(Word.REFERENCED_TAG, 1);
            return List.of(
                    join(frame(write, NOTHING), frame(data, new byte[512])),
                    join(frame(write, NOTHING), frame(abort, NOTHING), frame(data, new byte[512])),
                    join(
                            frame(
                                    Pdu.of(Pdu.TEXT, 1).with(Word.CMD_SN, 1).with(Word.TRANSFER_TAG, Pdu.NO_TAG),
                                    text("SendTargets=All")),
                            frame(Pdu.of(Pdu.NOP_OUT, 2).with(Word.CMD_SN, 2), new byte[3]),
                            frame(Pdu.of(Pdu.LOGOUT, 3).with(Word.CMD_SN, 3), NOTHING)));
        }
    },

    /** A stream from a connection's first byte. */
    LOGIN {
        @Override
        void consume(byte[] input) throws IOException {
            try (HollowTarget target = new HollowTarget()) {
                target.receive(input);
            }
        }

        @Override
        List<byte[]> samples() {
            return List.of(
                    login("MaxBurstLength=0x4000", "HeaderDigest=None,CRC32C", "MaxRecvDataSegmentLength=512"),
                    join(
                            frame(
                                    loginRequest(0, 0),
                                    text("InitiatorName=iqn.chap", "SessionType=Discovery", "AuthMethod=CHAP")),
                            frame(loginRequest(0, 0), text("CHAP_A=7,5")),
                            frame(loginRequest(0, 1), text("CHAP_N=a", "CHAP_R=0bAAAA", "CHAP_I=1", "CHAP_C=0x123"))));
        }
    },

    /** A CDB, and then its parameter list. It is tried as data-out and as data-in. */
    CDB {
        @Override
        void consume(byte[] input) throws IOException {
            byte[] padded = Arrays.copyOf(input, Math.max(Cdb.MAX_LENGTH, Math.min(input.length, 4096)));
            Cdb cdb = new Cdb();
            cdb.copyFrom(ByteBuffer.wrap(padded), 0);
            byte[] list = Arrays.copyOfRange(padded, Cdb.MAX_LENGTH, padded.length);
            try (HollowTarget target = loggedIn()) {
                target.receive(frame(command(1, cdb, true, list.length), list));
                target.receive(frame(command(2, cdb, false, list.length), NOTHING));
            }
        }

        @Override
        List<byte[]> samples() {
            byte[] copy = CopyList.of(HollowTarget.WWID, HollowTarget.WWID, 8, 8);
            Stream<byte[]> everyOpcode = IntStream.range(0, 0xC0)
                    .mapToObj(opcode -> join(bytes(Cdb.of(opcode).withCount(1)), new byte[512]));
            Stream<byte[]> withLists = Stream.of(
                    join(bytes(Cdb.of(Opcode.EXTENDED_COPY).withCount(copy.length)), copy),
                    join(
                            bytes(Cdb.of(Opcode.UNMAP).withCount(24)),
                            HexFormat.of().parseHex("00160010" + "00".repeat(15) + "0800000000")),
                    join(
                            bytes(Cdb.of(Opcode.MODE_SELECT_6).withCount(16)),
                            HexFormat.of().parseHex("000000000a0a001000400000ffff0000")),
                    join(bytes(Cdb.of(Opcode.PERSISTENT_RESERVE_OUT).with(Reserve.Out.LIST_LENGTH, 24)), new byte[24]),
                    join(
                            bytes(Cdb.of(Opcode.PERSISTENT_RESERVE_OUT)
                                    .with(Cdb.SERVICE_ACTION, Reserve.Out.REGISTER_AND_MOVE)
                                    .with(Reserve.Out.LIST_LENGTH, 48)),
                            new byte[48]));
            return Stream.concat(everyOpcode, withLists.flatMap(sample -> Collections.nCopies(30, sample).stream()))
                    .toList();
        }
    },

    /** An SRP login, command or response, or an iSER message. What a parser accepts must lie within the input. */
    IU {
        @Override
        void consume(byte[] input) {
            ByteBuffer bytes = ByteBuffer.wrap(input);
            attempt(() -> SrpLogin.Request.parse(input));
            attempt(() -> SrpLogin.Response.parse(input));
            attempt(() -> SrpLogin.Reject.parse(input));
            attempt(() -> {
                new IserMessage(bytes).deliver(input.length, new Pdu(), new PduDecoder.Handler() {
                    @Override
                    public void onHeader(Pdu header) {}

                    @Override
                    public void onData(ByteBuffer source, int index, int length) {
                        Objects.checkFromIndexSize(index, length, input.length);
                    }

                    @Override
                    public void onEnd(Pdu header) {}
                });
            });
            attempt(() -> {
                SrpResponse response = new SrpResponse(bytes);
                response.validate(input.length);
                Optional.ofNullable(response.sense()).ifPresent(SenseData::describe);
            });
            if (input.length >= SrpRequest.SIZE) {
                attempt(() -> {
                    DataLayout layout = new DataLayout();
                    layout.parse(new SrpRequest(bytes), input.length, RawSrpInitiator.IMMEDIATE_OFFSET);
                    long claimed =
                            switch (layout.kind()) {
                                case NONE -> 0;
                                case IMMEDIATE -> layout.offset() + layout.length();
                                case LISTED -> layout.offset() + (long) layout.descriptors() * MemoryDescriptor.SIZE;
                                case REMOTE_TABLE -> layout.offset() + MemoryDescriptor.SIZE;
                            };
                    assertThat(claimed).isLessThanOrEqualTo(input.length);
                });
            }
        }

        @Override
        List<byte[]> samples() {
            List<byte[]> samples = new ArrayList<>();
            for (int format : List.of(SrpRequest.DIRECT, SrpRequest.INDIRECT, SrpRequest.IMMEDIATE)) {
                ByteBuffer iu = ByteBuffer.allocate(100);
                new SrpRequest(iu).setFormat(true, format, 0);
                samples.add(iu.array());
            }
            ByteBuffer response = ByteBuffer.allocate(60);
            new SrpResponse(response).putOutcome(2, Sense.WRITE_PROTECTED.data().encodeFixed(), false, 1);
            ByteBuffer iser = ByteBuffer.allocate(IserMessage.DATA_OFFSET + 8);
            new IserMessage(iser).put(Pdu.of(Pdu.NOP_OUT, 1).withDataLength(8), ByteBuffer.allocate(8));
            Collections.addAll(
                    samples, response.array(), iser.array(), new SrpLogin.Response(1, 1, 64, 64, 0, true).encode());
            return samples;
        }
    },
    /** A stream of NVMe/TCP PDUs, with and without digests, or the private data of an NVMe/RDMA connection. */
    NVME_PDU {
        @Override
        void consume(byte[] input) {
            NvmeInputs.FRAMINGS.forEach(framing -> attempt(() -> NvmeInputs.decode(input, framing)));
            attempt(() -> RdmaSetup.Request.parse(input));
            RdmaSetup.Rejection.parse(input);
        }

        @Override
        List<byte[]> samples() {
            return NvmeInputs.pdus();
        }
    },
    /** An NVMe command, and then its data. It is tried on a new queue, and on each kind of queue that has joined. */
    NVME_COMMAND {
        @Override
        void consume(byte[] input) throws IOException {
            try (HollowNvme target = new HollowNvme()) {
                target.receiveOnEveryQueue(input);
            }
        }

        @Override
        List<byte[]> samples() {
            return NvmeInputs.commands();
        }
    },
    /** A DH-HMAC-CHAP message. It is tried on both sides, at each step. */
    DHCHAP {
        @Override
        void consume(byte[] input) throws IOException {
            NvmeInputs.authenticate(input);
        }

        @Override
        List<byte[]> samples() {
            return NvmeInputs.AUTHENTICATION_MESSAGES;
        }
    };

    private interface Parsing {
        void run() throws IOException;
    }

    abstract void consume(byte[] input) throws IOException;

    abstract List<byte[]> samples();

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        valueOf(System.getProperty("blocklane.parser")).consume(input);
    }

    /** Writes each parser's samples under the given directory, for Jazzer to start from. */
    public static void main(String[] args) throws IOException {
        for (Parser parser : values()) {
            Path corpus = Files.createDirectories(Path.of(args[0], parser.name()));
            for (byte[] sample : parser.samples()) {
                Files.write(corpus.resolve("sample" + Arrays.hashCode(sample)), sample);
            }
        }
    }

    private static void attempt(Parsing parsing) {
        try {
            parsing.run();
        } catch (IOException e) {
            assertThat(e).isInstanceOf(MalformedException.class);
        }
    }

    static HollowTarget loggedIn() throws IOException {
        HollowTarget target = new HollowTarget();
        target.receive(login("InitialR2T=No"));
        target.receive(frame(command(0, Cdb.of(Opcode.TEST_UNIT_READY), false, 0), NOTHING));
        assertThat(target.outcomes).containsExactly(Sense.POWER_ON_OR_RESET_OCCURRED.data());
        return target;
    }

    private static byte[] login(String... keys) {
        return frame(
                loginRequest(1, 3), join(text("InitiatorName=iqn.a", "TargetName=" + HollowTarget.TARGET), text(keys)));
    }

    static Pdu command(int number, Cdb cdb, boolean out, int length) {
        return Pdu.of(Pdu.SCSI_COMMAND, number)
                .with(out ? Pdu.WRITE : Pdu.READ, true)
                .with(Word.CMD_SN, number)
                .with(Word.EXPECTED_LENGTH, length)
                .withCdb(cdb);
    }

    static byte[] frame(Pdu header, byte[] data) {
        return join(header.withDataLength(data.length).bytes(), data, new byte[Pdu.padding(data.length)]);
    }

    private static byte[] bytes(Cdb cdb) {
        ByteBuffer bytes = ByteBuffer.allocate(Cdb.MAX_LENGTH);
        cdb.copyTo(bytes, 0);
        return bytes.array();
    }

    private static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }
}
