package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.StoredVolumes;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The current {@link CatalogState}, and the one way to change it. A change is durable when its call returns. */
public final class Catalog {
    private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);
    private static final SecureRandom RANDOM = new SecureRandom();
    /** NAA type 6 with a locally administered company id, which IEEE never assigns. */
    private static final String WWID_PREFIX = "602b10c";

    private static final int WWID_DIGITS = 32;
    private static final int ID_DIGITS = 8;

    private final CatalogHome home;
    private final Volumes store;
    /** A random id of this run of the server, which tells its transfers from those that a crash interrupted. */
    private final String run = randomHex(ID_DIGITS);

    /**
     * The intents that have failed on this node, and those that wait behind them. Some may have been finished since.
     */
    private final Set<Header.Intent> failedIntents = ConcurrentHashMap.newKeySet();

    /**
     * This node's entry in the cluster's map, as last seen. A removed node keeps its number for the sessions that it still has.
     * A host that took it for a single server would send it writes, and could fence those only through this node.
     */
    private volatile ClusterMap.@Nullable Node ownEntry;

    /** The check of the rights of the request that this thread serves. */
    private final ThreadLocal<Runnable> callersRights = ThreadLocal.withInitial(() -> () -> {});

    public Catalog(CatalogHome home, Volumes store) {
        this.home = home;
        this.store = store;
    }

    /** Opens the catalog of a single server, and finishes the changes that a restart interrupted. */
    public Catalog(Records records, StoredVolumes store) throws IOException {
        this(new SingleServerHome(records, store), store);
        if (state().header().id().isEmpty()) {
            commit(new CatalogChange.Initialize(randomHex(ID_DIGITS)));
        }
        IOException stuck = finishPendingIntents();
        if (stuck != null) {
            // The change is retried later. Only a volume that awaits its content from it is not served meanwhile.
            LOG.error("A change from before the restart is still unfinished: {}", stuck.getMessage());
        }
    }

    /** Whether no catalog has been opened on these records yet. */
    public static boolean isAbsentFrom(Records records) throws IOException {
        return CatalogRecords.load(records).header().id().isEmpty();
    }

    /** Returns a random id for a schedule. */
    public static String newId() {
        return randomHex(2 * ID_DIGITS);
    }

    public static String newWwid() {
        return WWID_PREFIX + randomHex(WWID_DIGITS - WWID_PREFIX.length());
    }

    /** Returns a new token that identifies a scratch volume. The token starts with this node's name. */
    public String newScratchToken() {
        return home.node() + "/" + run + "/" + newWwid();
    }

    private static String randomHex(int digits) {
        byte[] bytes = new byte[digits];
        RANDOM.nextBytes(bytes);
        return HexFormat.of().formatHex(bytes).substring(0, digits);
    }

    public CatalogState state() {
        return home.state();
    }

    /**
     * Brings {@link #state} up to date with the changes that other nodes have acknowledged. Without a quorum, the state
     * stays as it is.
     */
    public void refresh() {
        try {
            if (home.hasQuorum()) {
                home.catchUp();
            }
        } catch (IOException e) {
            LOG.debug("Answering from this node's copy of the catalog: {}", e.getMessage());
        }
    }

    /** False while {@link #state} may lack changes that other nodes have. It never blocks. */
    public boolean isCurrent() {
        return home.isCurrent();
    }

    /**
     * Whether this node is in a cluster whose map does not list it: it has been removed, or it is new and has not caught up.
     */
    public boolean isUnlisted() {
        ClusterMap cluster = state().cluster();
        // This also remembers the entry, for a login that the node's removal overtakes.
        ownEntryIn(cluster);
        return !cluster.nodes().isEmpty() && cluster.find(home.node()).isEmpty();
    }

    private Optional<ClusterMap.Node> ownEntryIn(ClusterMap cluster) {
        cluster.find(home.node()).ifPresent(listed -> ownEntry = listed);
        return Optional.ofNullable(ownEntry);
    }

    /** This node's number; 0 on a single server. */
    public int nodeNumber() {
        return ownEntryIn(state().cluster()).map(ClusterMap.Node::number).orElse(0);
    }

    /** The number that this node's iSCSI portal group is named after. Linux refuses a session whose group has changed. */
    public int portalGroupNumber() {
        return ownEntryIn(state().cluster())
                .filter(node -> !node.adopted())
                .map(ClusterMap.Node::number)
                .orElse(0);
    }

    public Placement placement(@Nullable Integer replicas, @Nullable String groupWith, @Nullable DriveChoice drives)
            throws IOException {
        return new Placement(replicas, groupWith, home.freeSpace(), drives);
    }

    public Volume volume(VolumeEntry entry) {
        return store.find(entry.spec().id())
                .orElseThrow(
                        () -> CatalogException.notFound("the store has no data for volume '" + entry.name() + "'"));
    }

    /** Whether the volume's content is about to be replaced, so that hosts must neither read nor write it. */
    public boolean isQuiesced(long volume) {
        return home.isQuiesced(volume);
    }

    /** {@code listener} runs after each change, before its caller hears of it. */
    public void onChange(Runnable listener) {
        home.onChange(listener);
    }

    /** Makes {@code check} a precondition of every change that {@code work} applies on this thread. */
    public <T> T restrictedBy(Runnable check, Callable<T> work) throws Exception {
        callersRights.set(check);
        try {
            return work.call();
        } finally {
            callersRights.remove();
        }
    }

    /** Applies and commits a change. Returns false if the catalog was already in the requested state. */
    public boolean apply(CatalogChange change) throws IOException {
        return apply(change, () -> {});
    }

    /**
     * Applies and commits a change if a precondition holds. No other change comes between the check and the commit. Nor
     * does a host's read or write of a volume whose content the change replaces, because the precondition runs again
     * once that volume is quiesced.
     *
     * @param precondition throws to refuse the change
     */
    public synchronized boolean apply(CatalogChange change, Runnable precondition) throws IOException {
        while (true) {
            home.catchUp();
            CatalogState before = state();
            callersRights.get().run();
            precondition.run();
            CatalogState after = change.applyTo(before);
            List<StoreChange> newIntents = after.header().intentsSince(before.header());
            for (StoreChange intent : newIntents) {
                store.requireAvailable(intent);
            }
            Set<Integer> groups = newIntents.stream().map(StoreChange::group).collect(Collectors.toSet());
            // A change whose intents only delete data is recorded even while its group is stuck. So is a change without
            // intents, for which allMatch is true too.
            boolean mayDeferIntents = newIntents.stream().allMatch(StoreChange.Delete.class::isInstance);
            IOException stuck = finishEarlierIntents(groups);
            if (stuck != null && !mayDeferIntents) {
                throw new IOException("an earlier change is still unfinished: " + stuck.getMessage(), stuck);
            }
            if (after.equals(before)) {
                return false;
            }
            Set<Long> toQuiesce = exportedVolumesBeingRolledBack(before, newIntents);
            // If the state has moved on, for example because an earlier intent was finished, the loop starts over.
            if (state().equals(before)
                    && (toQuiesce.isEmpty()
                            ? home.replace(before, after)
                            : home.replaceQuiesced(before, after, toQuiesce, precondition))) {
                Optional<SnapshotCut> cut = after.header().cuts().stream()
                        .filter(one -> !before.header().cuts().contains(one))
                        .findAny();
                if (cut.isPresent()) {
                    takeCut(cut.get(), groups);
                }
                applyNewIntents(before, groups, mayDeferIntents);
                return true;
            }
        }
    }

    /**
     * Commits a change in a cluster, and leaves its intents to {@link #finishIntentsOf}. Unlike {@link #apply}, this does
     * not queue behind a change that is stuck on some group, so it suits a step that paused hosts are waiting for.
     */
    public void record(CatalogChange change) throws IOException {
        home.catchUp();
        commit(change);
    }

    /** Catches up with the cluster's catalog, and carries out a group's intents. */
    public void finishIntentsOf(int group) throws IOException {
        home.catchUp();
        applyIntentsOf(group);
    }

    /**
     * Returns once no host can write to the volume with a right that it has lost. The change that takes a right away waits
     * for that too, but its caller may have missed the answer.
     */
    public void fence(String volume) throws IOException {
        int group;
        // This waits for a change that is still being applied.
        synchronized (this) {
            home.catchUp();
            group = state().volume(volume).group();
        }
        home.enforceOn(group);
    }

    /** The free space of each node that is up. */
    public Map<String, Long> freeSpace() throws IOException {
        return home.freeSpace();
    }

    private static Set<Long> exportedVolumesBeingRolledBack(CatalogState state, List<StoreChange> changes) {
        return changes.stream()
                .flatMap(change -> change instanceof StoreChange.Branch branch
                        ? state.exports().keySet().stream()
                                .map(name -> state.volume(name).id())
                                .filter(id -> id == branch.spec().id())
                        : Stream.empty())
                .collect(Collectors.toSet());
    }

    /** Unlike other changes, a cut does not wait for a group to come back, because it holds up the other groups' hosts. */
    private void takeCut(SnapshotCut cut, Set<Integer> groups) throws IOException {
        String cause = "a group did not answer in time";
        try {
            for (int group : groups) {
                applyIntentsOf(group);
            }
        } catch (IOException e) {
            cause = e.getMessage();
            commit(new SnapshotCut.Abandon(cut));
        }
        Set<Long> serials =
                state().namesById().keySet().stream().map(VolumeSpec::serialOf).collect(Collectors.toSet());
        if (cut.sources().keySet().stream().map(VolumeSpec::serialOf).noneMatch(serials::contains)) {
            throw new IOException("no snapshot was taken: " + cause);
        }
    }

    private void applyNewIntents(CatalogState before, Set<Integer> groups, boolean mayDeferIntents) throws IOException {
        boolean allApplied = true;
        try {
            for (int group : groups) {
                try {
                    allApplied &= applyIntentsOf(group);
                } catch (NoLeaderException e) {
                    if (!mayDeferIntents) {
                        throw e;
                    }
                    LOG.info("The space of what was deleted comes back once group {} has a leader", group);
                }
            }
            home.enforceSince(before);
        } catch (IOException e) {
            throw new IOException(e.getMessage() + "; the change is recorded, and takes effect once that is fixed", e);
        }
        if (!allApplied) {
            throw CatalogException.conflict("the volume or snapshot that this starts from was lost with a removed node,"
                    + " so no data has changed: see `blocklane snapshot list` for what is left");
        }
    }

    /**
     * Whether a recorded change has failed to take effect, and still awaits its retry. A deletion does not count,
     * because no host can see that it is unfinished. This never blocks.
     */
    public boolean hasStuckChange() {
        return state().header().unfinished().stream()
                .anyMatch(intent -> failedIntents.contains(intent) && !(intent.change() instanceof StoreChange.Delete));
    }

    public boolean hasPendingIntents() {
        return !state().header().unfinished().isEmpty() || !abandonedScratch().isEmpty();
    }

    /**
     * Drops abandoned scratch volumes, and finishes the intents that a crash or a fault has left undone. Returns the
     * failure that prevents this, or null.
     */
    public synchronized @Nullable IOException finishPendingIntents() {
        try {
            for (String token : abandonedScratch()) {
                commit(new ScratchChanges.Drop(token));
            }
        } catch (IOException e) {
            return e;
        }
        return finishEarlierIntents(state().header().unfinished().stream()
                .map(intent -> intent.change().group())
                .collect(Collectors.toSet()));
    }

    private List<String> abandonedScratch() {
        CatalogState state = state();
        return state.header().scratch().keySet().stream()
                .filter(token -> token.startsWith(home.node() + "/")
                        ? !token.startsWith(home.node() + "/" + run)
                        : state.cluster().find(token.split("/", 2)[0]).isEmpty())
                .toList();
    }

    /**
     * Finishes the intents of these groups, and returns the last failure, or null. A stuck group does not hold up the
     * others.
     */
    private @Nullable IOException finishEarlierIntents(Set<Integer> groups) {
        IOException stuck = null;
        for (int group : groups) {
            try {
                applyIntentsOf(group);
            } catch (IOException e) {
                stuck = e;
            }
        }
        return stuck;
    }

    /** Carries out the group's intents in order. Returns false if any of them could not apply. */
    private boolean applyIntentsOf(int group) throws IOException {
        boolean allApplied = true;
        Optional<Header.Intent> intent = state().header().firstIntent(group);
        while (intent.isPresent()) {
            try {
                allApplied &= home.applyIntent(intent.get());
                commit(new CatalogChange.Finish(intent.get().serial()));
            } catch (IOException e) {
                failedIntents.retainAll(state().header().unfinished());
                // The group's later intents wait for this one.
                state().header().unfinished().stream()
                        .filter(waiting -> waiting.change().group() == group)
                        .forEach(failedIntents::add);
                throw e;
            }
            intent = state().header().firstIntent(group);
        }
        return allApplied;
    }

    private void commit(CatalogChange change) throws IOException {
        for (CatalogState before = state(); !home.replace(before, change.applyTo(before)); before = state()) {
            home.catchUp();
        }
    }
}
