package io.blocklane.internal.server.store.snapshot;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.common.ThreadOwner;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The volumes and snapshots of a store, and their snapshot trees. Any thread may look up a volume; only the writer
 * thread changes the table.
 *
 * <p>A creation takes effect at once. Every other change waits in {@link TreeChanges}, which calls {@link #apply} while
 * a checkpoint is being built. Deleting a volume or a snapshot removes it from the table, releases its epoch in the
 * {@link SnapshotTree}, and starts a pass of the {@link SnapshotReclaimer}.
 */
public final class VolumeTable {
    /**
     * The first sequence number of every root epoch, so that it owns every block. The current sequence number would not
     * do: after a crash the numbers may restart below it, and the epoch would not own those writes.
     */
    static final long FIRST_SEQUENCE = 1;

    private final StoredVolume.Backend store;
    private final Metadata metadata;
    private final ThreadOwner owner;
    private final SnapshotReclaimer reclaimer;
    private final Map<Long, StoredVolume> byId = new ConcurrentHashMap<>();
    private final Map<Long, SnapshotTree> trees = new ConcurrentSkipListMap<>();
    private final WrittenPages written = new WrittenPages();
    private final Set<Long> unsaved = new HashSet<>();

    /** The volumes that change with the checkpoint that is being written. {@link #save} fills this set. */
    private final Set<Long> changedIds = new HashSet<>();

    /** The trees that have just released an epoch, which changes which blocks their other volumes own. */
    private final Set<SnapshotTree> releasedFrom = new HashSet<>();

    /** The trees that the latest checkpoint deletes. It may not have been written yet. */
    private Set<Long> lastGone = Set.of();

    public VolumeTable(StoredVolume.Backend store, Metadata metadata, SnapshotReclaimer reclaimer, ThreadOwner owner)
            throws IOException {
        this.owner = owner;
        this.store = store;
        this.metadata = metadata;
        this.reclaimer = reclaimer;
        trees.putAll(loadTrees(metadata, written));
        for (Map.Entry<Long, byte[]> stored : load(metadata, Keys.VOLUME).entrySet()) {
            byId.put(stored.getKey(), StoredVolume.decode(store, trees, stored.getKey(), stored.getValue()));
        }
        trees.values().stream().filter(SnapshotTree::needsReclaimAtStart).forEach(reclaimer::start);
    }

    private static Map<Long, SnapshotTree> loadTrees(Metadata metadata, WrittenPages written) throws IOException {
        Map<Long, SnapshotTree> trees = new HashMap<>();
        for (Map.Entry<Long, byte[]> stored : load(metadata, Keys.TREE).entrySet()) {
            trees.put(stored.getKey(), SnapshotTree.load(metadata, stored.getKey(), stored.getValue(), written));
        }
        return trees;
    }

    /** Loads the trees, and flags the head epochs of volumes as in use. For metadata that no store has open. */
    public static Collection<SnapshotTree> loadTreesInUse(Metadata metadata) throws IOException {
        Map<Long, SnapshotTree> trees = loadTrees(metadata, new WrittenPages());
        for (Map.Entry<Long, byte[]> volume : load(metadata, Keys.VOLUME).entrySet()) {
            StoredVolume.Row.decode(volume.getKey(), volume.getValue()).claimHead(trees);
        }
        return trees.values();
    }

    static Map<Long, byte[]> load(Metadata metadata, byte kind) throws IOException {
        Map<Long, byte[]> stored = new HashMap<>();
        metadata.scan(Keys.of(kind), Keys.end(kind), (key, value) -> {
            stored.put(Keys.number(key, 0), value);
            return true;
        });
        return stored;
    }

    public @Nullable StoredVolume get(long id) {
        return byId.get(id);
    }

    public StoredVolume require(long id) throws IOException {
        StoredVolume volume = byId.get(id);
        if (volume == null) {
            throw new IOException("the volume or snapshot was deleted meanwhile");
        }
        return volume;
    }

    public Set<Long> ids() {
        return Set.copyOf(byId.keySet());
    }

    public Collection<SnapshotTree> trees() {
        return trees.values();
    }

    /**
     * Gives a snapshot, with a local id, to each epoch from which these volumes and snapshots inherit blocks, and which
     * has none. Such a fork is left when the snapshot of several clones is deleted. No volume's epoch changes, so this
     * need not wait for a checkpoint. The next one saves it.
     */
    public List<Long> snapshotForks(Collection<Long> ids) {
        owner.check();
        Map<Epoch, StoredVolume> largestHeirs = new HashMap<>();
        ids.stream()
                .map(byId::get)
                .filter(Objects::nonNull)
                .forEach(heir -> heir.head()
                        .ancestry()
                        .filter(epoch -> !epoch.inUse)
                        .forEach(fork -> largestHeirs.merge(
                                fork,
                                heir,
                                (one, other) ->
                                        one.spec().size() >= other.spec().size() ? one : other)));
        List<Long> made = new ArrayList<>();
        largestHeirs.forEach((fork, heir) -> {
            VolumeSpec spec = new VolumeSpec(
                    VolumeSpec.newLocalId(), heir.spec().size(), heir.spec().blockSize(), false);
            synchronized (heir.tree()) {
                fork.inUse = true;
            }
            put(new StoredVolume(store, spec, heir.tree(), fork, true));
            made.add(spec.id());
        });
        return made;
    }

    /**
     * Gives volumes and snapshots other specs, and with them other ids. No request may be under way, and the last
     * checkpoint must have all writes. The next checkpoint saves the change.
     */
    public void renumber(Map<Long, VolumeSpec> specs) {
        owner.check();
        specs.forEach((id, spec) -> {
            StoredVolume old = requireNonNull(byId.remove(id));
            old.markDeleted();
            unsaved.add(id);
            put(new StoredVolume(store, spec, old.tree(), old.head(), old.isSnapshot()));
        });
    }

    /** Lists the snapshots, each after its ancestors, and with the nearest ancestor that is among them. */
    public Map<Long, OptionalLong> parentsAmong(Collection<Long> snapshots) throws IOException {
        Map<Epoch, StoredVolume> byHead = new HashMap<>();
        for (long id : snapshots) {
            StoredVolume snapshot = require(id);
            byHead.put(snapshot.head(), snapshot);
        }
        Map<Long, OptionalLong> parents = new LinkedHashMap<>();
        // A parent's number is lower than its children's.
        for (StoredVolume snapshot : byHead.values().stream()
                .sorted(Comparator.comparingLong((StoredVolume one) -> one.tree().id)
                        .thenComparingLong(one -> one.head().id))
                .toList()) {
            synchronized (snapshot.tree()) {
                parents.put(
                        snapshot.spec().id(),
                        snapshot.head()
                                .ancestry()
                                .skip(1)
                                .map(byHead::get)
                                .filter(Objects::nonNull)
                                .mapToLong(parent -> parent.spec().id())
                                .findFirst());
            }
        }
        return parents;
    }

    public List<StoredVolume> membersOf(SnapshotTree tree) {
        return byId.values().stream().filter(volume -> volume.tree() == tree).toList();
    }

    /**
     * Writes a new volume to the metadata. The volume shares nothing with others, so it needs no checkpoint. The caller
     * must sync the metadata, and then {@link #open} the volume.
     */
    public StoredVolume create(VolumeSpec spec) throws IOException {
        owner.check();
        // A volume that returns from another group may find the tree of its earlier stay.
        boolean taken = trees.containsKey(spec.id()) || lastGone.contains(spec.id());
        SnapshotTree tree = new SnapshotTree(taken ? VolumeSpec.newLocalId() : spec.id(), written);
        StoredVolume volume = new StoredVolume(store, spec, tree, tree.branch(null, FIRST_SEQUENCE), false);
        MetadataBatch changes = new MetadataBatch().put(Keys.of(Keys.VOLUME, spec.id()), volume.encode());
        tree.save(changes);
        metadata.write(changes);
        return volume;
    }

    public void open(StoredVolume created) {
        owner.check();
        trees.put(created.tree().id, created.tree());
        byId.put(created.spec().id(), created);
    }

    /**
     * Applies a change to the trees. Called while a checkpoint is being built, after the dirty map pages have been
     * added to it. If this throws, nothing has changed.
     */
    void apply(StoreChange change, long nextSequence) throws IOException {
        if (change instanceof StoreChange.Snapshot snapshot) {
            snapshot(snapshot.sources(), nextSequence);
        } else if (change instanceof StoreChange.Branch branch) {
            StoredVolume origin = require(branch.snapshot());
            StoredVolume replaced = byId.get(branch.spec().id());
            put(new StoredVolume(
                    store, branch.spec(), origin.tree(), origin.tree().branch(origin.head(), nextSequence), false));
            release(replaced, branch.spec().id());
        } else if (change instanceof StoreChange.Resize resize) {
            require(resize.id()).resize(resize.size());
            unsaved.add(resize.id());
        } else if (change instanceof StoreChange.Delete delete) {
            delete.ids().forEach(id -> release(byId.remove(id), delete.owningVolume()));
            unsaved.addAll(delete.ids());
        }
    }

    private void snapshot(Map<Long, Long> sources, long nextSequence) throws IOException {
        Map<Long, StoredVolume> volumes = new TreeMap<>();
        for (Map.Entry<Long, Long> source : sources.entrySet()) {
            if (!byId.containsKey(source.getKey())) {
                volumes.put(source.getKey(), require(source.getValue()));
            }
        }
        volumes.forEach((id, volume) -> {
            VolumeSpec spec = volume.spec();
            put(new StoredVolume(
                    store,
                    new VolumeSpec(id, spec.size(), spec.blockSize(), false),
                    volume.tree(),
                    volume.head(),
                    true));
            volume.startEpoch(nextSequence);
            unsaved.add(spec.id());
        });
    }

    private void put(StoredVolume volume) {
        byId.put(volume.spec().id(), volume);
        unsaved.add(volume.spec().id());
    }

    private void release(@Nullable StoredVolume volume, long owningVolume) {
        if (volume != null) {
            volume.markDeleted();
            volume.tree().release(volume.head(), owningVolume);
            releasedFrom.add(volume.tree());
            reclaimer.start(volume.tree());
        }
    }

    /** Whether a change since {@link #forgetChanges} alters what a write to this volume does. */
    boolean isChanged(StoredVolume volume) {
        return changedIds.contains(volume.spec().id()) || releasedFrom.contains(volume.tree());
    }

    void forgetChanges() {
        changedIds.clear();
        releasedFrom.clear();
    }

    public void save(MetadataBatch changes) {
        for (long id : unsaved) {
            StoredVolume volume = byId.get(id);
            if (volume == null) {
                changes.delete(Keys.of(Keys.VOLUME, id));
            } else {
                changes.put(Keys.of(Keys.VOLUME, id), volume.encode());
            }
        }
        changedIds.addAll(unsaved);
        unsaved.clear();
        trees.values().forEach(tree -> tree.save(changes));
        lastGone = trees.values().stream()
                .filter(SnapshotTree::isGone)
                .map(SnapshotTree::id)
                .collect(Collectors.toSet());
        trees.keySet().removeAll(lastGone);
    }
}
