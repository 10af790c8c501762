package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A move of volumes, with their snapshots, from one group of a cluster to another. The leader of the new group copies
 * them in rounds, while hosts go on. Each round copies a <em>head</em> of every volume, which is a temporary snapshot.
 *
 * <p>A volume or a snapshot keeps the serial number of its id, so the id of its copy is known from the start.
 *
 * @param serial tells the move from all others
 * @param volumes the ids that the volumes have in the group that they leave
 * @param rate the limit of the copy in bytes a second, or 0 for the default
 * @param hostCap the bytes a second that hosts get of each volume while they would outrun the copy, or 0
 * @param heads the ids of this round's heads, by volume
 * @param obsolete what the old group holds for no other reason than this move: the previous round's heads, and after
 *     the switch also the original volumes and snapshots
 */
public record GroupMove(
        @JsonProperty("serial") long serial,
        @JsonProperty("from") int from,
        @JsonProperty("to") int to,
        @JsonProperty("volumes") List<Long> volumes,
        @JsonProperty("rate") long rate,
        @JsonProperty("hostCap") long hostCap,
        @JsonProperty("phase") Phase phase,
        @JsonProperty("heads") Map<Long, Long> heads,
        @JsonProperty("obsolete") List<Long> obsolete) {

    public enum Phase {
        /** The old group serves the volumes. */
        @JsonProperty("COPYING")
        COPYING,
        /** The last round is being copied, and no group serves the volumes. The move can still go back to copying. */
        @JsonProperty("FROZEN")
        FROZEN,
        /** The catalog lists the copies in place of the originals. The new group has yet to fence hosts' old writes. */
        @JsonProperty("SWITCHED")
        SWITCHED
    }

    /** The id that a volume or a snapshot has in the new group. */
    public long copyOf(long id) {
        return VolumeSpec.idOf(to, VolumeSpec.serialOf(id));
    }

    public boolean involves(int group) {
        return from == group || to == group;
    }

    /** Whether it moves the volume that has this id in the catalog now. */
    public boolean covers(long volume) {
        return VolumeSpec.groupOf(volume) == (phase == Phase.SWITCHED ? to : from)
                && volumes.contains(VolumeSpec.idOf(from, VolumeSpec.serialOf(volume)));
    }

    /** The catalog's entries of the volumes that move, and of their snapshots. */
    public List<VolumeEntry> entriesIn(CatalogState state) {
        return state.volumes().values().stream()
                .filter(entry -> entry.group() == (phase == Phase.SWITCHED ? to : from)
                        && covers(state.volumeOf(entry).id()))
                .toList();
    }

    /** All that the old group has to delete when the move ends. */
    public List<Long> leftovers() {
        return Stream.concat(heads.values().stream(), obsolete.stream()).toList();
    }

    GroupMove in(Phase next, long nextHostCap) {
        return new GroupMove(serial, from, to, volumes, rate, nextHostCap, next, heads, obsolete);
    }

    GroupMove withRate(long next) {
        return new GroupMove(serial, from, to, volumes, next, hostCap, phase, heads, obsolete);
    }

    GroupMove withVolumes(List<Long> next) {
        return new GroupMove(serial, from, to, next, rate, hostCap, phase, heads, obsolete);
    }

    GroupMove withRound(Map<Long, Long> nextHeads, List<Long> nextObsolete) {
        return new GroupMove(serial, from, to, volumes, rate, hostCap, phase, nextHeads, nextObsolete);
    }

    /** The last round's heads are no longer the volumes' final state once such a change is made, so the move thaws. */
    GroupMove after(StoreChange change) {
        boolean touches = (change instanceof StoreChange.Snapshot snapshot
                        && snapshot.sources().values().stream().anyMatch(this::covers))
                || (change instanceof StoreChange.Branch branch
                        && covers(branch.spec().id()))
                || (change instanceof StoreChange.Resize resize && covers(resize.id()));
        return touches && phase == Phase.FROZEN ? in(Phase.COPYING, hostCap) : this;
    }
}
