package io.blocklane.internal.server.backup.repository;

import io.blocklane.internal.server.catalog.CatalogBackup;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The names of a repository's volumes. An index has the name of its volume's last backup, and the volume may have been renamed
 * since. A restored catalog gives out identities by name, so the names in the newest catalog take precedence: with an
 * outdated one, a rebuild would serve one volume's data under another's WWID.
 */
public final class VolumeNames {
    private final Map<String, String> byWwid;

    private VolumeNames(Map<String, String> byWwid) {
        this.byWwid = byWwid;
    }

    /** An index or a catalog that is damaged or missing is passed over, so that it keeps no other volume from a restore. */
    public static VolumeNames in(Repository repository) throws IOException {
        List<Repository.Found> newest = new ArrayList<>();
        for (VolumeFolder folder : repository.folders()) {
            try {
                BackupIndex index = folder.readIndex();
                index.kept().stream()
                        .reduce((older, newer) -> newer)
                        .ifPresent(backup -> newest.add(new Repository.Found(folder, index, backup)));
            } catch (RepositoryException.Unusable e) {
                // `backup list` and `backup verify` report it.
            }
        }
        newest.sort(Repository.Found.OLDEST_FIRST.reversed());
        for (Repository.Found found : newest) {
            try {
                return new VolumeNames(found.folder().readCatalog(found.backup()).volumes().stream()
                        .collect(Collectors.toMap(
                                CatalogBackup.Identity::wwid, CatalogBackup.Identity::name, (one, other) -> one)));
            } catch (RepositoryException.Unusable e) {
                // The next newest has to do.
            }
        }
        return new VolumeNames(Map.of());
    }

    /** A volume that has been deleted keeps the name in its index. */
    public String of(VolumeFolder folder, BackupIndex index) {
        return byWwid.getOrDefault(folder.wwid(), index.volume());
    }

    /** The WWID of the volume that has this name in the newest catalog. */
    Optional<String> wwidOf(String name) {
        return byWwid.entrySet().stream()
                .filter(volume -> volume.getValue().equals(name))
                .map(Map.Entry::getKey)
                .findAny();
    }
}
