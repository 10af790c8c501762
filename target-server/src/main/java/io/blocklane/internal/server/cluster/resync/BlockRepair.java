package io.blocklane.internal.server.cluster.resync;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.TransferBuffers;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.LocalReplica;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ReplicaState;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads from this node's replica, and repairs a block that fails its checksum from another replica. All calls block.
 */
public final class BlockRepair {
    private static final Logger LOG = LoggerFactory.getLogger(BlockRepair.class);
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;

    private final NodeContext node;
    private final LocalReplica local;
    private final Membership membership;
    private final Gossip gossip;
    private final Peers peers;
    private final Rebuild rebuild;
    private final TransferBuffers buffers;
    private final RepairCounters counters;

    public BlockRepair(
            NodeContext node,
            LocalReplica local,
            Membership membership,
            Gossip gossip,
            Peers peers,
            Rebuild rebuild,
            TransferBuffers buffers,
            RepairCounters counters) {
        this.node = node;
        this.local = local;
        this.membership = membership;
        this.gossip = gossip;
        this.peers = peers;
        this.rebuild = rebuild;
        this.buffers = buffers;
        this.counters = counters;
    }

    public Status read(Volume volume, long offset, int length, BufferSlice into) {
        return read(volume, volume.spec().id(), offset, length, into);
    }

    private Status read(Volume volume, long origin, long offset, int length, BufferSlice into) {
        BlockingIo io = new BlockingIo(volume, into);
        Status status = io.attempt(Op.READ, offset, length);
        if (status == Status.DAMAGED && rebuild.isPending(local.state())) {
            // The leadership is about to move to a node that can read the block.
            return Status.NOT_LEADER;
        }
        for (long block = offset - offset % BLOCK;
                status == Status.DAMAGED && block < offset + length;
                block += BLOCK) {
            if (!repair(origin, block)) {
                return status;
            }
        }
        return status == Status.DAMAGED ? io.attempt(Op.READ, offset, length) : status;
    }

    /** Repairs one block from another replica, if it is damaged. Returns whether the block is intact now. */
    public boolean repair(long id, long offset) {
        ReplicaState.Joined joined = local.joined();
        Volume volume =
                joined == null ? null : joined.replica().store().find(id).orElse(null);
        if (joined == null || volume == null) {
            return false;
        }
        Replica replica = joined.replica();
        RaftMember member = joined.member();
        if (isSound(replica, volume, offset)) {
            return true;
        }
        for (String holder : replica.applied().voters().keySet()) {
            if (!holder.equals(node.name()) && gossip.log(holder, local.group()).isPresent()) {
                try {
                    replica.store()
                            .replicaAccess()
                            .repair(id, offset, () -> fetch(holder, replica, member, id, offset));
                } catch (IOException e) {
                    LOG.debug("Node {} cannot repair a block: {}", holder, e.getMessage());
                }
                if (isSound(replica, volume, offset)) {
                    counters.repairedBlocks().increment();
                    LOG.warn(
                            "Repaired the block at offset {} of volume {} from node {}",
                            offset,
                            membership.catalog().nameOf(id),
                            holder);
                    return true;
                }
            }
        }
        return false;
    }

    /**
     * Fetches a block's content from another replica. A matching checksum does not prove that the content is right,
     * since all blocks that end in their own CRC32C share one checksum. So the other replica must first have applied
     * every entry that this one has, and then this one every entry that the other had, with the block unchanged
     * throughout.
     */
    private byte[] fetch(String holder, Replica replica, RaftMember member, long id, long offset) throws IOException {
        Duration timeout = node.options().callTimeout();
        Request.Block block = peers.call(
                holder, new Request.FetchBlock(id, offset, member.lastEntry().getIndex()), timeout);
        replica.awaitApplied(block.lastIndex(), timeout);
        return block.content();
    }

    /** Hosts read through the page cache and a scrub reads the disk, and the block may be damaged in just one of them. */
    private boolean isSound(Replica replica, Volume volume, long offset) {
        if (offset >= volume.spec().size()) {
            return true;
        }
        Status cached = buffers.use(
                buffer -> new BlockingIo(volume, buffer).attempt(Op.READ, offset, blockBytes(volume, offset)));
        return cached != Status.DAMAGED
                && !replica.store()
                        .replicaAccess()
                        .isDamagedOnDisk(volume.spec().id(), offset);
    }

    private static int blockBytes(Volume volume, long offset) {
        return (int) Math.min(BLOCK, volume.spec().size() - offset);
    }

    public Request.Block serve(Request.FetchBlock request) throws IOException {
        ReplicaState.Joined joined = local.requireJoined();
        Replica replica = joined.replica();
        replica.awaitApplied(request.afterIndex(), node.options().callTimeout());
        Volume volume = find(replica, request.id());
        if (request.offset() >= volume.spec().size()) {
            throw new IOException("the block is gone");
        }
        byte[] content = new byte[blockBytes(volume, request.offset())];
        Status status = buffers.use(buffer -> {
            Status read = new BlockingIo(volume, buffer).attempt(Op.READ, request.offset(), content.length);
            buffer.buffer().get(0, content);
            return read;
        });
        if (status != Status.OK) {
            throw new IOException("the block is damaged there too");
        }
        return new Request.Block(content, joined.member().lastEntry().getIndex());
    }

    public byte[] serve(Request.Read request) throws IOException {
        Volume snapshot = find(local.requireJoined().replica(), request.snapshot());
        byte[] bytes = new byte
                [request.ranges().stream().mapToInt(Differences.Range::length).sum()];
        Status status = buffers.use(buffer -> {
            int at = 0;
            for (Differences.Range range : request.ranges()) {
                Status read = read(snapshot, request.origin(), range.offset(), range.length(), buffer);
                if (read != Status.OK) {
                    return read;
                }
                buffer.buffer().get(0, bytes, at, range.length());
                at += range.length();
            }
            return Status.OK;
        });
        if (status == Status.NOT_LEADER) {
            throw membership.noLeader(local.group());
        }
        if (status == Status.UNAVAILABLE) {
            throw new IOException("the snapshot was deleted meanwhile");
        }
        return status == Status.OK ? bytes : new byte[0];
    }

    private static Volume find(Replica replica, long id) throws IOException {
        return replica.store()
                .find(id)
                .orElseThrow(() -> new IOException("the volume or snapshot was deleted meanwhile"));
    }
}
