package io.blocklane.system.nvme;

import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.internal.proto.nvme.auth.AuthenticationException;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.proto.nvme.auth.HostAuthentication;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** An NVMe/TCP host that a test drives command by command. */
public final class RawNvmeHost implements AutoCloseable {
    public static final String NQN = "nqn.2026-12.test:raw";
    public static final String HOST_ID = "0123456789abcdef0123456789abcdef";
    public static final int BLOCK = 512;

    public final RawNvmeQueue admin;
    private final List<RawNvmeQueue> queues = new ArrayList<>();
    private final String uri;
    private final String name;
    private final InetAddress from;
    private final TcpPdu.Framing framing;
    private int controllerId = Fabrics.Connect.ANY_CONTROLLER;

    /** Opens the admin queue's connection, and sends no command yet. */
    public RawNvmeHost(String uri, String name, TcpPdu.Framing framing) throws IOException {
        this(uri, name, framing, null);
    }

    public RawNvmeHost(String uri, String name, TcpPdu.Framing framing, InetAddress from) throws IOException {
        this.from = from;
        this.uri = uri;
        this.name = name;
        this.framing = framing;
        admin = open();
    }

    public static RawNvmeHost enabled(String uri) throws IOException {
        return new RawNvmeHost(uri, NQN, TcpPdu.Framing.PLAIN).enable(0);
    }

    public static RawNvmeHost discovering(String uri, String name) throws IOException {
        return new RawNvmeHost(
                URI.create(uri).resolve("/" + Nqn.DISCOVERY + "/1").toString(), name, TcpPdu.Framing.PLAIN);
    }

    public RawNvmeQueue open() throws IOException {
        queues.add(new RawNvmeQueue(uri, framing, from));
        return queues.get(queues.size() - 1);
    }

    public int controllerId() {
        return controllerId;
    }

    public static ByteBuffer connectCommand(int queueId, int entries, int keepAliveMillis) {
        ByteBuffer command = Sqe.fabrics(Fabrics.CONNECT);
        Fabrics.Connect.QUEUE_ID.put(command, queueId);
        Fabrics.Connect.QUEUE_SIZE.put(command, entries - 1);
        Fabrics.Connect.KEEP_ALIVE_MILLIS.put(command, keepAliveMillis);
        return command;
    }

    public static byte[] connectData(String subsystem, String host, int controllerId) {
        ByteBuffer data = ByteBuffer.allocate(Fabrics.Connect.DATA_SIZE);
        Fabrics.Connect.HOST_ID.putHex(data, HOST_ID);
        Fabrics.Connect.CONTROLLER_ID.put(data, controllerId);
        Fabrics.Connect.SUBSYSTEM_NQN.putTerminated(data, subsystem);
        Fabrics.Connect.HOST_NQN.putTerminated(data, host);
        return data.array();
    }

    public byte[] connectData(String host) {
        return connectData(URI.create(uri).getPath().split("/", -1)[1], host, controllerId);
    }

    public RawNvmeQueue.Answer connect(int keepAliveMillis) throws IOException {
        RawNvmeQueue.Answer answer = admin.run(connectCommand(0, 32, keepAliveMillis), connectData(name));
        controllerId = (int) Fabrics.Connect.RESULT_CONTROLLER_ID.in(answer.result());
        return answer;
    }

    public void authenticate(DhchapKeys keys) throws IOException, AuthenticationException {
        HostAuthentication.Channel channel = new HostAuthentication.Channel() {
            @Override
            public void send(ByteBuffer message) throws IOException {
                byte[] bytes = new byte[message.limit()];
                message.get(0, bytes);
                admin.run(authentication(Fabrics.AUTHENTICATION_SEND, bytes.length), bytes)
                        .expect(Status.SUCCESS);
            }

            @Override
            public ByteBuffer receive() throws IOException {
                return admin.run(authentication(Fabrics.AUTHENTICATION_RECEIVE, 4096), 4096)
                        .expect(Status.SUCCESS)
                        .data();
            }
        };
        HostAuthentication.run(channel, keys, name, URI.create(uri).getPath().split("/", -1)[1]);
    }

    private static ByteBuffer authentication(int type, int length) {
        ByteBuffer command = Sqe.fabrics(type);
        Fabrics.Authentication.PROTOCOL.put(command, Fabrics.Authentication.IN_BAND);
        Fabrics.Authentication.LENGTH.put(command, length);
        return command;
    }

    public static ByteBuffer configuration(long value) {
        ByteBuffer command = Sqe.fabrics(Fabrics.PROPERTY_SET);
        Fabrics.Property.OFFSET.put(command, Fabrics.Property.CONFIGURATION);
        Fabrics.Property.VALUE.put(command, value);
        return command;
    }

    public RawNvmeHost enable(int keepAliveMillis) throws IOException {
        connect(keepAliveMillis).expect(Status.SUCCESS);
        admin.run(configuration(Fabrics.Configuration.ENABLE.of(1)), 0).expect(Status.SUCCESS);
        return this;
    }

    public RawNvmeQueue ioQueue(int id) throws IOException {
        RawNvmeQueue queue = open();
        queue.run(connectCommand(id, 128, 0), connectData(name)).expect(Status.SUCCESS);
        return queue;
    }

    public ByteBuffer identify(int structure, int nsid) throws IOException {
        ByteBuffer command = Sqe.of(Admin.IDENTIFY, nsid);
        Identify.STRUCTURE.put(command, structure);
        return admin.run(command, Identify.SIZE).expect(Status.SUCCESS).data();
    }

    public ByteBuffer log(int id, long offset, int length) throws IOException {
        ByteBuffer command = Sqe.of(Admin.GET_LOG_PAGE, Sqe.ALL_NAMESPACES);
        LogPage.ID.put(command, id);
        LogPage.OFFSET.put(command, offset);
        LogPage.DWORDS.put(command, length / Integer.BYTES - 1);
        return admin.run(command, length).expect(Status.SUCCESS).data();
    }

    public int anaState() throws IOException {
        return LogPage.Ana.GROUP_STATE.getInt(log(LogPage.ANA, LogPage.Ana.HEADER_SIZE, LogPage.Ana.GROUP_SIZE));
    }

    public long setFeature(int id, long value) throws IOException {
        ByteBuffer command = Sqe.of(Admin.SET_FEATURES, 0);
        Admin.Feature.ID.put(command, id);
        Admin.Feature.VALUE.put(command, value);
        return admin.run(command, 0).expect(Status.SUCCESS).result();
    }

    /** Waits for an event, and returns the id of its log. */
    public int nextEvent() throws IOException {
        return (int) Admin.Event.LOG_PAGE.in(admin.run(Sqe.of(Admin.EVENT_REQUEST, 0), 0)
                .expect(Status.SUCCESS)
                .result());
    }

    public static ByteBuffer range(int opcode, long lba, int blocks) {
        ByteBuffer command = Sqe.of(opcode, 1);
        Io.LBA.put(command, lba);
        Io.BLOCKS.put(command, blocks - 1);
        return command;
    }

    public static byte[] read(RawNvmeQueue queue, long lba, int blocks) throws IOException {
        return RawNvmeQueue.bytesOf(queue.run(range(Io.READ, lba, blocks), blocks * BLOCK)
                .expect(Status.SUCCESS)
                .data());
    }

    /** Sends a reservation command, for the type that excludes other writers. */
    public static RawNvmeQueue.Answer reserve(RawNvmeQueue queue, int opcode, int action, long key, long actionKey)
            throws IOException {
        ByteBuffer command = Sqe.of(opcode, 1);
        Io.Reservation.ACTION.put(command, action);
        Io.Reservation.TYPE.put(command, 1);
        ByteBuffer keys = ByteBuffer.allocate(Io.Reservation.KEYS_SIZE);
        Io.Reservation.KEY.put(keys, key);
        Io.Reservation.ACTION_KEY.put(keys, actionKey);
        return queue.run(command, keys.array());
    }

    @Override
    public void close() throws IOException {
        for (RawNvmeQueue queue : queues) {
            queue.close();
        }
    }
}
