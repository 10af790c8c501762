package io.blocklane.internal.server.backup.repository;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;

/**
 * What reading every object of a volume's backups has found.
 *
 * @param restorable the ids of the backups that would restore
 * @param problems a sentence for each layer, catalog or copy of the index that is damaged or missing
 */
public record FolderAudit(BackupIndex index, Set<String> restorable, List<String> problems) {
    /**
     * Marks the layers that are damaged, and takes the mark from those that are sound again.
     *
     * <p>Backups of the volume may go on meanwhile. The audit then also reads the layers that they have added or merged. */
    public static FolderAudit of(VolumeFolder folder, Pace pace) throws IOException {
        Map<String, Optional<String>> layerProblems = new HashMap<>();
        Map<String, VolumeFolder.Stock> stock = folder.takeStock();
        BackupIndex index = folder.readIndex();
        while (true) {
            List<String> problems = new ArrayList<>(checkIndexCopies(folder));
            for (StoredBackup backup : index.backups()) {
                if (!layerProblems.containsKey(backup.layer())) {
                    boolean marked = stock.getOrDefault(backup.layer(), new VolumeFolder.Stock()).markedDamaged;
                    layerProblems.put(backup.layer(), problemOf(() -> checkLayer(folder, backup, marked, pace)));
                }
                requireNonNull(layerProblems.get(backup.layer())).ifPresent(problems::add);
                if (!backup.expired()) {
                    problemOf(() -> folder.readCatalog(backup)).ifPresent(problems::add);
                }
            }
            BackupIndex latest = problems.isEmpty() ? index : folder.readIndex();
            if (latest.equals(index)) {
                return new FolderAudit(
                        index,
                        index.restorable(backup -> requireNonNull(layerProblems.get(backup.layer()))
                                .isEmpty()),
                        problems);
            }
            index = latest;
        }
    }

    private interface Check {
        void run() throws IOException;
    }

    private static Optional<String> problemOf(Check check) throws IOException {
        try {
            check.run();
            return Optional.empty();
        } catch (RepositoryException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    /** A writer deletes the older indexes once it has written both copies. Until then, a missing copy is no fault. */
    private static List<String> checkIndexCopies(VolumeFolder folder) throws IOException {
        SortedSet<String> names = folder.indexNames();
        List<String> problems = new ArrayList<>();
        if (names.size() == 1) {
            for (String copy : VolumeFolder.INDEX_COPIES) {
                problemOf(() -> folder.repository.read(folder.nameOf(VolumeFolder.INDEXES, names.first() + copy)))
                        .ifPresent(problems::add);
            }
        }
        return problems;
    }

    private static void checkLayer(VolumeFolder folder, StoredBackup backup, boolean marked, Pace pace)
            throws IOException {
        try {
            readLayer(folder, backup, pace);
        } catch (RepositoryException.Damaged damage) {
            try {
                folder.markDamaged(damage);
            } catch (IOException e) {
                throw new RepositoryException(damage.getMessage()
                        + ". New backups may build on it, since it cannot be marked: " + e.getMessage());
            }
            throw damage;
        }
        if (marked) {
            folder.removeDamageMark(backup.layer());
        }
    }

    private static void readLayer(VolumeFolder folder, StoredBackup backup, Pace pace) throws IOException {
        LayerReader reader = new LayerReader(folder, backup);
        for (Extent extent = reader.next(); extent != null; extent = reader.next()) {
            pace.moved(extent.data() == null ? 0 : (int) extent.length(), extent.end());
        }
    }
}
