package io.blocklane.internal.server.adoption;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.volume.Drives;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a single server would be as a node. The store of each drive that holds volumes becomes the replica of one group.
 *
 * @param groups the group of each volume and snapshot, by id
 */
public record AdoptionSurvey(List<DrivePlan> drives, Map<Long, Integer> groups) {
    /**
     * @param id the id in its label, or null for the data directory
     * @param group null if the drive holds no volume
     */
    public record DrivePlan(
            @JsonProperty("name") String name,
            @JsonProperty("path") String path,
            @JsonProperty("id") @Nullable String id,
            @JsonProperty("group") @Nullable Integer group) {}

    /**
     * @param room the free space that each drive needs for a log and for its stores' reserves
     * @throws CatalogException if the server cannot become a node as it is
     */
    public static AdoptionSurvey of(CatalogState catalog, Drives pool, Path home, long room) throws IOException {
        if (!catalog.header().unfinished().isEmpty()
                || !catalog.header().scratch().isEmpty()) {
            throw CatalogException.conflict("a restore, an import or another change is under way: wait for it");
        }
        requireRoom(home, room);
        for (Drives.Status drive : pool.list()) {
            requireFit(drive, home, room);
        }
        Map<String, Integer> groupOfDrive = new HashMap<>();
        Map<Long, Integer> groups = new HashMap<>();
        for (VolumeEntry entry : catalog.volumes().values()) {
            groups.put(
                    entry.id(), groupOfDrive.computeIfAbsent(driveOf(entry, pool), drive -> groupOfDrive.size() + 1));
        }
        if (groupOfDrive.size() > ClusterMap.MAX_GROUPS_PER_NODE) {
            throw CatalogException.conflict("a node has volumes on at most " + ClusterMap.MAX_GROUPS_PER_NODE
                    + " drives: see `blocklane drive drain`");
        }
        for (String target : catalog.targets()) {
            requireOneDrive(
                    catalog.exportsOf(target).stream()
                            .map(lun -> catalog.volume(lun.volume()))
                            .toList(),
                    groups,
                    "are LUNs of one target");
        }
        for (VolumeEntry entry : catalog.volumes().values()) {
            requireOneDrive(List.of(catalog.volume(entry.volumeName()), entry), groups, "belong together");
        }
        List<DrivePlan> drives = new ArrayList<>();
        for (Drives.Status drive : pool.list()) {
            String id = drive.path().equals(home)
                    ? null
                    : DriveLabel.read(drive.path())
                            .map(DriveLabel::drive)
                            .orElseThrow(() -> CatalogException.conflict(
                                    "drive '" + drive.name() + "' has lost its label: restart the server"));
            drives.add(new DrivePlan(drive.name(), drive.path().toString(), id, groupOfDrive.get(drive.name())));
        }
        return new AdoptionSurvey(drives, groups);
    }

    private static void requireFit(Drives.Status drive, Path home, long room) throws IOException {
        if (drive.state() != Drives.State.ONLINE || drive.draining()) {
            throw CatalogException.conflict("drive '" + drive.name() + "' is "
                    + (drive.draining() ? "draining" : "not online") + ": see `blocklane drive list`");
        }
        if (drive.name().equals(Drives.FIRST) && !drive.path().equals(home)) {
            throw CatalogException.conflict(
                    "a node's drive '" + Drives.FIRST + "' is its data directory: mount that drive at " + home);
        }
        DataDirectory.findAnchoredPart(drive.path()).ifPresent(part -> {
            throw CatalogException.conflict(
                    part
                            + " is a link or a mount point, and a node keeps each store in one folder: stop the server, and put the files themselves there");
        });
        requireRoom(drive.path(), room);
    }

    private static void requireRoom(Path directory, long room) throws IOException {
        if (Files.getFileStore(directory).getUsableSpace() < room) {
            throw CatalogException.conflict("a node needs " + Sizes.format(room) + " of free space in " + directory);
        }
    }

    private static String driveOf(VolumeEntry entry, Drives pool) {
        Drives.Copies copies = pool.copiesOf(List.of(entry.id())).orElseThrow();
        if (copies.wanted().size() > 1) {
            throw CatalogException.conflict("'" + entry.name()
                    + "' is on two drives, and a node keeps one copy: see `blocklane volume set --copies 1`");
        }
        if (copies.redundancy() != Drives.Redundancy.OK || !copies.current().equals(copies.wanted())) {
            throw CatalogException.conflict("'" + entry.name() + "' is moving or offline: see `blocklane volume show`");
        }
        return copies.current().get(0);
    }

    private static void requireOneDrive(List<VolumeEntry> entries, Map<Long, Integer> groups, String reason) {
        if (entries.stream().map(entry -> groups.get(entry.id())).distinct().count() > 1) {
            throw CatalogException.conflict(
                    Names.list(entries.stream().map(VolumeEntry::name).toList()) + " " + reason
                            + ", so in a cluster they have to be on one drive: see `blocklane volume move --drive`");
        }
    }
}
