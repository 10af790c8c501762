package io.blocklane.internal.csi.common;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.proto.LaneAlias;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** How nodes reach a volume. Kubernetes keeps this as the volume's context, and hands it back with each call. */
public record Route(Transport transport, String lane) {
    public static final String TRANSPORT = "transport";
    public static final String LANE = "lane";

    /** The key under which the controller tells a node its {@link InitiatorName}. */
    public static final String INITIATOR = "initiator";

    public static Route of(Map<String, String> context) {
        String lane = context.getOrDefault(LANE, "default").strip().toLowerCase(Locale.ROOT);
        if (!lane.matches(LaneAlias.NAME)) {
            throw CsiException.invalid(CsiException.quote(lane) + " is not the name of a lane");
        }
        return new Route(Transport.parse(context.getOrDefault(TRANSPORT, Transport.NVME_TCP.label())), lane);
    }

    public Map<String, String> asContext() {
        return Map.of(TRANSPORT, transport.label(), LANE, lane);
    }

    public List<Attachment.Portal> pathsOf(Attachment attachment) {
        List<Attachment.Portal> paths = attachment.paths().stream()
                .filter(portal -> portal.transport().equals(transport.label()))
                .toList();
        if (paths.isEmpty()) {
            throw CsiException.precondition(
                    "the server has no portal for " + transport.label() + ": see `blocklane status`");
        }
        return paths;
    }
}
