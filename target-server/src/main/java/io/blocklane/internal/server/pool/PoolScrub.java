package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.pool.change.Settler;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.io.BlockRepairs;
import io.blocklane.internal.server.pool.io.PooledVolume;
import io.blocklane.internal.server.pool.move.CopyVerifier;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Scrubs the drives one after the other, repairs damaged blocks from their other copy, and compares the mirrors. */
final class PoolScrub {
    private final PoolState state;
    private final CopyVerifier verifier;

    PoolScrub(PoolState state, CopyVerifier verifier) {
        this.state = state;
        this.verifier = verifier;
    }

    /** One drive's failure is reported at the end, so that the others are still checked. */
    void run(Volumes.ScrubVisitor visitor) throws IOException {
        List<String> failures = new ArrayList<>();
        for (DriveEntry entry : state.layout().drives()) {
            try {
                scrub(state.drive(entry.id()).orElseThrow(() -> new IOException("it is not online")), visitor);
            } catch (InterruptedIOException stopped) {
                throw stopped;
            } catch (IOException e) {
                failures.add("drive " + entry.name() + ": " + e.getMessage());
            }
        }
        for (VolumeSet set : state.layout().sets()) {
            visitor.checked(0);
            compare(set, visitor);
        }
        if (!failures.isEmpty()) {
            throw new IOException(String.join("; ", failures));
        }
    }

    private void scrub(OpenDrive drive, Volumes.ScrubVisitor visitor) throws IOException {
        drive.call(store -> {
            Repairs repairs = new Repairs(drive, visitor);
            try {
                store.scrub(repairs);
            } finally {
                repairs.finish();
            }
            return true;
        });
    }

    /** Gathers the damaged blocks that lie close together, so that their repair shares its syncs. */
    private final class Repairs implements Volumes.ScrubVisitor {
        private final OpenDrive drive;
        private final Volumes.ScrubVisitor visitor;
        private final List<Long> offsets = new ArrayList<>();
        private long id;

        Repairs(OpenDrive drive, Volumes.ScrubVisitor visitor) {
            this.drive = drive;
            this.visitor = visitor;
        }

        @Override
        public void checked(int bytes) throws IOException {
            finish();
            if (drive.isLost()) {
                throw new IOException("it has gone offline");
            }
            visitor.checked(bytes);
        }

        @Override
        public void damaged(long volume, long offset) {
            if (!offsets.isEmpty()
                    && (volume != id
                            || offset < offsets.get(offsets.size() - 1)
                            || offset - offsets.get(0) >= Volume.MAX_TRANSFER)) {
                finish();
            }
            id = volume;
            offsets.add(offset);
        }

        void finish() {
            Set<Long> intact = offsets.isEmpty() ? Set.of() : repair();
            for (long offset : offsets) {
                if (intact.contains(offset)) {
                    visitor.repaired(id, offset);
                } else if (!drive.isLost()
                        && state.layout()
                                .setOf(id)
                                .filter(set -> set.current().contains(drive.id()))
                                .isPresent()) {
                    visitor.damaged(id, offset);
                }
            }
            offsets.clear();
        }

        private Set<Long> repair() {
            Optional<PooledVolume> volume = state.router().find(id);
            try {
                return volume.isEmpty() ? Set.of() : BlockRepairs.onDisk(volume.get(), drive, List.copyOf(offsets));
            } catch (IOException e) {
                return Set.of();
            }
        }
    }

    private void compare(VolumeSet set, Volumes.ScrubVisitor visitor) throws IOException {
        List<OpenDrive> drives = state.working(set.current());
        if (drives.size() < DriveChoice.MAX_COPIES) {
            return;
        }
        new Settler(state).settle(set.id(), bytes -> visitor.checked(0));
        BooleanSupplier inStep = () -> state.layout()
                .set(set.id())
                .filter(now -> now.current().equals(set.current()) && state.isOnline(now) && state.isSettled(now))
                .isPresent();
        Optional<CopyVerifier.Frozen> frozen = verifier.freeze(set.id(), drives.get(0), drives.get(1), inStep);
        if (frozen.isPresent()) {
            List<Long> differing = frozen.get().compareAndRelease(() -> false);
            state.edit(set.id(), editor -> editor.noteComparison(!differing.isEmpty()));
            differing.forEach(visitor::copiesDiffer);
        }
    }
}
