package io.blocklane.internal.server.scsi.command;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.internal.proto.scsi.Alua;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.export.reservation.TargetPort;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.volume.Replication;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Implicit ALUA. Each node of a cluster is a target port group with the node's number. The leader's group is
 * active/optimized.
 */
final class PortGroupCommands {
    /**
     * The implicit transition time that the extended header reports. If a transition takes longer, the state becomes
     * unavailable anyway.
     */
    private static final int TRANSITION_SECONDS = 60;

    private PortGroupCommands() {}

    static void report(ScsiTask task) throws CheckCondition {
        Replication replication = task.volume().replication();
        if (replication == null) {
            throw CheckCondition.invalid(Cdb.SERVICE_ACTION);
        }
        int format = task.cdb().getInt(Alua.FORMAT);
        if (format > Alua.EXTENDED) {
            throw CheckCondition.invalid(Alua.FORMAT);
        }
        List<ClusterMap.Node> nodes =
                task.nexus().core().exports().catalog().cluster().nodes();
        int header = format == Alua.EXTENDED ? Alua.EXTENDED_HEADER_SIZE : Alua.LENGTH.end();
        ByteBuffer reply = ByteBuffer.allocate(
                        header + nodes.size() * (Alua.Group.SIZE + TargetPort.values().length * Integer.BYTES))
                .position(header);
        Alua.LENGTH.putLengthOfRest(reply);
        if (format == Alua.EXTENDED) {
            Alua.REPLY_FORMAT.put(reply, Alua.EXTENDED);
            Alua.TRANSITION_SECONDS.put(reply, TRANSITION_SECONDS);
        }
        String leader = replication.leader();
        int others = leader != null
                ? Alua.STANDBY
                : replication.role() == Replication.Role.NO_QUORUM ? Alua.UNAVAILABLE : Alua.TRANSITIONING;
        for (ClusterMap.Node node : nodes) {
            ByteBuffer group = ByteBuffer.allocate(Alua.Group.SIZE);
            Alua.Group.STATE.put(group, node.name().equals(leader) ? Alua.OPTIMIZED : others);
            Alua.Group.SUPPORTED_STATES.put(group, Alua.Group.ALL_BUT_NON_OPTIMIZED);
            Alua.Group.NUMBER.put(group, node.number());
            Alua.Group.PORT_COUNT.put(group, TargetPort.values().length);
            reply.put(group);
            Stream.of(TargetPort.values()).forEach(port -> reply.putInt(port.relativeId(node.number())));
        }
        task.reply(reply, task.cdb().count());
    }

    /** The body of {@link Alua#PORTALS_PAGE}: the portals of the nodes that hold the volume. */
    static byte[] portals(ScsiTask task) {
        return task.nexus()
                .core()
                .exports()
                .catalog()
                .describePortals(
                        task.path().unit().exported().group(), Transport.labelsOf(transport -> !transport.isNvme()))
                .map(portal -> portal + "\0")
                .collect(Collectors.joining())
                .getBytes(US_ASCII);
    }
}
