package io.blocklane.system.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.StoredVolumes;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpace;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;

/** Keeps nothing, but checks that each request lies within its buffer. */
final class HollowStore implements Records, StoredVolumes, Volume {
    boolean failed;
    private VolumeSpec spec;

    @Override
    public SortedMap<String, String> withPrefix(String prefix) {
        return new TreeMap<>();
    }

    @Override
    public void commit(List<Edit> edits) {}

    @Override
    public void apply(StoreChange change) {
        spec = ((StoreChange.Create) change).spec();
    }

    @Override
    public void limit(SpaceLimit limit) {}

    @Override
    public VolumeSpace space(long id, List<Long> snapshots) {
        throw new UnsupportedOperationException();
    }

    @Override
    public PoolSpace space() {
        throw new UnsupportedOperationException();
    }

    @Override
    public boolean isUnchangedSince(long id, long snapshot) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void scrub(ScrubVisitor visitor) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Optional<Volume> find(long id) {
        return Optional.of(this);
    }

    @Override
    public VolumeSpec spec() {
        return spec;
    }

    @Override
    public boolean isReady() {
        return !failed;
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        return false;
    }

    @Override
    public void submit(VolumeIo io) {
        assertThat((io.offset() | (io.op() == VolumeIo.Op.READ ? 0 : io.length())) % spec.blockSize())
                .isZero();
        switch (io.op()) {
            case READ, WRITE, OR -> io.data().slice(0, io.length());
            case COMPARE_AND_WRITE -> io.data().slice(0, 2 * io.length());
            case FIND_EXTENT -> io.setExtent(new VolumeIo.Extent(io.length(), true));
            case DISCARD, FLUSH -> {}
        }
        io.complete(failed ? VolumeIo.Status.UNAVAILABLE : VolumeIo.Status.OK);
    }
}
