package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.SyncPoint;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolOpener;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Makes a layout say what is left after a loss that an administrator has accepted. A set goes on from an intact current
 * copy if there is one, or else from a copy that has lost changes, or else from an outdated one.
 */
final class LayoutSalvage implements PoolOpener.Acceptance {
    private final Set<String> givenUp;
    private final Set<String> distrusted;
    private final Map<Long, String> names;
    private final List<String> sentences = new ArrayList<>();

    /** @param distrusted the drives that are old copies, or whose stores have been salvaged */
    LayoutSalvage(Set<String> givenUp, Set<String> distrusted, Map<Long, String> names) {
        this.givenUp = givenUp;
        this.distrusted = distrusted;
        this.names = names;
    }

    List<String> sentences() {
        return sentences;
    }

    @Override
    public Set<String> givenUp() {
        return givenUp;
    }

    @Override
    public PoolLayout amend(PoolLayout layout, Map<String, OpenDrive> open) throws IOException {
        List<VolumeSet> sets = new ArrayList<>();
        for (VolumeSet set : layout.sets()) {
            sets.add(salvage(set, layout, open));
        }
        Map<String, Long> sequences = new HashMap<>(layout.syncPoint().sequences());
        for (OpenDrive drive : open.values()) {
            if (distrusted.contains(drive.id())) {
                sequences.remove(drive.id());
                // What only the store knows may be the last of a volume, so it is listed and not deleted.
                Set<Long> unlisted = new HashSet<>(drive.store().replicaAccess().ids());
                unlisted.removeIf(
                        id -> VolumeSpec.isLocal(id) || layout.setOf(id).isPresent());
                sets.addAll(OneDrive.setsOf(drive.store(), unlisted, drive.id()));
            }
        }
        PoolLayout next = layout.with(sets).with(new SyncPoint(sequences, false));
        for (String drive : givenUp) {
            sentences.add("Drive " + layout.nameOf(drive) + " is no longer part of the pool");
            next = next.withoutDrive(drive);
        }
        return next;
    }

    private boolean isIntact(String drive) {
        return !givenUp.contains(drive) && !distrusted.contains(drive);
    }

    private VolumeSet salvage(VolumeSet set, PoolLayout layout, Map<String, OpenDrive> open) throws IOException {
        if (set.current().stream().anyMatch(this::isIntact)) {
            List<String> kept = set.current().stream().filter(this::isIntact).toList();
            return set.edit(editor -> {
                Stream.concat(set.current().stream(), set.outdated().keySet().stream())
                        .filter(drive -> !isIntact(drive))
                        .forEach(editor::drop);
                editor.want(wantedOf(set, kept));
            });
        }
        Optional<OpenDrive> best = Stream.concat(set.current().stream(), set.outdated().keySet().stream())
                .flatMap(drive -> Stream.ofNullable(open.get(drive)))
                .filter(drive -> set.members().keySet().stream().anyMatch(drive::has))
                .findFirst();
        if (best.isEmpty()) {
            return set.edit(editor -> set.members().keySet().forEach(editor::removeMember));
        }
        OpenDrive drive = best.get();
        long lastId = set.current().contains(drive.id())
                ? Long.MAX_VALUE
                : set.baselineOf(drive.id()).lastId();
        List<VolumeSet.Member> left = new ArrayList<>();
        for (long id : set.members().keySet()) {
            if (id <= lastId && drive.has(id)) {
                left.add(new VolumeSet.Member(
                        drive.find(id).orElseThrow().spec(),
                        drive.store().replicaAccess().isSnapshot(id)));
                say(
                        id,
                        set,
                        "goes on from what drive " + layout.nameOf(drive.id()) + " has of it, which may lack writes");
            }
        }
        List<String> kept = List.of(drive.id());
        return VolumeSet.on(set.id(), kept).edit(editor -> {
            editor.want(wantedOf(set, kept));
            left.forEach(member -> {
                editor.putMember(member.spec(), member.snapshot());
                editor.noteCreated(member.spec().id());
            });
        });
    }

    private List<String> wantedOf(VolumeSet set, List<String> kept) {
        if (set.wanted().stream().noneMatch(givenUp::contains)) {
            return set.wanted();
        }
        List<String> wanted = Stream.concat(
                        set.wanted().stream().filter(drive -> !givenUp.contains(drive)), kept.stream())
                .distinct()
                .limit(set.wanted().size())
                .toList();
        if (wanted.size() < set.wanted().size()) {
            set.volumes()
                    .forEach(id -> say(
                            id,
                            set,
                            "has one copy now. With a second drive, mirror it again: `blocklane volume set "
                                    + names.get(id) + " --copies 2`"));
        }
        return wanted;
    }

    private void say(long id, VolumeSet set, String sentence) {
        if (!set.member(id).snapshot() && names.containsKey(id)) {
            sentences.add("'" + names.get(id) + "' " + sentence);
        }
    }
}
