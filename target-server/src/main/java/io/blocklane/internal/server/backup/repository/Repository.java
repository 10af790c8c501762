package io.blocklane.internal.server.backup.repository;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An open repository: a bucket whose format and key have been checked. One thread uses it at a time. */
public final class Repository implements Closeable {
    private static final int FORMAT = 1;
    private static final String LABEL = "blocklane-repository.json";
    private static final String VOLUMES = "volumes/";
    private static final ObjectMapper JSON = new ObjectMapper();

    /**
     * The one object that is plain text.
     *
     * @param keyCheck an empty object encrypted with the key, which tells a wrong key from damage; null without a key
     */
    record Label(
            @JsonProperty("format") int format,
            @JsonProperty("keyCheck") @Nullable String keyCheck) {}

    /** A backup, with the folder and the index that it is in. */
    public record Found(VolumeFolder folder, BackupIndex index, StoredBackup backup) {
        static final Comparator<Found> OLDEST_FIRST =
                Comparator.comparingLong(found -> found.backup().snapshot().takenAt());
    }

    private final BackupTarget target;
    private final Bucket bucket;
    private final ObjectCodec codec;

    Repository(BackupTarget target, Bucket bucket) {
        this.target = target;
        this.bucket = bucket;
        codec = new ObjectCodec(target.key());
    }

    /** @param timeout how long an S3 server may be silent */
    public static Repository open(BackupTarget target, Duration timeout) throws IOException {
        return new Repository(target, bucketOf(target, timeout)).checked(false);
    }

    /** Like {@link #open}, and makes a new repository if there is none. */
    public static Repository openOrCreate(BackupTarget target, Duration timeout) throws IOException {
        return new Repository(target, bucketOf(target, timeout)).checked(true);
    }

    private static Bucket bucketOf(BackupTarget target, Duration timeout) {
        if (target.url().startsWith(BackupTarget.FILE)) {
            return new DirectoryBucket(Path.of(target.url().substring(BackupTarget.FILE.length())));
        }
        BackupTarget.S3Access access = Optional.ofNullable(target.s3())
                .or(() -> BackupTarget.S3Access.from(System.getenv()))
                .orElseThrow(
                        () -> CatalogException.invalid(
                                "there are no credentials for " + target
                                        + ": set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL unless it is at Amazon"));
        return new S3Bucket(target.url(), access, timeout);
    }

    Repository checked(boolean create) throws IOException {
        try {
            Optional<byte[]> label = bucket.get(LABEL);
            if (label.isPresent()) {
                check(label.get());
            } else if (!bucket.foldersIn(VOLUMES).isEmpty()) {
                throw failure("lacks its object " + LABEL + ": see docs/guides/recovery.md");
            } else if (create) {
                byte[] fresh = JSON.writeValueAsBytes(new Label(FORMAT, target.key() == null ? null : newKeyCheck()));
                bucket.put(LABEL, fresh, fresh.length);
            } else {
                throw CatalogException.notFound("there is no repository of backups at " + target);
            }
            return this;
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    private String newKeyCheck() {
        int length = codec.encode(LABEL, new byte[0], 0);
        return HexFormat.of().formatHex(codec.output(), 0, length);
    }

    private void check(byte[] stored) throws IOException {
        Label label;
        try {
            label = JSON.readerFor(Label.class)
                    .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                    .readValue(stored);
        } catch (IOException e) {
            throw damaged(LABEL);
        }
        if (label != null && label.format() > FORMAT) {
            throw failure("has format " + label.format() + ", which only a newer release reads: upgrade Blocklane");
        }
        if (label == null
                || label.format() != FORMAT
                || (label.keyCheck() != null && !label.keyCheck().matches("([0-9a-f]{2}){1,128}"))) {
            throw damaged(LABEL);
        }
        if (label.keyCheck() == null && target.key() != null) {
            throw failure("is not encrypted: leave out the key, or use another prefix for encrypted backups");
        }
        if (label.keyCheck() != null && target.key() == null) {
            throw failure("is encrypted: give its key with --key-file");
        }
        if (label.keyCheck() != null
                && codec.decode(LABEL, HexFormat.of().parseHex(label.keyCheck()))
                        .isEmpty()) {
            throw failure("is encrypted with another key: this is the wrong key");
        }
    }

    public String url() {
        return target.url();
    }

    public VolumeFolder folderOf(String wwid) {
        return new VolumeFolder(this, wwid, VOLUMES + wwid + "/");
    }

    public List<VolumeFolder> folders() throws IOException {
        return bucket.foldersIn(VOLUMES).stream()
                .filter(name -> name.matches("[0-9a-f]{32}"))
                .sorted()
                .map(this::folderOf)
                .toList();
    }

    /**
     * Finds the newest backup of a volume, or the backup of one snapshot.
     *
     * @param name {@code VOLUME} or {@code VOLUME@SNAPSHOT}, where a WWID can stand for the volume; null for any volume
     */
    public Found find(@Nullable String name) throws IOException {
        List<Found> candidates = newestOfEachVolume(name, VolumeNames.in(this));
        if (candidates.isEmpty()) {
            throw CatalogException.notFound(target + " has no backup" + (name == null ? "" : " of " + Names.quote(name))
                    + ": see `blocklane backup list`");
        }
        if (candidates.size() > 1 && name != null && name.contains("@")) {
            throw CatalogException.conflict("several volumes in " + target + " have had the name in "
                    + Names.quote(name) + ": give the WWID in its place, one of "
                    + Names.list(candidates.stream()
                            .map(found -> found.folder().wwid())
                            .toList()));
        }
        return Collections.max(candidates, Found.OLDEST_FIRST);
    }

    /**
     * Finds the newest backup of the volume with this name or, if the repository has only one volume, of that one. Either is
     * refused if another volume last had the name, because a rebuild would give that volume's identity to the wrong data.
     */
    public Found findForRestoreOf(String volume) throws IOException {
        VolumeNames names = VolumeNames.in(this);
        List<Found> all = newestOfEachVolume(null, names);
        Optional<String> wwid = names.wwidOf(volume);
        return all.stream()
                .filter(found -> wwid.map(found.folder().wwid()::equals)
                        .orElse(all.size() == 1
                                || names.of(found.folder(), found.index()).equals(volume)))
                .max(Found.OLDEST_FIRST)
                .orElseThrow(() -> CatalogException.notFound(target + " has no backup of '" + volume + "'"
                        + (wwid.isPresent() ? ", the volume that last had that name" : "")
                        + (all.isEmpty()
                                ? ""
                                : ": choose one of "
                                        + Names.list(all.stream()
                                                .map(found -> names.of(found.folder(), found.index()))
                                                .sorted()
                                                .distinct()
                                                .toList())
                                        + " with --from")));
    }

    /** An index that cannot be read fails the search, since the newest backup may be in it, unless a WWID rules it out. */
    private List<Found> newestOfEachVolume(@Nullable String name, VolumeNames names) throws IOException {
        String[] parts = Names.fold(Objects.requireNonNullElse(name, "")).split("@", 2);
        List<VolumeFolder> folders = folders();
        boolean byWwid = folders.stream().anyMatch(folder -> folder.wwid().equals(parts[0]));
        List<Found> found = new ArrayList<>();
        for (VolumeFolder folder : byWwid ? List.of(folderOf(parts[0])) : folders) {
            BackupIndex index = folder.readIndex();
            if (name == null || byWwid || names.of(folder, index).equals(parts[0])) {
                index.kept().stream()
                        .filter(backup ->
                                parts.length == 1 || backup.snapshot().name().equals(parts[1]))
                        .reduce((older, newer) -> newer)
                        .ifPresent(backup -> found.add(new Found(folder, index, backup)));
            }
        }
        return found;
    }

    Bucket bucket() {
        return bucket;
    }

    /** Returns the size of the stored object. */
    int write(String name, byte[] content, int length) throws IOException {
        if (length > Bucket.MAX_OBJECT_BYTES) {
            throw failure("cannot take " + name + ", which is larger than 64 MiB");
        }
        int storedBytes = codec.encode(name, content, length);
        bucket.put(name, codec.output(), storedBytes);
        return storedBytes;
    }

    void writeJson(String name, Object value) throws IOException {
        byte[] json = JSON.writeValueAsBytes(value);
        write(name, json, json.length);
    }

    byte[] read(String name) throws IOException {
        byte[] stored = bucket.get(name).orElseThrow(() -> lacks("the object " + name));
        return codec.decode(name, stored).orElseThrow(() -> damaged(name));
    }

    <T> T readJson(String name, Class<T> type) throws IOException {
        byte[] json = read(name);
        try {
            return Optional.ofNullable(JSON.readValue(json, type)).orElseThrow(() -> damaged(name));
        } catch (JsonProcessingException e) {
            throw new RepositoryException.Unusable(
                    sentence("has the object " + name + ", which this release cannot read"));
        }
    }

    RepositoryException damaged(String name) {
        return new RepositoryException.Damaged(sentence("has a damaged object, " + name), name);
    }

    RepositoryException lacks(String what) {
        return new RepositoryException.Unusable(sentence("lacks " + what));
    }

    /** @param predicate continues a sentence whose subject is the repository */
    RepositoryException failure(String predicate) {
        return new RepositoryException(sentence(predicate));
    }

    private String sentence(String predicate) {
        return "the repository " + Names.plain(target.url()) + " " + predicate;
    }

    @Override
    public void close() throws IOException {
        bucket.close();
    }
}
