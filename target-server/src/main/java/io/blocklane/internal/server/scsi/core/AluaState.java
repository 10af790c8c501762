package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import org.jspecify.annotations.Nullable;

/** Translates this node's role for a volume into the sense codes of asymmetric logical unit access (ALUA, in SPC-4). */
public final class AluaState {
    private AluaState() {}

    /** Why this node does not serve the volume's blocks, or null if it does. */
    public static @Nullable Sense refusal(Volume volume) {
        Replication replication = volume.replication();
        return replication == null
                ? null
                : switch (replication.role()) {
                    case LEADER -> null;
                    case STANDBY -> Sense.TARGET_PORT_IN_STANDBY_STATE;
                    case ELECTING -> Sense.ASYMMETRIC_ACCESS_STATE_TRANSITION;
                    case NO_QUORUM -> Sense.TARGET_PORT_IN_UNAVAILABLE_STATE;
                };
    }

    /** The error for a request that failed because no leader carried it out. */
    static CheckCondition noLeaderError(@Nullable Replication replication) {
        return new CheckCondition(
                replication != null && replication.role() == Replication.Role.NO_QUORUM
                        ? Sense.TARGET_PORT_IN_UNAVAILABLE_STATE
                        : Sense.ASYMMETRIC_ACCESS_STATE_TRANSITION);
    }
}
