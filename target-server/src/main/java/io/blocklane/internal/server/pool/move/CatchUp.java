package io.blocklane.internal.server.pool.move;

import io.blocklane.internal.server.pool.change.Settler;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.Pause;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the target's copy of a set current, while hosts keep writing.
 *
 * <ol>
 *   <li>{@link CopyRound}s copy the snapshots and the bulk of the data, for as long as each leaves much less to do.
 *   <li>The target <em>joins</em>: it gets every new change, and the {@link Settler} brings it the blocks that changed
 *       before. That ends however fast hosts write.
 *   <li>The {@link CopyVerifier} compares the two copies, because the source may be deleted next.
 *   <li>With the volumes paused for one flush and one commit, the target is recorded as current.
 * </ol>
 *
 * <p>A snapshot or a rollback meanwhile ends the joining, and another round follows. The copies are compared only once.
 */
final class CatchUp {
    private static final Logger LOG = LoggerFactory.getLogger(CatchUp.class);

    /** With no more than this left, another round would gain nothing. */
    private static final long SMALL_BYTES = 64 << 20;

    /**
     * After this many attempts, a round that is small, and takes about a second at most, keeps snapshots waiting. A
     * stream of them thus cannot prevent the end.
     */
    private static final int PATIENT_ROUNDS = 3;

    private final CopyContext copy;
    private final CopyRound rounds;
    private long lastRoundBytes = Long.MAX_VALUE;

    CatchUp(CopyContext copy, Duration cursorInterval) {
        this.copy = copy;
        rounds = new CopyRound(copy, cursorInterval);
    }

    void run() throws IOException {
        copy.withTreeLock(this::purge);
        try {
            verify(repeat(this::joinAndFreeze));
            if (!stillJoining() || !copy.withTreeLock(this::promote)) {
                var unused = repeat(() ->
                        joinAndSettle() && copy.withTreeLock(this::promote) ? Optional.of(true) : Optional.empty());
            }
        } finally {
            copy.state().endJoining(copy.setId());
        }
    }

    /** Repeats an attempt until it has a result. */
    private <T> T repeat(Detached.Work<Optional<T>> attempt) throws IOException {
        for (int attempts = 0; ; attempts++) {
            copy.state().endJoining(copy.setId());
            boolean insist = attempts >= PATIENT_ROUNDS
                    && lastRoundBytes <= Math.min(SMALL_BYTES, copy.set().rate());
            Optional<T> result = insist ? copy.withTreeLock(attempt) : attempt.run();
            if (result.isPresent()) {
                return result.get();
            }
        }
    }

    /** Deletes from the target what has a member's id and cannot be trusted to have its content. */
    private boolean purge() throws IOException {
        VolumeSet set = copy.set();
        VolumeSet.Baseline baseline = copy.baseline();
        if (baseline.lastId() != VolumeSet.Baseline.ALL_SNAPSHOTS) {
            copy.state().requireCertain();
            List<Long> doubtful = set.members().keySet().stream()
                    .filter(id -> id > baseline.lastId() && copy.target().has(id))
                    .toList();
            if (!doubtful.isEmpty()) {
                copy.target().apply(new StoreChange.Delete(doubtful, 0));
            }
            copy.state()
                    .edit(
                            set.id(),
                            editor -> editor.changeBaseline(
                                    copy.target().id(),
                                    old -> new VolumeSet.Baseline(
                                            old.sequences(), old.volumes(), VolumeSet.Baseline.ALL_SNAPSHOTS)));
        }
        return true;
    }

    private boolean joinAndSettle() throws IOException {
        if (!isWorthJoining()) {
            lastRoundBytes = rounds.run();
            if (!isWorthJoining()) {
                return false;
            }
        }
        return copy.withTreeLock(this::join) && settle();
    }

    /** Whether the target lacks only blocks, and no snapshot, volume or change of size. */
    private boolean canJoin() throws IOException {
        VolumeSet set = copy.set();
        return set.round() == null
                && copy.baseline().sequences().containsKey(copy.source().id())
                && copy.baselineVolumes().containsAll(set.volumes())
                && set.members().values().stream()
                        .allMatch(member -> copy.target()
                                .find(member.spec().id())
                                .filter(own ->
                                        own.spec().size() == member.spec().size())
                                .isPresent());
    }

    private boolean isWorthJoining() throws IOException {
        if (!canJoin()) {
            return false;
        }
        long sequence = copy.baseline().sequenceOf(copy.source().id());
        AtomicLong left = new AtomicLong();
        if (Settler.hasChangedSince(copy.source(), sequence)) {
            for (long volume : copy.set().volumes()) {
                Differences.visitAll(
                        Settler.changesSince(copy.source(), volume, sequence),
                        (offset, length, hole) -> left.addAndGet(hole ? 0 : length));
            }
        }
        copy.meter().expect(left.get());
        return left.get() <= SMALL_BYTES || left.get() > lastRoundBytes / 2;
    }

    private boolean join() throws IOException {
        if (!canJoin()) {
            return false;
        }
        if (!copy.target().isDependable() || copy.target().store().recentSpace().available() < Volume.MAX_TRANSFER) {
            throw new IOException(
                    "drive " + copy.state().layout().nameOf(copy.target().id()) + " is full, or does not answer");
        }
        copy.state().beginJoining(copy.setId(), copy.target());
        return true;
    }

    private boolean isJoining() {
        return copy.state().isJoining(copy.setId(), copy.target());
    }

    private boolean settle() throws IOException {
        List<Long> volumes = copy.set().volumes();
        VolumeSet.Baseline baseline = copy.baseline();
        Pause.awaitEarlierChanges(copy.state().router(), volumes, () -> false);
        Settler settler = new Settler(copy.state());
        for (OpenDrive drive : List.of(copy.source(), copy.target())) {
            if (isJoining()) {
                settler.reconcileChanges(volumes, drive, baseline.sequenceOf(drive.id()), bytes -> {
                    var unused = copy.set();
                    copy.meter().advance(bytes);
                });
            }
        }
        return stillJoining();
    }

    /** A change of the snapshot trees ends the joining harmlessly. Otherwise the target has failed a write. */
    private boolean stillJoining() throws IOException {
        if (!isJoining() && copy.withTreeLock(this::canJoin)) {
            throw new IOException(
                    "drive " + copy.state().layout().nameOf(copy.target().id()) + " is full, or has failed a write");
        }
        return isJoining();
    }

    private Optional<CopyVerifier.Frozen> joinAndFreeze() throws IOException {
        return joinAndSettle()
                ? new CopyVerifier(copy.state(), copy.treeLock(), copy.sweeper())
                        .freeze(copy.setId(), copy.source(), copy.target(), this::isJoiningFromCurrentCopy)
                : Optional.empty();
    }

    private boolean isJoiningFromCurrentCopy() {
        return isJoining()
                && copy.state()
                        .layout()
                        .set(copy.setId())
                        .filter(set -> set.current().contains(copy.source().id()))
                        .isPresent();
    }

    private void verify(CopyVerifier.Frozen frozen) throws IOException {
        List<Long> differing = frozen.compareAndRelease(copy.cancelled());
        if (!differing.isEmpty()) {
            copy.state().endJoining(copy.setId());
            copy.state()
                    .edit(
                            copy.setId(),
                            editor -> editor.changeBaseline(copy.target().id(), old -> VolumeSet.Baseline.NONE));
            LOG.error(
                    "The copy on {} differs from its source in {}, and is made again in full",
                    copy.target().path(),
                    differing);
            throw new IOException("the new copy differed from its source");
        }
    }

    private boolean promote() throws IOException {
        flushTarget();
        try (Pause pause = Pause.of(copy.state().router(), copy.set().volumes(), () -> false)) {
            flushTarget();
            return copy.state()
                    .promote(copy.setId(), copy.target(), copy.source().id());
        }
    }

    private void flushTarget() throws IOException {
        copy.target().callBriefly(store -> {
            store.replicaAccess().flush();
            return true;
        });
    }
}
