package io.blocklane.client.internal.nvme;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Geometry;
import io.blocklane.client.internal.session.NodePortal;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.client.internal.session.VolumeDescription;
import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Status;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Asks a controller about one namespace.
 *
 * @param controller the controller's Identify data
 */
record NamespaceQueries(AdminQueue admin, ByteBuffer controller, int nsid) {
    private static final int MAX_TRANSFER = 1 << 20;
    private static final int MAX_DISCARD = 256 << 20;
    private static final int MIN_BLOCK_SHIFT = 9;
    private static final int MAX_BLOCK_SHIFT = 16;
    private static final int MAX_TYPE_OF_SERVICE = 255;
    private static final Pattern NODE = Pattern.compile("(?m)^node (\\d{1,5})$");
    private static final Pattern WWID = Pattern.compile("(?m)^wwid ([0-9a-f]{32})$");
    private static final Pattern LANE = Pattern.compile("(?m)^lane (" + LaneAlias.NAME + ") (\\d{1,3})$");
    private static final Pattern PORTAL =
            Pattern.compile("(?m)^portal (\\d{1,5}) nvme-(tcp|rdma) ([0-9a-f.:]{2,45}) (\\d{1,5})$");

    /**
     * @param size in bytes; 0 if the namespace has gone
     * @param accessChanges counts the changes of the path's ANA state
     */
    record State(long size, boolean serving, long accessChanges) {}

    boolean isBlocklane() {
        return Identify.Controller.MODEL.getText(controller).equals(Identify.Controller.BLOCKLANE_MODEL);
    }

    VolumeDescription describe() throws IOException {
        ByteBuffer namespace = admin.identify(Identify.NAMESPACE, nsid);
        if (!Identify.Namespace.BLOCKS.isSet(namespace)) {
            throw Refusals.of(Status.INVALID_NAMESPACE.field(), "the subsystem shows this host no namespace " + nsid);
        }
        int blockSize = blockSizeIn(namespace);
        String paths = paths();
        Map<String, Integer> lanes = new TreeMap<>();
        LANE.matcher(paths)
                .results()
                .forEach(lane ->
                        lanes.put(lane.group(1), Math.min(MAX_TYPE_OF_SERVICE, Integer.parseInt(lane.group(2)))));
        Matcher node = NODE.matcher(paths);
        Matcher wwid = WWID.matcher(paths);
        return new VolumeDescription(
                wwid.find() ? wwid.group(1) : identity(),
                new Geometry(
                        sizeIn(namespace),
                        blockSize,
                        maxTransfer(blockSize),
                        MAX_DISCARD,
                        maxCompare(blockSize),
                        false),
                Identify.Namespace.WRITE_PROTECTED.isSet(namespace),
                lanes,
                node.find() ? Integer.parseInt(node.group(1)) : VolumeDescription.NO_NODE,
                portalsIn(paths));
    }

    private static int blockSizeIn(ByteBuffer namespace) throws RefusedException {
        int format = Identify.Namespace.FORMAT.getInt(namespace);
        int shift = Identify.Namespace.blockShift(format).getInt(namespace);
        if (shift < MIN_BLOCK_SHIFT
                || shift > MAX_BLOCK_SHIFT
                || Identify.Namespace.metadataBytes(format).isSet(namespace)) {
            throw new RefusedException(
                    "the namespace has blocks with metadata, or of a size outside 512 bytes to 64 KiB");
        }
        return 1 << shift;
    }

    private static long sizeIn(ByteBuffer namespace) throws IOException {
        long blocks = Identify.Namespace.BLOCKS.get(namespace);
        if (blocks != 0 && (blocks < 0 || blocks > Long.MAX_VALUE / blockSizeIn(namespace))) {
            throw new MalformedException("the target reports a namespace of more than 8 EiB");
        }
        return blocks == 0 ? 0 : blocks * blockSizeIn(namespace);
    }

    private int maxTransfer(int blockSize) {
        int shift = Identify.Controller.MAX_TRANSFER_SHIFT.getInt(controller);
        double limit =
                Math.scalb((double) Identify.PAGE, shift + (int) admin.capability(Fabrics.Capabilities.MIN_PAGE_SHIFT));
        // Linux's target checks each data digest against the whole command, so a write has to fit into one PDU.
        int most = isBlocklane() ? MAX_TRANSFER : TcpLink.MAX_PDU_DATA;
        return shift == 0 ? most : (int) Math.max(blockSize, Math.min(most, limit));
    }

    private int maxCompare(int blockSize) {
        long blocks = Identify.Controller.ATOMIC_COMPARE_AND_WRITE.get(controller) + 1;
        return Identify.Controller.HAS_COMPARE_AND_WRITE.isSet(controller)
                ? (int) Math.min(blocks * blockSize, Math.min(maxTransfer(blockSize), CommandData.MAX_COPIED_BYTES))
                : 0;
    }

    private String identity() throws IOException {
        ByteBuffer list = admin.identify(Identify.DESCRIPTORS, nsid);
        SortedSet<String> identifiers = new TreeSet<>();
        while (list.remaining() >= Identify.Descriptor.HEADER_SIZE + Identify.Descriptor.NGUID.length()) {
            ByteBuffer descriptor = list.slice();
            int type = Identify.Descriptor.TYPE.getInt(descriptor);
            int length = Identify.Descriptor.LENGTH.getInt(descriptor);
            // A UUID is as long as an NGUID.
            if (type == Identify.Descriptor.TYPE_NGUID || type == Identify.Descriptor.TYPE_UUID) {
                identifiers.add(Identify.Descriptor.NGUID.getHex(descriptor));
            }
            list.position(Math.min(list.limit(), list.position() + Identify.Descriptor.HEADER_SIZE + length));
        }
        identifiers.removeIf(digits -> digits.matches("0*"));
        return String.join(" ", identifiers);
    }

    private String paths() throws IOException {
        return isBlocklane()
                ? US_ASCII.decode(admin.log(LogPage.PATHS, nsid, 0, LogPage.PATHS_SIZE))
                        .toString()
                : "";
    }

    List<NodePortal> portals() throws IOException {
        return portalsIn(paths());
    }

    private static List<NodePortal> portalsIn(String paths) {
        return PORTAL.matcher(paths)
                .results()
                .map(entry -> new NodePortal(
                        Integer.parseInt(entry.group(1)),
                        entry.group(2).equals("tcp") ? TargetUri.Transport.NVME_TCP : TargetUri.Transport.NVME_RDMA,
                        entry.group(3),
                        Integer.parseInt(entry.group(4))))
                .filter(portal -> portal.port() <= Character.MAX_VALUE)
                .toList();
    }

    State state() throws IOException {
        ByteBuffer namespace = admin.identify(Identify.NAMESPACE, nsid);
        if (!Identify.Controller.REPORTS_ANA.isSet(controller)) {
            return new State(sizeIn(namespace), true, 0);
        }
        ByteBuffer log = admin.log(LogPage.ANA, 0, 0, Identify.PAGE);
        long changes = LogPage.Ana.CHANGE_COUNT.get(log);
        boolean serving = true;
        for (int at = LogPage.Ana.HEADER_SIZE;
                at + LogPage.Ana.GROUP_SIZE <= log.limit();
                at += LogPage.Ana.GROUP_SIZE) {
            ByteBuffer group = log.slice(at, LogPage.Ana.GROUP_SIZE);
            if (LogPage.Ana.GROUP_ID.get(group) == Identify.Namespace.ANA_GROUP.get(namespace)) {
                long access = LogPage.Ana.GROUP_STATE.get(group);
                serving = access == LogPage.Ana.OPTIMIZED || access == LogPage.Ana.NON_OPTIMIZED;
                break;
            }
        }
        return new State(sizeIn(namespace), serving, changes);
    }
}
