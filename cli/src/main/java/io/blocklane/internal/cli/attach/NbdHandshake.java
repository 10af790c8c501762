package io.blocklane.internal.cli.attach;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.client.Mount;
import io.blocklane.internal.cli.attach.Nbd.Allocation;
import io.blocklane.internal.cli.attach.Nbd.ExportFlags;
import io.blocklane.internal.cli.attach.Nbd.Greeting;
import io.blocklane.internal.cli.attach.Nbd.Negotiation;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.server.volume.Volume;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The server's side of NBD's negotiation. There is one export, whatever name the client asks for. */
final class NbdHandshake {
    private static final int MAX_OPTIONS = 64;
    private static final int MAX_OPTION_BYTES = 64 * 1024;
    private static final int MAX_REPLY_BYTES = 32;

    private final DataInputStream in;
    private final DataOutputStream out;
    private final Mount mount;
    private final boolean readOnly;
    private ByteBuffer optionData = ByteBuffer.allocate(0);
    private boolean structuredReplies;
    private boolean allocation;

    NbdHandshake(DataInputStream in, DataOutputStream out, Mount mount, boolean readOnly) {
        this.in = in;
        this.out = out;
        this.mount = mount;
        this.readOnly = readOnly;
    }

    boolean hasStructuredReplies() {
        return structuredReplies;
    }

    /** Whether the client has said that it will ask for holes. */
    boolean hasAllocation() {
        return allocation;
    }

    /** Runs the negotiation. Returns false if the client aborted it instead of starting transmission. */
    boolean run() throws IOException {
        out.writeLong(Greeting.MAGIC);
        out.writeLong(Negotiation.REQUEST_MAGIC);
        out.writeChar(Greeting.FIXED_NEWSTYLE | Greeting.NO_ZEROES);
        out.flush();
        boolean padded = (in.readInt() & Greeting.NO_ZEROES) == 0;
        for (int count = 0; count < MAX_OPTIONS; count++) {
            int option = readOption();
            answer(option, padded);
            out.flush();
            if (option == Negotiation.EXPORT_NAME || option == Negotiation.GO || option == Negotiation.ABORT) {
                return option != Negotiation.ABORT;
            }
        }
        throw new MalformedException("it sent more than " + MAX_OPTIONS + " options");
    }

    private int readOption() throws IOException {
        long magic = in.readLong();
        int option = in.readInt();
        int length = in.readInt();
        if (magic != Negotiation.REQUEST_MAGIC || length < 0 || length > MAX_OPTION_BYTES) {
            throw new MalformedException("it sent something other than an NBD option of up to 64 KiB");
        }
        optionData = ByteBuffer.allocate(length);
        in.readFully(optionData.array());
        return option;
    }

    private void answer(int option, boolean padded) throws IOException {
        char flags = (char) (ExportFlags.PRESENT
                | ExportFlags.FLUSH
                | ExportFlags.FUA
                | ExportFlags.MANY_CONNECTIONS
                | (readOnly ? ExportFlags.READ_ONLY : ExportFlags.TRIM));
        switch (option) {
            case Negotiation.EXPORT_NAME -> {
                out.writeLong(mount.size());
                out.writeChar(flags);
                out.write(new byte[padded ? Greeting.PADDING : 0]);
                return;
            }
            case Negotiation.INFO, Negotiation.GO -> {
                reply(
                        option,
                        Negotiation.INFORMATION,
                        body().putChar(Negotiation.ABOUT_EXPORT)
                                .putLong(mount.size())
                                .putChar(flags));
                reply(
                        option,
                        Negotiation.INFORMATION,
                        body().putChar(Negotiation.ABOUT_BLOCK_SIZE)
                                .putInt(mount.blockSize())
                                .putInt(Math.max(mount.blockSize(), Volume.PHYSICAL_BLOCK))
                                .putInt(NbdConnection.MAX_REQUEST_BYTES));
            }
            case Negotiation.LIST -> reply(option, Negotiation.SERVER, body().putInt(0));
            case Negotiation.STRUCTURED_REPLY -> structuredReplies = true;
            case Negotiation.LIST_META_CONTEXT, Negotiation.SET_META_CONTEXT -> {
                if (!structuredReplies) {
                    reply(option, Negotiation.INVALID, body());
                    return;
                }
                offerAllocation(option);
            }
            case Negotiation.ABORT -> {}
            default -> {
                reply(option, Negotiation.UNSUPPORTED, body());
                return;
            }
        }
        reply(option, Negotiation.ACKNOWLEDGED, body());
    }

    private void offerAllocation(int option) throws IOException {
        List<String> queries = readQueries();
        boolean selects = option == Negotiation.SET_META_CONTEXT;
        boolean matches = queries.contains(Allocation.NAME)
                || (!selects && (queries.isEmpty() || queries.contains(Allocation.NAMESPACE)));
        if (selects) {
            allocation = matches;
        }
        if (matches) {
            reply(
                    option,
                    Negotiation.META_CONTEXT,
                    body().putInt(selects ? Allocation.ID : 0).put(Allocation.NAME.getBytes(US_ASCII)));
        }
    }

    /** The export's name comes first, and is passed over. */
    private List<String> readQueries() throws MalformedException {
        readString();
        List<String> queries = new ArrayList<>();
        for (int count = readCount(); count > 0; count--) {
            queries.add(readString());
        }
        return queries;
    }

    private String readString() throws MalformedException {
        byte[] text = new byte[readCount()];
        optionData.get(text);
        return new String(text, US_ASCII);
    }

    private int readCount() throws MalformedException {
        int count = optionData.remaining() < Integer.BYTES ? -1 : optionData.getInt();
        if (count < 0 || count > optionData.remaining()) {
            throw new MalformedException("it sent an option whose lengths do not fit");
        }
        return count;
    }

    private static ByteBuffer body() {
        return ByteBuffer.allocate(MAX_REPLY_BYTES);
    }

    private void reply(int option, int type, ByteBuffer body) throws IOException {
        out.writeLong(Negotiation.REPLY_MAGIC);
        out.writeInt(option);
        out.writeInt(type);
        out.writeInt(body.position());
        out.write(body.array(), body.arrayOffset(), body.position());
    }
}
