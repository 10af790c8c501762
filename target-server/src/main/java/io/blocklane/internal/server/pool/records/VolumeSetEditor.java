package io.blocklane.internal.server.pool.records;

import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Makes a changed {@link VolumeSet}. Every transition of a copy is here, with what it invalidates. */
public final class VolumeSetEditor {
    private final long id;
    private final Map<Long, VolumeSet.Member> members;
    private final List<String> current;
    private final Map<String, VolumeSet.Baseline> outdated;
    private final List<StoreChange> deferred;
    private List<String> wanted;
    private long lastId;
    private VolumeSet.@Nullable Round round;
    private long rate;
    private boolean differs;

    VolumeSetEditor(VolumeSet set) {
        id = set.id();
        members = new TreeMap<>(set.members());
        wanted = set.wanted();
        current = new ArrayList<>(set.current());
        outdated = new TreeMap<>(set.outdated());
        deferred = new ArrayList<>(set.deferred());
        lastId = set.lastId();
        round = set.round();
        rate = set.rate();
        differs = set.differs();
    }

    VolumeSet result() {
        Invariant.check(!current.isEmpty(), "a volume always has a current copy");
        outdated.keySet().retainAll(wanted);
        if (round != null && !(current.contains(round.source()) && outdated.containsKey(round.target()))) {
            round = null;
        }
        return new VolumeSet(
                id,
                members,
                List.copyOf(wanted),
                current,
                outdated,
                deferred,
                lastId,
                round,
                rate,
                differs && current.size() > 1);
    }

    public void want(List<String> drives) {
        wanted = drives;
    }

    public void limitRate(long bytesPerSecond) {
        rate = bytesPerSecond;
    }

    public void noteComparison(boolean copiesDiffer) {
        differs = copiesDiffer;
    }

    /** Makes a current copy outdated. It was equal to the others at the sync point. */
    public void demote(String drive, SyncPoint point) {
        if (current.contains(drive)) {
            Map<String, Long> sequences = current.stream().collect(Collectors.toMap(one -> one, point::of));
            Set<Long> volumes = members.values().stream()
                    .filter(member -> !member.snapshot())
                    .map(member -> member.spec().id())
                    .collect(Collectors.toSet());
            drop(drive);
            outdated.put(drive, new VolumeSet.Baseline(sequences, volumes, lastId));
        }
    }

    /** Gives up a copy. If the drive gets one again, that has another history, so no baseline may refer to it. */
    public void drop(String drive) {
        current.remove(drive);
        outdated.remove(drive);
        outdated.replaceAll((other, baseline) -> baseline.withoutDrive(drive));
    }

    public void promote(String drive) {
        outdated.remove(drive);
        current.add(drive);
    }

    /** Does nothing if the drive's copy is current by now, or no longer wanted. */
    public void changeBaseline(String drive, UnaryOperator<VolumeSet.Baseline> change) {
        if (!current.contains(drive)) {
            outdated.put(drive, change.apply(outdated.getOrDefault(drive, VolumeSet.Baseline.NONE)));
        }
    }

    public void setRound(VolumeSet.@Nullable Round next) {
        round = next;
    }

    public void notePartial(VolumeSet.Partial partial) {
        round = round == null ? null : round.with(partial);
    }

    public void putMember(VolumeSpec spec, boolean snapshot) {
        members.put(spec.id(), new VolumeSet.Member(spec, snapshot));
    }

    public void removeMember(long member) {
        members.remove(member);
        forgetContentOf(member);
    }

    /** Notes that all current copies have a new member, or a new content for a volume. */
    public void noteCreated(long member) {
        lastId = Math.max(lastId, member);
        forgetContentOf(member);
    }

    private void forgetContentOf(long volume) {
        outdated.replaceAll(
                (drive, baseline) -> baseline.volumes().contains(volume) ? baseline.withoutVolume(volume) : baseline);
        round = round == null || !round.frozen().containsValue(volume) ? round : round.withoutVolume(volume);
    }

    public void defer(StoreChange change) {
        deferred.add(change);
    }

    public void endFirstDeferred() {
        deferred.remove(0);
    }
}
