package io.blocklane.internal.server.catalog;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The changes to scratch volumes: the unnamed volumes that a backup or a restore moves data through, so that a named
 * volume changes atomically.
 */
public final class ScratchChanges {
    private ScratchChanges() {}

    /**
     * Creates a scratch volume for a restore to fill and for {@code volume} to adopt. It starts empty, or as a clone of
     * {@code base}.
     */
    public record Stage(
            String token,
            String volume,
            long size,
            int blockSize,
            @Nullable String base,
            Placement placement) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry.checkGeometry(size, blockSize);
            if (placement.drives() != null && state.volumes().containsKey(Names.fold(volume))) {
                throw CatalogException.invalid("volume '" + Names.fold(volume)
                        + "' exists, and keeps its drives: see `blocklane volume move`");
            }
            Placement.Choice place = placement.choose(state, state.volumes().get(Names.fold(volume)));
            VolumeSpec spec = new VolumeSpec(state.header().nextIdIn(place.group()), size, blockSize, true);
            CatalogState next =
                    state.with(place.state().header().afterTakingId().withScratch(token, spec));
            if (base == null) {
                return next.withIntent(
                        placement.create(state, spec, state.volumes().get(Names.fold(volume))));
            }
            VolumeEntry origin = state.snapshot(base);
            return next.withIntent(
                            new StoreChange.Branch(spec.withSize(origin.spec().size()), origin.id()))
                    .withIntent(new StoreChange.Resize(spec.id(), size));
        }
    }

    /** Takes a scratch snapshot of a volume, for a backup to read. */
    public record TakeSnapshot(String token, String volume) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeSpec source = state.withContent(volume).spec();
            VolumeSpec spec = new VolumeSpec(
                    state.header().nextIdIn(VolumeSpec.groupOf(source.id())), source.size(), source.blockSize(), false);
            return state.with(state.header().afterTakingId().withScratch(token, spec))
                    .withIntent(new StoreChange.Snapshot(Map.of(spec.id(), source.id())));
        }
    }

    /** Resizes a staged volume whose size was not known until it was filled. */
    public record Resize(String token, long size) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeSpec spec = requireNonNull(state.header().scratch().get(token));
            VolumeEntry.checkGeometry(size, spec.blockSize());
            return size == spec.size()
                    ? state
                    : state.with(state.header().withScratch(token, spec.withSize(size)))
                            .withIntent(new StoreChange.Resize(spec.id(), size));
        }
    }

    /**
     * Replaces a staged volume with a clone of itself, before a restore writes ranges again that it has written already. In
     * a cluster, a write that was sent twice may arrive late. It then finds its volume gone, and cannot undo a later write.
     */
    public record Restage(String token) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeSpec old = requireNonNull(state.header().scratch().get(token));
            VolumeSpec spec = old.withId(state.header().nextIdIn(VolumeSpec.groupOf(old.id())));
            return VolumeChanges.cloneVolume(
                            state.with(state.header().afterTakingId().withScratch(token, spec)), old.id(), spec)
                    .withIntent(new StoreChange.Delete(List.of(old.id()), spec.id()));
        }
    }

    public record Drop(String token) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeSpec spec = state.header().scratch().get(token);
            return spec == null
                    ? state
                    : state.with(state.header().withScratch(token, null))
                            .withIntent(new StoreChange.Delete(List.of(spec.id()), spec.id()));
        }
    }

    /** A snapshot that a restore brings with it. */
    public record Kept(String name, String wwid, VolumeEntry.Moment moment) {}

    /**
     * Gives a volume the staged content. {@code wwid} and {@code writeBack} are used only if the volume does not exist
     * yet.
     */
    public record Adopt(
            String token,
            String name,
            String wwid,
            boolean writeBack,
            @Nullable Kept snapshot) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeSpec staged = requireNonNull(state.header().scratch().get(token));
            String key = Names.check("volume", name);
            VolumeEntry volume = state.volumes().get(key);
            int group = VolumeSpec.groupOf(staged.id());
            if (volume != null && volume.group() != group) {
                throw CatalogException.conflict(
                        "volume '" + key + "' was made in another group meanwhile, or has moved to one: try again");
            }
            CatalogState next;
            if (volume == null) {
                volume = VolumeEntry.of(
                        key,
                        wwid,
                        VolumeChanges.newSpec(
                                state.header().nextIdIn(group), staged.size(), staged.blockSize(), writeBack),
                        null,
                        null);
                next = VolumeChanges.add(state, volume);
            } else {
                volume = volume.with(volume.spec().withSize(staged.size())).withDeleted(false);
                next = state.withVolume(key, volume);
            }
            long frozen = next.header().nextIdIn(group);
            next = snapshot == null
                    ? next.with(next.header().afterTakingId())
                    : VolumeChanges.addSnapshot(
                            next, key + "@" + snapshot.name(), snapshot.wwid(), staged, snapshot.moment(), null);
            return next.with(next.header().withScratch(token, null))
                    .withIntent(new StoreChange.Snapshot(Map.of(frozen, staged.id())))
                    .withIntent(new StoreChange.Branch(volume.spec(), frozen))
                    .withIntent(new StoreChange.Delete(
                            snapshot == null ? List.of(staged.id(), frozen) : List.of(staged.id()), volume.id()));
        }
    }
}
