package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * A snapshot that a backup reads, or a scratch volume that a restore fills, on whichever node leads it. A restore
 * writes each range once, so a request that is repeated, or arrives late, does no harm.
 */
record ForwardedVolume(Group group, VolumeSpec spec) implements Volume {
    @Override
    public boolean isReady() {
        return group.role() != Replication.Role.NO_QUORUM;
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        return false;
    }

    @Override
    public void submit(VolumeIo io) {
        Status status;
        try {
            status = switch (io.op()) {
                case READ -> read(io);
                case WRITE -> {
                    byte[] data = new byte[io.length()];
                    io.data().slice(0, data.length).get(data);
                    yield group.onLeader(new Request.Write(spec.id(), io.offset(), io.length(), data));
                }
                case DISCARD -> group.onLeader(new Request.Write(spec.id(), io.offset(), io.length(), null));
                case FLUSH -> Status.OK;
                case COMPARE_AND_WRITE, OR, FIND_EXTENT ->
                    throw new UnsupportedOperationException(io.op().name());
            };
        } catch (IOException e) {
            status = e instanceof NoLeaderException ? Status.NOT_LEADER : Status.UNAVAILABLE;
        }
        io.complete(status);
    }

    private Status read(VolumeIo io) throws IOException {
        byte[] data = group.onLeader(new Request.Read(
                group.number(), spec.id(), spec.id(), List.of(new Differences.Range(io.offset(), io.length(), false))));
        io.data().put(0, ByteBuffer.wrap(data), 0, data.length);
        return data.length == io.length() ? Status.OK : Status.DAMAGED;
    }
}
