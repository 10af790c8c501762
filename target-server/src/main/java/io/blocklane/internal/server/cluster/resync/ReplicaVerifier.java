package io.blocklane.internal.server.cluster.resync;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.ReplicationLag;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.replica.Digests;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ResyncSnapshot;
import io.blocklane.internal.server.cluster.replica.VolumeAncestry;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.NodeReport.Standing;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.PeriodicTask;
import io.blocklane.internal.server.volume.Records;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares the content of this node's replica with the others'. The leader begins a round with a digest entry. Each
 * replica that applies the entry snapshots its volumes, hashes them in the background and puts the digest into its
 * reports. Each replica then judges itself: it is verified if it agrees with the majority, and has diverged if the
 * majority has another digest.
 *
 * <p>The thread that applies the log calls {@link #begin}. The thread of the replica's lifecycle calls the other
 * methods that change state.
 */
public final class ReplicaVerifier {
    /** The prefix of the holder name under which a round pins its snapshots. No node's name starts with it. */
    static final String HOLDER = "(digest) ";

    private static final Logger LOG = LoggerFactory.getLogger(ReplicaVerifier.class);

    /**
     * The shortest pause between rounds. Every replica has to see the others' reports of one round before the next
     * begins.
     */
    private static final Duration MIN_PAUSE = Duration.ofSeconds(2);

    private static final Duration MAX_PAUSE = Duration.ofSeconds(30);
    private static final long NO_ROUND = -1;

    /** @param digests null while they are being computed, or if that has failed */
    private record Round(
            long index,
            Set<String> voters,
            boolean busy,
            @Nullable Digests digests,
            @Nullable String summary) {
        static final Round NONE = new Round(NO_ROUND, Set.of(), false, null, null);
    }

    /** @param sound the ids of the volumes and snapshots that matched the majority after entry {@code index} */
    public record Divergence(long index, Set<Long> sound) {
        /**
         * Whether the volume or snapshot has to be resynced. That includes a volume rolled back since the round, which
         * may have the content of a wrong snapshot.
         */
        public boolean affects(long id, VolumeAncestry ancestry) {
            return !sound.contains(id) || ancestry.last().born() > index;
        }
    }

    private final NodeContext node;
    private final int group;
    private final CatalogCopy catalog;
    private final Gossip gossip;
    private final Peers peers;
    private final ReplicationLag lag;
    private final AtomicReference<Round> round = new AtomicReference<>(Round.NONE);
    private volatile CompletableFuture<?> hashing = CompletableFuture.completedFuture(true);
    private volatile Standing standing = Standing.UNVERIFIED;
    private volatile long differedAt = NO_ROUND;
    /** Whether this replica was resynced from another, and so is not an independent witness. */
    private volatile boolean copied;

    private long disputedAt = NO_ROUND;
    private Duration pause = MIN_PAUSE;
    private long nextRoundAt;

    public ReplicaVerifier(
            NodeContext node, int group, CatalogCopy catalog, Gossip gossip, Peers peers, ReplicationLag lag) {
        this.node = node;
        this.group = group;
        this.catalog = catalog;
        this.gossip = gossip;
        this.peers = peers;
        this.lag = lag;
        nextRoundAt = node.clock().nanoTime();
    }

    private Round latest() {
        return requireNonNull(round.get());
    }

    public NodeReport.Verification report() {
        Round now = latest();
        return new NodeReport.Verification(standing, now.index(), now.busy(), now.summary(), differedAt, copied);
    }

    public Digests digestsAt(long index) throws IOException {
        Digests digests = latest().digests();
        if (digests == null || digests.index() != index) {
            throw new IOException("node " + node.name() + " no longer has the digests of entry " + index);
        }
        return digests;
    }

    public boolean isVerified() {
        return standing == Standing.VERIFIED;
    }

    /** Marks the replica as verified, for example because it is new and empty, or was verified at a clean shutdown. */
    public void trust() {
        standing = Standing.VERIFIED;
    }

    /**
     * Discards the results of earlier rounds, when the replica has faulted or is about to resync. Blocks until the
     * hashing has ended.
     */
    public void reset() {
        round.set(Round.NONE);
        node.clock().join(hashing);
        if (standing == Standing.VERIFIED) {
            standing = Standing.UNVERIFIED;
        }
    }

    /**
     * Begins a round, just after the replica has applied a digest entry. A round that is still under way is cancelled.
     */
    public void begin(Replica own) {
        copied = !own.record(Replica.COPIED).isEmpty();
        Position position = own.applied();
        String holder = HOLDER + position.index();
        Round begun = new Round(position.index(), position.voters().keySet(), true, null, null);
        round.set(begun);
        try {
            ResyncSnapshot snapshot = own.resyncSnapshots().take(holder);
            hashing = hashing.thenRunAsync(
                    () -> PeriodicTask.guard(() -> hash(own, snapshot, begun, holder)), node.background());
        } catch (IOException e) {
            own.pins().release(holder);
            giveUp(begun, e);
        }
    }

    private void hash(Replica own, ResyncSnapshot snapshot, Round begun, String holder) {
        try (Closeable frozen = () -> own.resyncSnapshots().release(holder)) {
            Digests digests =
                    Digests.of(snapshot, own.store().replicaAccess(), () -> latest().index() != begun.index());
            round.compareAndSet(begun, new Round(begun.index(), begun.voters(), false, digests, digests.summary()));
        } catch (IOException | RuntimeException e) {
            giveUp(begun, e);
        }
    }

    private void giveUp(Round begun, Exception cause) {
        if (round.compareAndSet(begun, new Round(begun.index(), begun.voters(), false, null, null))) {
            LOG.warn("Cannot take the digest of this node's replica of group {}: {}", group, cause.getMessage());
        }
    }

    /** Returns how the replica differs from the majority, if it does. */
    public Optional<Divergence> judge(Replica own) throws IOException {
        copied = !own.record(Replica.COPIED).isEmpty();
        if (own.applied().voters().keySet().equals(Set.of(node.name()))) {
            trust();
        }
        Round last = latest();
        if (last.digests() == null || last.summary() == null) {
            return Optional.empty();
        }
        Map<String, List<String>> camps = camps(last);
        Map.Entry<String, List<String>> majority = camps.entrySet().stream()
                .filter(camp ->
                        (camp.getKey().equals(last.summary()) ? camp.getValue().size() : witnessesIn(camp.getValue()))
                                > last.voters().size() / 2)
                .findAny()
                .orElse(null);
        if (majority == null) {
            if (camps.size() > 1 && disputedAt != last.index()) {
                disputedAt = last.index();
                standing = Standing.UNVERIFIED;
                LOG.error("The replicas of group {} differ, and no majority agrees: {}", group, camps.values());
            }
            return Optional.empty();
        }
        if (majority.getKey().equals(last.summary())) {
            if (majority.getValue().size() == last.voters().size()
                    && !own.record(Replica.COPIED).isEmpty()) {
                own.commitLocal(new Records.Remove(Replica.COPIED));
                copied = false;
            }
            trust();
            return Optional.empty();
        }
        standing = Standing.DIVERGED;
        differedAt = last.index();
        return Optional.of(new Divergence(
                last.index(), compareVolumes(last.digests(), majority.getValue().get(0))));
    }

    /**
     * Counts the independent replicas among those that share a digest. A resynced replica agrees with its source even
     * if both are wrong, so it does not count against another replica.
     */
    private long witnessesIn(List<String> camp) {
        return camp.stream()
                .map(this::contentOf)
                .filter(content -> content != null && !content.copied())
                .count();
    }

    /** Groups the voters that have reported on the round by their digest. */
    private Map<String, List<String>> camps(Round last) {
        Map<String, List<String>> camps = new HashMap<>();
        for (String name : last.voters()) {
            Optional.ofNullable(contentOf(name))
                    .filter(content -> content.round() == last.index())
                    .map(NodeReport.Verification::digest)
                    .ifPresent(digest -> camps.computeIfAbsent(digest, unused -> new ArrayList<>())
                            .add(name));
        }
        return camps;
    }

    private NodeReport.@Nullable Verification contentOf(String name) {
        return name.equals(node.name())
                ? report()
                : gossip.replica(name, group)
                        .map(NodeReport.ReplicaReport::content)
                        .orElse(null);
    }

    /** Logs which volumes and snapshots differ, and returns the others. */
    private Set<Long> compareVolumes(Digests digests, String witness) {
        Set<Long> sound = Set.of();
        try {
            sound = digests.sameIn(peers.call(
                    witness,
                    new Request.DigestsAt(group, digests.index()),
                    node.options().callTimeout()));
        } catch (IOException e) {
            LOG.debug("Node {} does not say which volumes differ, so all are copied: {}", witness, e.getMessage());
        }
        Set<Long> differing = new HashSet<>(digests.volumes().keySet());
        differing.removeAll(sound);
        LOG.error(
                "This node's replica of group {} differs from the majority at entry {}, and is repaired from it: {}",
                group,
                digests.index(),
                differing.isEmpty()
                        ? "its records differ"
                        : differing.stream().map(catalog::nameOf).sorted().collect(Collectors.joining(", ")));
        return sound;
    }

    /** Whether the serving leader should begin a round now, because a round could verify a replica. */
    public boolean isRoundDue(Replica own) {
        List<NodeReport.Verification> present = own.applied().voters().keySet().stream()
                .filter(lag::isCurrent)
                .flatMap(name -> Stream.ofNullable(contentOf(name)))
                .toList();
        // A resynced replica counts as a witness again only after a round in which all replicas agree.
        boolean couldRestoreWitness = present.size() == own.applied().voters().size()
                && present.stream().anyMatch(NodeReport.Verification::copied);
        if (!couldRestoreWitness && present.stream().allMatch(content -> content.standing() == Standing.VERIFIED)) {
            pause = MIN_PAUSE;
            return false;
        }
        long newest =
                present.stream().mapToLong(NodeReport.Verification::round).max().orElse(NO_ROUND);

        if (present.stream().anyMatch(NodeReport.Verification::busy)) {
            nextRoundAt = node.clock().after(pause);
        } else if (node.clock().hasReached(nextRoundAt)
                && present.stream().anyMatch(content -> content.round() < newest || content.digest() == null)) {
            nextRoundAt = node.clock().after(pause);
            pause = Collections.min(List.of(pause.multipliedBy(2), MAX_PAUSE));
            return true;
        }
        return false;
    }
}
