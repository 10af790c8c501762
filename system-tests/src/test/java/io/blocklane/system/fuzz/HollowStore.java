package io.blocklane.system.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.target.volume.Records;
import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeIo;
import io.blocklane.internal.target.volume.VolumeSpec;
import io.blocklane.internal.target.volume.Volumes;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/** Keeps nothing, but checks that each request lies within its buffer. */
final class HollowStore implements Records, Volumes, Volume {
    boolean failed;
    private VolumeSpec spec;

    @Override
    public SortedMap<String, byte[]> withPrefix(String prefix) {
        return new TreeMap<>();
    }

    @Override
    public void commit(List<Edit> edits) {}

    @Override
    public Volume create(VolumeSpec created) {
        spec = created;
        return this;
    }

    @Override
    public void delete(long id) {}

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
    public long usedBytes() {
        return 0;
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
