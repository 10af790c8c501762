package io.blocklane.internal.server.backup.repository;

import static io.blocklane.internal.server.backup.repository.VolumeFolder.CATALOGS;
import static io.blocklane.internal.server.backup.repository.VolumeFolder.CLAIMS;
import static io.blocklane.internal.server.backup.repository.VolumeFolder.INDEXES;
import static io.blocklane.internal.server.backup.repository.VolumeFolder.PARTS;

import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.ExtentSink;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogBackup;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds backups to a volume's folder, and removes them. Every change writes new objects first, then an index that lists
 * them, and deletes last, so it can stop anywhere.
 *
 * <p>There is no lock that a dead writer could leave behind. Instead each writer makes a <em>claim</em> with a higher number
 * than all before it, which fences the earlier writers. A writer claims and then reads the index. It writes an index and
 * then looks for a higher claim, and deletes only if there is none. So either the new writer sees the old one's index, or
 * the old one sees the new claim and stops. An index is named after its claim, so one that arrives late has no effect.
 */
public final class FolderWriter {
    private static final Pattern CLAIM = Pattern.compile("\\d{12}-[0-9a-f]{16}");

    /** Supplies the ranges in which a snapshot differs from its base. */
    public interface Content {
        /** @param from the offset before which no range is needed */
        void copyTo(ExtentSink sink, long from) throws IOException;
    }

    private interface Filler {
        void fill(LayerWriter writer) throws IOException;
    }

    private final VolumeFolder folder;
    private final Repository repository;
    private final Pace pace;
    private final String claim;
    private BackupIndex index;
    private Map<String, VolumeFolder.Stock> stock;
    private int commits;

    public FolderWriter(VolumeFolder folder, Pace pace) throws IOException {
        this.folder = folder;
        this.pace = pace;
        repository = folder.repository;
        long highest = Stream.concat(claims().stream(), folder.indexNames().stream())
                .mapToLong(name -> Long.parseLong(name.split("-", 2)[0]))
                .max()
                .orElse(0);
        claim = String.format(Locale.ROOT, "%012d-%s", highest + 1, Catalog.newId());
        repository.writeJson(folder.nameOf(CLAIMS, claim), claim);
        index = folder.readIndex();
        stock = folder.takeStock();
    }

    public BackupIndex index() {
        return index;
    }

    /** The ids of the backups that have all their parts, and no mark of damage. */
    public Set<String> complete() {
        return index.restorable(backup -> VolumeFolder.isComplete(backup, stock));
    }

    /** The ids of the complete backups that neither are this one nor build on it. */
    public Set<String> completeWithout(String id) {
        return index.restorable(backup -> !backup.id().equals(id) && VolumeFolder.isComplete(backup, stock));
    }

    /**
     * Uploads a backup, or what an earlier attempt has left of it, and lists it. It replaces a backup of the same snapshot.
     *
     * @param base the id of a complete backup, or null for a full backup
     * @param later the ids of snapshots that were taken after this one
     */
    public void add(
            String volume,
            BackupHeader header,
            @Nullable String base,
            @Nullable String schedule,
            Set<String> later,
            CatalogBackup catalog,
            Content content)
            throws IOException {
        if (index.backups().isEmpty()) {
            commit(new BackupIndex(volume, index.reuploads(), List.of()));
        }
        StoredBackup fresh = new StoredBackup(header, base, 0, 0, 0, schedule, false);
        Optional<StoredBackup> replaced = index.find(fresh.id());
        StoredBackup draft = replaced.map(
                        old -> old.sentAgainOnto(base).ownedBy(old.expired() ? schedule : old.schedule()))
                .orElse(fresh);
        // This refuses a backup beyond the limit before anything is sent.
        var unused = index.with(draft, later);
        StoredBackup backup = upload(draft, writer -> content.copyTo(sinkOf(writer), writer.uploadedTo()));
        repository.writeJson(folder.nameOf(CATALOGS, backup.id()), catalog);
        commit(new BackupIndex(
                volume,
                index.reuploads() + (replaced.isPresent() ? 1 : 0),
                index.with(backup, later).backups()));
    }

    /** Takes a backup out of its schedule's retention. */
    public void keep(String id) throws IOException {
        StoredBackup backup = index.find(id).orElseThrow();
        if (backup.schedule() != null) {
            commit(index.with(backup.ownedBy(null), Set.of()));
        }
    }

    private ExtentSink sinkOf(LayerWriter writer) {
        return new ExtentSink() {
            @Override
            public void data(long offset, ByteBuffer bytes) throws IOException {
                int length = bytes.remaining();
                writer.add(new Extent(offset, length, bytes));
                pace.moved(length, offset + length);
            }

            @Override
            public void hole(long offset, int length) throws IOException {
                writer.add(new Extent(offset, length, null));
                pace.moved(0, offset + length);
            }
        };
    }

    private StoredBackup upload(StoredBackup draft, Filler filler) throws IOException {
        VolumeFolder.Stock earlier = stock.getOrDefault(draft.layer(), new VolumeFolder.Stock());
        BitSet arrived = earlier.numbers;
        LayerWriter writer = resume(draft, earlier.markedDamaged ? 0 : arrived.nextClearBit(0));
        // Parts beyond a gap may have other boundaries than this attempt's, and a later attempt must not take them for
        // its own.
        for (int stale = arrived.nextSetBit(writer.uploadedParts());
                stale >= 0;
                stale = arrived.nextSetBit(stale + 1)) {
            delete(PARTS, VolumeFolder.partOf(draft, stale));
        }
        if (earlier.markedDamaged) {
            // An earlier layer of this name has left the mark, and its parts are gone now.
            folder.removeDamageMark(draft.layer());
        }
        filler.fill(writer);
        int parts = writer.finish();
        stock = folder.takeStock();
        VolumeFolder.Stock own = stock.getOrDefault(draft.layer(), new VolumeFolder.Stock());
        StoredBackup backup = draft.withParts(parts, own.bytes);
        if (!VolumeFolder.isComplete(backup, stock)) {
            throw repository.failure(
                    "has lost a part of the backup of '" + backup.snapshot().name() + "' during its upload: try again");
        }
        return backup;
    }

    /** A server that crashed may have kept the name of the last part and not its content. That part is then sent again. */
    private LayerWriter resume(StoredBackup draft, int arrived) throws IOException {
        for (int usable = arrived; ; usable--) {
            try {
                return new LayerWriter(folder, draft, usable, this::requireClaim, pace);
            } catch (RepositoryException e) {
                requireClaim();
            }
        }
    }

    /**
     * Expires backups, merges the layers that are due, and deletes every object that the index does not need. That includes
     * the parts of unfinished uploads.
     */
    public void expire(Set<String> ids) throws IOException {
        BackupIndex next = index.expiring(ids);
        if (commits == 0 || !next.equals(index)) {
            commit(next);
        }
        // A bucket that is full has no room for a merge until the dropped layers are gone.
        sweep(index.nextMerge(complete()).map(FolderWriter::resultOf));
        for (Optional<BackupIndex.Merge> due = index.nextMerge(complete());
                due.isPresent();
                due = index.nextMerge(complete())) {
            commit(index.with(merge(due.get()), Set.of()).expiring(Set.of()));
            sweep(Optional.empty());
        }
    }

    private StoredBackup merge(BackupIndex.Merge pair) throws IOException {
        try {
            return upload(resultOf(pair), writer -> new LayerMerge(folder, pair, writer, pace).run());
        } catch (RepositoryException.Damaged e) {
            folder.markDamaged(e);
            throw e;
        }
    }

    private static StoredBackup resultOf(BackupIndex.Merge pair) {
        return pair.upper().mergedOnto(pair.lower().base());
    }

    private void commit(BackupIndex next) throws IOException {
        commits++;
        for (String copy : VolumeFolder.INDEX_COPIES) {
            repository.writeJson(folder.nameOf(INDEXES, indexName() + copy), next);
        }
        requireClaim();
        index = next;
    }

    private String indexName() {
        return String.format(Locale.ROOT, "%s-%012d", claim, commits);
    }

    private NavigableSet<String> claims() throws IOException {
        NavigableSet<String> claims = folder.namesIn(CLAIMS);
        claims.removeIf(name -> !CLAIM.matcher(name).matches());
        return claims;
    }

    private void requireClaim() throws IOException {
        if (claims().higher(claim) != null) {
            throw repository.failure(
                    "is being changed for this volume by another command or node, which has taken over");
        }
    }

    /** @param unfinished a layer whose parts are spared, so that its upload can resume */
    private void sweep(Optional<StoredBackup> unfinished) throws IOException {
        Set<String> layers = Stream.concat(index.backups().stream(), unfinished.stream())
                .map(StoredBackup::layer)
                .collect(Collectors.toSet());
        Set<String> catalogs = index.kept().stream().map(StoredBackup::id).collect(Collectors.toSet());
        // The older indexes go first, so that none is left that lists what is deleted. A later writer's names are
        // higher.
        deleteFrom(INDEXES, name -> name.compareTo(indexName()) < 0 || !Character.isDigit(name.charAt(0)));
        deleteFrom(
                CLAIMS,
                name -> name.compareTo(claim) < 0 || !CLAIM.matcher(name).matches());
        deleteFrom(
                PARTS,
                name -> VolumeFolder.parsePart(name)
                        .filter(part -> layers.contains(part.group(1)))
                        .isEmpty());
        deleteFrom(CATALOGS, name -> !catalogs.contains(name));
        stock.keySet().retainAll(layers);
    }

    private void deleteFrom(String subfolder, Predicate<String> isUnneeded) throws IOException {
        List<String> names = new ArrayList<>();
        folder.list(subfolder, (name, bytes) -> {
            if (isUnneeded.test(name)) {
                names.add(name);
            }
        });
        for (String name : names) {
            delete(subfolder, name);
        }
    }

    /** The claim is checked each time, because a later writer may resume from parts that this one takes for orphans. */
    private void delete(String subfolder, String name) throws IOException {
        pace.moved(0, 0);
        requireClaim();
        repository.bucket().delete(folder.nameOf(subfolder, name));
    }
}
