package io.blocklane.internal.server.backup.repository;

import io.blocklane.internal.server.catalog.CatalogBackup;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The objects of one volume in a repository, and the ways to read them. {@link FolderWriter} changes them. */
public final class VolumeFolder {
    static final String CLAIMS = "claims/";
    static final String INDEXES = "indexes/";
    static final String PARTS = "parts/";
    static final String CATALOGS = "catalogs/";

    /** Each index is stored twice, because it is the one object that every backup of the volume depends on. */
    static final List<String> INDEX_COPIES = List.of(".a", ".b");

    private static final Pattern INDEX = Pattern.compile("(\\d{12}-[0-9a-f]{16}-\\d{12})\\.[ab]");

    /** Stands in the place of a part's number in the name of the object that marks a layer as damaged. */
    private static final String DAMAGE_MARK = "damaged";

    private static final Pattern PART = Pattern.compile("([0-9a-z-]+)\\.(0|[1-9]\\d{0,8}|" + DAMAGE_MARK + ")");

    /** The parts of one layer that the bucket has. */
    static final class Stock {
        final BitSet numbers = new BitSet();
        long bytes;
        boolean markedDamaged;
    }

    final Repository repository;
    private final String wwid;
    private final String path;

    VolumeFolder(Repository repository, String wwid, String path) {
        this.repository = repository;
        this.wwid = wwid;
        this.path = path;
    }

    public String wwid() {
        return wwid;
    }

    String nameOf(String folder, String object) {
        return path + folder + object;
    }

    static String partOf(StoredBackup backup, int number) {
        return backup.layer() + "." + number;
    }

    /** The first group of the result is the layer, and the second is the number or the damage mark. It is empty for any other name. */
    static Optional<Matcher> parsePart(String object) {
        return Optional.of(PART.matcher(object)).filter(Matcher::matches);
    }

    void list(String folder, Bucket.Visitor visitor) throws IOException {
        repository.bucket().list(path + folder, visitor);
    }

    NavigableSet<String> namesIn(String folder) throws IOException {
        NavigableSet<String> names = new TreeSet<>();
        list(folder, (name, bytes) -> names.add(name));
        return names;
    }

    /** The names of the indexes, without the ending of their copies. The highest is the one in force. */
    NavigableSet<String> indexNames() throws IOException {
        return namesIn(INDEXES).stream()
                .map(INDEX::matcher)
                .filter(Matcher::matches)
                .map(name -> name.group(1))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /** Reads the index in force. A folder without any backup's objects has an empty one. */
    public BackupIndex readIndex() throws IOException {
        NavigableSet<String> names = indexNames();
        if (names.isEmpty()) {
            // An index is written before the first part. Without this check, the next backup would sweep away all the
            // others.
            if (takeStock().isEmpty()) {
                return BackupIndex.EMPTY;
            }
            if (indexNames().isEmpty()) {
                throw repository.lacks("the index in " + path + INDEXES + ": see docs/guides/recovery.md");
            }
            return readIndex();
        }
        try {
            return readEitherCopy(names.last());
        } catch (RepositoryException e) {
            // A writer may have replaced the index since the listing.
            if (indexNames().higher(names.last()) == null) {
                throw e;
            }
            return readIndex();
        }
    }

    private BackupIndex readEitherCopy(String name) throws IOException {
        try {
            return repository.readJson(nameOf(INDEXES, name + INDEX_COPIES.get(0)), BackupIndex.class);
        } catch (RepositoryException first) {
            try {
                return repository.readJson(nameOf(INDEXES, name + INDEX_COPIES.get(1)), BackupIndex.class);
            } catch (RepositoryException second) {
                throw first;
            }
        }
    }

    /** Lists the parts that the bucket has, by layer. */
    Map<String, Stock> takeStock() throws IOException {
        Map<String, Stock> layers = new HashMap<>();
        list(
                PARTS,
                (name, bytes) -> parsePart(name).ifPresent(part -> {
                    Stock stock = layers.computeIfAbsent(part.group(1), unused -> new Stock());
                    if (part.group(2).equals(DAMAGE_MARK)) {
                        stock.markedDamaged = true;
                    } else {
                        stock.numbers.set(Integer.parseInt(part.group(2)));
                        stock.bytes += bytes;
                    }
                }));
        return layers;
    }

    /** Marks the layer that a damaged part belongs to, so that no backup builds on it or is kept in place of a sound one. */
    void markDamaged(RepositoryException.Damaged damage) throws IOException {
        Optional<Matcher> part = parsePart(damage.object.substring(damage.object.lastIndexOf('/') + 1));
        if (part.isPresent()) {
            repository.writeJson(damageMarkOf(part.get().group(1)), damage.object);
        }
    }

    void removeDamageMark(String layer) throws IOException {
        repository.bucket().delete(damageMarkOf(layer));
    }

    private String damageMarkOf(String layer) {
        return nameOf(PARTS, layer + "." + DAMAGE_MARK);
    }

    static boolean isComplete(StoredBackup backup, Map<String, Stock> layers) {
        Stock stock = layers.get(backup.layer());
        return stock != null
                && !stock.markedDamaged
                && stock.numbers.nextClearBit(0) == backup.parts()
                && stock.bytes == backup.storedBytes();
    }

    /** The ids of the backups for which the bucket has every part, in the right size, and no mark of damage. No part is read. */
    public Set<String> findComplete(BackupIndex index) throws IOException {
        Map<String, Stock> layers = takeStock();
        return index.restorable(backup -> isComplete(backup, layers));
    }

    public boolean hasEveryCatalog(BackupIndex index) throws IOException {
        return namesIn(CATALOGS)
                .containsAll(index.kept().stream().map(StoredBackup::id).toList());
    }

    /** The server's catalog, as it was when the backup was made. */
    public CatalogBackup readCatalog(StoredBackup backup) throws IOException {
        return repository.readJson(nameOf(CATALOGS, backup.id()), CatalogBackup.class);
    }
}
