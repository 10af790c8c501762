package io.blocklane.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.internal.proto.Field;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/** The ways in which hosts misbehave over TCP. Each call is one connection. */
final class Nuisance {
    static final int VOLUME_BYTES = 16 << 20;
    private static final int SECTOR = 512;
    private static final int LARGE = 1 << 20;
    private static final int WINDOW = 128;

    private final TargetUri target;
    private final URI admin;
    private final Random random = new Random(1);
    private final AtomicLong hosts = new AtomicLong();

    Nuisance(String uri, String adminUrl) {

        target = TargetUri.parse(uri);
        admin = URI.create(adminUrl);
    }

    /** It behaves, but does not stay. */
    void visit(String uri) throws IOException {
        try (Mount mount = Mount.open(uri, MountOptions.defaults().withInitiatorName(newName()))) {
            mount.write(0, ByteBuffer.wrap(Noise.bytes(random.nextLong(), LARGE / 16)));
            mount.read(0, ByteBuffer.allocate(LARGE));
        }
    }

    /** Asks for a full window of large reads, and takes none. Some stay until the server gives up on them. */
    void stopReading() throws IOException {
        try (Socket socket = login()) {
            for (int i = 0; i < WINDOW; i++) {
                socket.getOutputStream()
                        .write(command(i, Opcode.READ_16, Pdu.READ).bytes());
            }
            Soak.pause(Duration.ofSeconds(random.nextInt(10) == 0 ? 35 : 2));
        }
    }

    /** Resets its connection in the middle of a write's data. */
    void vanish() throws IOException {
        try (Socket socket = login()) {
            socket.setSoLinger(true, 0);
            for (int i = 0; i < WINDOW / 8; i++) {
                send(socket, command(i, Opcode.WRITE_16, Pdu.WRITE), Noise.bytes(i, LoginPdu.MAX_DATA));
            }
            socket.getOutputStream().write(Noise.bytes(1, random.nextInt(Pdu.SIZE)));
        }
    }

    /** Noise in place of a login or of HTTP, or commands with a byte spoilt. */
    void babble() throws IOException {
        int kind = random.nextInt(4);
        try (Socket socket =
                kind == 0 ? new Socket(admin.getHost(), admin.getPort()) : kind == 1 ? connect() : login()) {
            for (int i = 0; i < WINDOW / 8; i++) {
                byte[] header = command(i, Opcode.READ_16, Pdu.READ).bytes();
                header[random.nextInt(header.length)] = (byte) random.nextInt();
                socket.getOutputStream().write(kind < 2 ? Noise.bytes(random.nextLong(), SECTOR) : header);
            }
            Soak.pause(Duration.ofMillis(random.nextInt(50)));
        } catch (SocketException expected) {
            // The server has hung up first.
        }
    }

    private String newName() {
        return RawIscsiInitiator.iqn("host" + hosts.incrementAndGet());
    }

    private Socket connect() throws IOException {
        return new Socket(target.resolve().getAddress(), target.resolve().getPort());
    }

    private Socket login() throws IOException {
        Socket socket = connect();
        send(
                socket,
                RawIscsiInitiator.loginRequest(LoginPdu.OPERATIONAL, LoginPdu.FULL_FEATURE),
                RawIscsiInitiator.text("InitiatorName=" + newName(), "TargetName=" + target.target()));
        Pdu reply = new Pdu();
        socket.getInputStream().readNBytes(reply.bytes(), 0, Pdu.SIZE);
        assertThat(reply.opcode()).isEqualTo(Pdu.LOGIN_RESPONSE);
        assertThat(reply.getInt(LoginPdu.STATUS)).isZero();
        return socket;
    }

    private Pdu command(int number, int opcode, Field direction) {
        return Pdu.of(Pdu.SCSI_COMMAND, number)
                .with(direction, true)
                .with(Word.CMD_SN, number)
                .with(Word.EXPECTED_LENGTH, LARGE)
                .withCdb(Cdb.of(opcode)
                        .withLba(random.nextInt((VOLUME_BYTES - LARGE) / SECTOR))
                        .withCount(LARGE / SECTOR));
    }

    private static void send(Socket socket, Pdu header, byte[] data) throws IOException {
        socket.getOutputStream().write(header.withDataLength(data.length).bytes());
        socket.getOutputStream().write(Arrays.copyOf(data, data.length + Pdu.padding(data.length)));
    }

    long connections() {
        return hosts.get();
    }
}
