package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Volume;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Chooses drives for copies. One instance serves one decision, and counts the copies that it has already placed. */
public final class Placer {
    private final PoolState state;
    private final PoolLayout layout;

    /** Thin volumes use no space at first, so what they may still take counts against a drive's room. */
    private final Map<String, Long> room = new HashMap<>();

    public Placer(PoolState state, PoolLayout layout) {
        this.state = state;
        this.layout = layout;
        state.openDrives()
                .forEach(drive ->
                        room.put(drive.id(), drive.store().recentSpace().available()));
        for (VolumeSet set : layout.sets()) {
            set.wanted().forEach(drive -> promise(drive, set));
        }
    }

    private void promise(String drive, VolumeSet set) {
        long promised = set.volumes().stream()
                .mapToLong(id -> set.member(id).spec().size()
                        - state.drive(drive)
                                .map(open -> open.store().space(id, List.of()).live())
                                .orElse(0L))
                .sum();
        room.computeIfPresent(drive, (unused, left) -> left - promised);
    }

    /** The drives for a new volume. */
    public List<String> choose(DriveChoice choice) {
        Optional<VolumeSet> partner = layout.setOf(choice.beside());
        if (partner.isPresent()) {
            return partner.get().wanted();
        }
        return complete(named(choice.drives()), List.of(), choice.copies());
    }

    /** The drives for a new volume whose choice has become impossible. Offline drives do if there are no others. */
    public List<String> chooseAnyway(int copies) {
        return layout.drives().stream()
                .map(DriveEntry::id)
                .sorted(Comparator.comparing((String drive) -> !takesCopies(drive))
                        .thenComparing(drive -> -room.getOrDefault(drive, 0L)))
                .limit(copies)
                .toList();
    }

    /** The ids of drives that an administrator has named as a destination. */
    public List<String> named(List<String> names) {
        List<DriveEntry> drives = names.stream().map(layout::driveNamed).toList();
        if (Set.copyOf(drives).size() < drives.size()) {
            throw CatalogException.invalid("a drive holds one copy, so name each only once");
        }
        for (DriveEntry drive : drives) {
            if (!takesCopies(drive.id())) {
                throw CatalogException.conflict("drive '" + drive.name() + "' is "
                        + (drive.role() == DriveEntry.Role.ACTIVE ? "not online" : "being drained")
                        + ": see `blocklane drive list`");
            }
        }
        return drives.stream().map(DriveEntry::id).toList();
    }

    /** The drives for a set that has to be on {@code required}, and otherwise stays where it is as far as it can. */
    public List<String> rechoose(VolumeSet set, List<String> required, int copies) {
        List<String> preferred = Stream.concat(set.wanted().stream(), set.current().stream())
                .distinct()
                .filter(this::isActive)
                .sorted(Comparator.comparing((String drive) -> !takesCopies(drive))
                        .thenComparing(drive -> !set.current().contains(drive)))
                .toList();
        List<String> chosen = complete(required, preferred, copies);
        chosen.stream().filter(drive -> !set.wanted().contains(drive)).forEach(drive -> promise(drive, set));
        return chosen;
    }

    private List<String> complete(List<String> required, List<String> preferred, int copies) {
        requireValid(required.size(), copies);
        List<String> chosen = new ArrayList<>(required);
        preferred.stream()
                .filter(drive -> !required.contains(drive))
                .limit(copies - required.size())
                .forEach(chosen::add);
        while (chosen.size() < copies) {
            chosen.add(room.keySet().stream()
                    .filter(drive -> !chosen.contains(drive) && takesCopies(drive))
                    .max(Comparator.comparing((String drive) -> !isFull(drive))
                            .thenComparing(drive -> chosen.stream().noneMatch(other -> shareDevice(drive, other)))
                            .thenComparing(room::get)
                            .thenComparing(layout::nameOf, Comparator.reverseOrder()))
                    .orElseThrow(() -> CatalogException.conflict(
                            (copies == 1 ? "a volume needs a drive that is" : "a mirror needs two drives that are")
                                    + " online and not being drained: see `blocklane drive list`")));
        }
        return chosen;
    }

    public static void requireValid(int namedDrives, int copies) {
        if (copies < 1 || copies > DriveChoice.MAX_COPIES) {
            throw CatalogException.invalid("a volume has 1 or " + DriveChoice.MAX_COPIES + " copies, not " + copies);
        }
        if (namedDrives > copies) {
            throw CatalogException.invalid(namedDrives + " drives are named for " + copies
                    + (copies == 1 ? " copy" : " copies") + ": name one drive for each copy at most, and see --copies");
        }
    }

    private boolean isActive(String drive) {
        return layout.drive(drive)
                .filter(entry -> entry.role() == DriveEntry.Role.ACTIVE)
                .isPresent();
    }

    private boolean takesCopies(String drive) {
        return isActive(drive)
                && state.drive(drive).filter(OpenDrive::isResponsive).isPresent();
    }

    private boolean isFull(String drive) {
        return state.drive(drive)
                .filter(open -> open.store().recentSpace().available() < Volume.MAX_TRANSFER)
                .isPresent();
    }

    private boolean shareDevice(String one, String other) {
        Optional<String> disk = state.drive(one).map(drive -> drive.device().disk());
        return disk.equals(state.drive(other).map(drive -> drive.device().disk()));
    }
}
