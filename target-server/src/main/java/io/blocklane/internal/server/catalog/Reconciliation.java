package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes the catalog list what a group holds. After a forced removal, either the catalog or the group may have lost
 * recent changes. Whatever the group lacks is dropped from the catalog, and sizes are taken from the group. A volume
 * that only the group has may be the sole copy of a new volume, or a volume whose deletion the group missed. Such a
 * volume is never deleted, but listed under a name that starts with {@value #PREFIX}.
 *
 * @param basis the catalog's next serial before the group was examined. The group had no pending intent then
 * @param lastSerial the serial of the latest intent that the group has applied
 * @param now in milliseconds since 1970, for the snapshots whose time is lost
 */
public record Reconciliation(int group, long basis, long lastSerial, List<Held> held, long now)
        implements CatalogChange {
    private static final String PREFIX = "recovered-";

    /**
     * One of the group's volumes or snapshots.
     *
     * @param source for a snapshot, the id of the volume that it was taken of, if that is known
     * @param wwid a new WWID, which is used if the catalog does not list this volume or snapshot
     */
    public record Held(
            VolumeSpec spec, boolean snapshot, @Nullable Long source, String wwid) {}

    @Override
    public CatalogState applyTo(CatalogState state) {
        if (state.header().nextSerial() != basis) {
            throw CatalogException.conflict("the volumes have changed meanwhile");
        }
        Map<Long, Held> byId =
                held.stream().collect(Collectors.toMap(one -> one.spec().id(), one -> one));
        CatalogState next = dropLost(state, byId.keySet());
        long lastId =
                byId.keySet().stream().mapToLong(VolumeSpec::serialOf).max().orElse(0);
        next = next.with(next.header().countingFrom(lastId + 1, lastSerial + 1));

        SortedMap<String, VolumeEntry> volumes = new TreeMap<>(next.volumes());
        volumes.replaceAll((name, entry) -> {
            Held actual = byId.get(entry.id());
            return actual == null
                    ? entry
                    : entry.with(entry.spec().withSize(actual.spec().size()));
        });
        return adoptUnlisted(next, volumes);
    }

    /**
     * Drops the entries that the group lacks. A snapshot that has outlived its volume is dropped too, and is then
     * adopted under a new name.
     */
    private CatalogState dropLost(CatalogState state, Set<Long> ids) {
        Header header = state.header();
        for (Map.Entry<String, VolumeSpec> scratch : state.header().scratch().entrySet()) {
            long id = scratch.getValue().id();
            if (VolumeSpec.groupOf(id) == group && !ids.contains(id)) {
                header = header.withScratch(scratch.getKey(), null);
            }
        }
        for (GroupMove move : state.header().moves()) {
            // The move ends without deleting anything, since its other group may have what this one has lost.
            if (!Stream.concat(move.entriesIn(state).stream().map(VolumeEntry::id), move.heads().values().stream())
                    .allMatch(id -> VolumeSpec.groupOf(id) != group || ids.contains(id))) {
                header = header.without(move);
            }
        }
        return state.with(header)
                .withoutVolumes(entry -> entry.group() == group
                        && !(ids.contains(entry.id())
                                && ids.contains(state.volume(entry.volumeName()).id())));
    }

    private CatalogState adoptUnlisted(CatalogState state, SortedMap<String, VolumeEntry> volumes) {
        Map<Long, String> names = new HashMap<>(state.namesById());
        Set<Long> listed = new HashSet<>(names.keySet());
        state.header().scratch().values().forEach(spec -> listed.add(spec.id()));
        MoveChanges.unlistedIds(state).forEach(listed::add);
        List<Held> unlisted =
                held.stream().filter(one -> !listed.contains(one.spec().id())).toList();
        for (Held volume : unlisted) {
            if (!volume.snapshot()) {
                names.put(volume.spec().id(), adopt(volumes, "", volume.spec(), volume.wwid(), null));
            }
        }
        Header header = state.header();
        for (Held snapshot : unlisted) {
            if (snapshot.snapshot()) {
                VolumeSpec spec = snapshot.spec();
                String owner = names.get(snapshot.source());
                if (owner == null) {
                    // A snapshot has to be listed under a volume, so an orphaned snapshot gets a clone as its volume.
                    VolumeSpec clone = new VolumeSpec(header.nextIdIn(group), spec.size(), spec.blockSize(), false);
                    header = header.afterTakingId().withIntent(new StoreChange.Branch(clone, spec.id()));
                    owner = adopt(volumes, "", clone, sibling(snapshot.wwid()), null);
                }
                adopt(volumes, owner + "@", spec, snapshot.wwid(), new VolumeEntry.Moment(snapshot.wwid(), now));
            }
        }
        return state.with(header).withVolumes(volumes);
    }

    /** Derives a second WWID, which is as unlikely to be in use as the random one that it comes from. */
    private static String sibling(String wwid) {
        return wwid.substring(0, wwid.length() - 1) + (wwid.endsWith("0") ? "1" : "0");
    }

    /** Lists a recovered volume or snapshot under an unused name, and returns that name. */
    private static String adopt(
            Map<String, VolumeEntry> volumes,
            String owner,
            VolumeSpec spec,
            String wwid,
            VolumeEntry.@Nullable Moment moment) {
        String plain = owner + PREFIX + VolumeSpec.serialOf(spec.id());
        String name = plain;
        for (int attempt = 2; volumes.containsKey(name); attempt++) {
            name = plain + "-" + attempt;
        }
        VolumeSpec durable = new VolumeSpec(spec.id(), spec.size(), spec.blockSize(), false);
        volumes.put(name, VolumeEntry.of(name, wwid, durable, null, moment));
        return name;
    }

    /** One sentence for each volume or snapshot that has gone, come or changed its size. */
    public static List<String> describe(CatalogState before, CatalogState after) {
        List<String> sentences = new ArrayList<>();
        before.volumes().forEach((name, entry) -> {
            VolumeEntry now = after.volumes().get(name);
            if (now == null) {
                sentences.add("'" + name + "' is no longer listed, since it is lost");
            } else if (now.spec().size() != entry.spec().size()) {
                sentences.add("'" + name + "' now has the size of its data, "
                        + now.spec().size() + " bytes");
            }
        });
        after.volumes().keySet().stream()
                .filter(name -> !before.volumes().containsKey(name))
                .forEach(name -> sentences.add(
                        "Data that the catalog did not list is now '" + name + "': check it, or delete it"));
        return sentences;
    }
}
