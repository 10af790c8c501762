package io.blocklane.internal.server.pool.change;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.Placer;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * The part of a {@link StoreChange} that concerns one {@link VolumeSet}, and what it does to the layout.
 *
 * @param set the set before the change. For a creation it is not in the layout yet
 */
record SetChange(VolumeSet set, StoreChange change) {
    /** Splits a change other than a deletion. The result is empty if the layout shows that it has been made. */
    static List<SetChange> split(StoreChange change, PoolLayout layout, Supplier<Placer> placer) throws IOException {
        if (change instanceof StoreChange.Create create) {
            long id = create.spec().id();
            return layout.setOf(id).isPresent()
                    ? List.of()
                    : List.of(new SetChange(
                            VolumeSet.on(id, drivesFor(create, placer.get())), new StoreChange.Create(create.spec())));
        }
        if (change instanceof StoreChange.Snapshot snapshot) {
            Map<Long, Map<Long, Long>> bySet = new TreeMap<>();
            for (Map.Entry<Long, Long> source : snapshot.sources().entrySet()) {
                if (layout.setOf(source.getKey()).isEmpty()) {
                    bySet.computeIfAbsent(setOf(layout, source.getValue()).id(), unused -> new TreeMap<>())
                            .put(source.getKey(), source.getValue());
                }
            }
            return bySet.entrySet().stream()
                    .map(part -> new SetChange(
                            layout.set(part.getKey()).orElseThrow(), new StoreChange.Snapshot(part.getValue())))
                    .toList();
        }
        return List.of(new SetChange(setOf(layout, originsOf(change).get(0)), change));
    }

    /** The choice was possible when it was recorded. If a drive has gone since, another takes its place. */
    private static List<String> drivesFor(StoreChange.Create create, Placer placer) {
        DriveChoice choice = Objects.requireNonNullElse(create.drives(), DriveChoice.ANY);
        try {
            return placer.choose(choice);
        } catch (CatalogException gone) {
            return placer.chooseAnyway(choice.copies());
        }
    }

    /** The volumes and snapshots that a change starts from. */
    static List<Long> originsOf(StoreChange change) {
        if (change instanceof StoreChange.Snapshot snapshot) {
            return List.copyOf(snapshot.sources().values());
        } else if (change instanceof StoreChange.Branch branch) {
            return List.of(branch.snapshot());
        } else if (change instanceof StoreChange.Resize resize) {
            return List.of(resize.id());
        }
        return List.of();
    }

    private static VolumeSet setOf(PoolLayout layout, long id) throws IOException {
        return layout.setOf(id).orElseThrow(() -> new IOException("the volume or snapshot was deleted meanwhile"));
    }

    /** The volumes whose writes must not be in flight during the change. */
    List<Long> volumesToPause() {
        return change instanceof StoreChange.Branch branch
                ? List.of(branch.spec().id())
                : originsOf(change);
    }

    /** Returns the layout with the members that the change leaves. */
    PoolLayout accept(PoolLayout layout) {
        VolumeSet now = layout.set(set.id()).orElse(set);
        if (change instanceof StoreChange.Branch branch) {
            VolumeSet old = layout.setOf(branch.spec().id()).orElse(now);
            if (old.id() != now.id()) {
                // A restore or a rollback has tied the volume to other blocks. It keeps its place and its copies,
                // unless that would take a copy from the clones that share those blocks.
                return layout.with(List.of(
                        old.edit(editor -> editor.removeMember(branch.spec().id())), now.edit(editor -> {
                            editor.putMember(branch.spec(), false);
                            if (old.wanted().size() >= now.wanted().size()) {
                                editor.want(old.wanted());
                            }
                        })));
            }
        }
        return layout.with(List.of(now.edit(editor -> {
            if (change instanceof StoreChange.Create create) {
                editor.putMember(create.spec(), false);
            } else if (change instanceof StoreChange.Branch branch) {
                editor.putMember(branch.spec(), false);
            } else if (change instanceof StoreChange.Resize resize) {
                editor.putMember(now.member(resize.id()).spec().withSize(resize.size()), false);
            } else if (change instanceof StoreChange.Snapshot snapshot) {
                snapshot.sources().forEach((id, source) -> {
                    VolumeSpec of = now.member(source).spec();
                    editor.putMember(new VolumeSpec(id, of.size(), of.blockSize(), false), true);
                });
            }
        })));
    }

    /** Returns the layout in which the change has been applied on these drives, and the set's other copies are outdated. */
    PoolLayout applied(PoolLayout layout, List<String> drives) {
        List<String> missed = layout.set(set.id()).orElseThrow().current().stream()
                .filter(drive -> !drives.contains(drive))
                .toList();
        return layout.edit(set.id(), editor -> {
            missed.forEach(drive -> editor.demote(drive, layout.syncPoint()));
            createdIds().forEach(editor::noteCreated);
        });
    }

    private Collection<Long> createdIds() {
        if (change instanceof StoreChange.Create create) {
            return List.of(create.spec().id());
        } else if (change instanceof StoreChange.Branch branch) {
            return List.of(branch.spec().id());
        } else if (change instanceof StoreChange.Snapshot snapshot) {
            return snapshot.sources().keySet();
        }
        return List.of();
    }
}
