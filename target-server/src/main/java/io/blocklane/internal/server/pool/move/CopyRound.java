package io.blocklane.internal.server.pool.move;

import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.copy.CopyJob;
import io.blocklane.internal.server.copy.SnapshotCopier;
import io.blocklane.internal.server.pool.change.Sweeper;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * Brings the target up to one moment of the source. It freezes the source's volumes in temporary snapshots, has a {@link
 * SnapshotCopier} build every snapshot that the target lacks, and then gives the target's volumes the frozen content.
 * The round is in the layout, with how far it has come, so a restart resumes it.
 */
final class CopyRound {

    private final CopyContext copy;
    private final Duration cursorInterval;
    private final SnapshotCopier copier;
    private BooleanSupplier cursorIsDue;

    CopyRound(CopyContext copy, Duration cursorInterval) {
        this.copy = copy;
        this.cursorInterval = cursorInterval;
        cursorIsDue = Waits.after(cursorInterval);
        copier = new SnapshotCopier(copy::applyOnTarget, copy.target()::find, copy.meter());
    }

    /** Returns how many bytes it had to copy. */
    long run() throws IOException {
        VolumeSet.Round round = copy.withTreeLock(this::beginOrResume);
        List<RoundPlan.Step> steps = new RoundPlan(copy, round).steps();
        long total = 0;
        for (RoundPlan.Step step : steps) {
            total += step.job()
                    .measure(resumable(round, step)
                            .map(VolumeSet.Partial::offset)
                            .orElse(0L))
                    .bytes();
        }
        requireRoom(total);
        copy.meter().expect(total);
        for (RoundPlan.Step step : steps) {
            build(step, resumable(round, step));
        }
        copy.withTreeLock(this::finish);
        return total;
    }

    private VolumeSet.Round beginOrResume() throws IOException {
        VolumeSet set = copy.set();
        VolumeSet.Round earlier = set.round();
        if (earlier != null
                && earlier.source().equals(copy.source().id())
                && earlier.target().equals(copy.target().id())) {
            return earlier;
        }
        Map<Long, Long> frozen =
                set.volumes().stream().collect(Collectors.toMap(id -> VolumeSpec.newLocalId(), id -> id));
        long sequence = copy.source().store().replicaAccess().nextSequence();
        copy.source().apply(new StoreChange.Snapshot(frozen));
        Set<Long> snapshots = new HashSet<>(set.snapshots());
        snapshots.addAll(frozen.keySet());
        // A target that has the volumes already has the blocks that they share.
        if (copy.baselineVolumes().isEmpty()) {
            snapshots.addAll(copy.source()
                    .callBriefly(store ->
                            store.replicaAccess().snapshotForks(set.members().keySet())));
        }
        VolumeSet.Round round =
                new VolumeSet.Round(copy.source().id(), copy.target().id(), sequence, snapshots, frozen, null);
        copy.state().edit(set.id(), editor -> editor.setRound(round));
        return round();
    }

    private VolumeSet.Round round() throws IOException {
        VolumeSet.Round round = copy.set().round();
        if (round == null) {
            throw new CopyContext.ObsoleteException();
        }
        return round;
    }

    private Optional<VolumeSet.Partial> resumable(VolumeSet.Round round, RoundPlan.Step step) {
        return Optional.ofNullable(round.partial())
                .filter(partial -> partial.snapshot() == step.job().snapshot().id()
                        && partial.base() == step.baseId()
                        && copy.target().has(partial.scratch()));
    }

    private void requireRoom(long bytes) throws IOException {
        long room = copy.target().call(store -> store.space().available());
        if (bytes > room) {
            throw new IOException("the copy needs " + Sizes.format(bytes) + ", and drive "
                    + copy.state().layout().nameOf(copy.target().id()) + " has room for " + Sizes.format(room));
        }
        if (copy.baselineVolumes().isEmpty()
                && bytes > 0
                && bytes > copy.state().roomUnderLimit()) {
            throw new IOException(
                    "the copy needs " + Sizes.format(bytes) + ", which is beyond the limit: see `blocklane space`");
        }
    }

    private void build(RoundPlan.Step step, Optional<VolumeSet.Partial> partial) throws IOException {
        CopyJob job = step.job();
        long scratch = partial.map(VolumeSet.Partial::scratch).orElseGet(VolumeSpec::newLocalId);
        long base = job.base() == null ? scratch : job.base().id();
        try (Sweeper.Pin pin = copy.sweeper().pin(List.of(scratch, base))) {
            var unused = round();
            if (partial.isEmpty()) {
                if (step.ownVolume() != 0) {
                    copy.applyOnTarget(new StoreChange.Snapshot(Map.of(base, step.ownVolume())));
                }
                copier.begin(job, scratch);
            }
            copier.fill(
                    job,
                    scratch,
                    partial.map(VolumeSet.Partial::offset).orElse(0L),
                    offset -> noteCursor(step, scratch, offset));
            copier.finish(job, scratch);
        }
        if (step.ownVolume() != 0) {
            // The volume's later snapshots have to build on this one.
            copy.state()
                    .edit(
                            copy.setId(),
                            editor -> editor.changeBaseline(
                                    copy.target().id(), old -> old.withoutVolume(step.ownVolume())));
        }
    }

    private void noteCursor(RoundPlan.Step step, long scratch, long offset) throws IOException {
        var unused = round();
        if (cursorIsDue.getAsBoolean()) {
            copy.target().call(store -> {
                store.replicaAccess().flush();
                return true;
            });
            VolumeSet.Partial partial =
                    new VolumeSet.Partial(step.job().snapshot().id(), step.baseId(), scratch, offset);
            copy.state().edit(copy.setId(), editor -> editor.notePartial(partial));
            cursorIsDue = Waits.after(cursorInterval);
        }
    }

    private boolean finish() throws IOException {
        VolumeSet set = copy.set();
        VolumeSet.Round round = round();
        for (Map.Entry<Long, Long> frozen : round.frozen().entrySet()) {
            long size = RoundPlan.require(copy.target(), frozen.getKey()).spec().size();
            copy.target()
                    .apply(new StoreChange.Branch(
                            set.member(frozen.getValue()).spec().withSize(size), frozen.getKey()));
        }
        VolumeSet.Baseline baseline = new VolumeSet.Baseline(
                Map.of(
                        round.source(),
                        round.sequence(),
                        round.target(),
                        copy.target().store().replicaAccess().nextSequence()),
                Set.copyOf(round.frozen().values()),
                VolumeSet.Baseline.ALL_SNAPSHOTS);
        synchronized (copy.state()) {
            var unused = round();
            copy.state().edit(set.id(), editor -> {
                editor.changeBaseline(round.target(), old -> baseline);
                editor.setRound(null);
            });
        }
        copy.sweeper().sweep(0);
        return true;
    }
}
