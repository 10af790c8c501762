package io.blocklane.internal.server.cluster.node;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.DriveDevice;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.DrivePaths;
import io.blocklane.internal.server.pool.drive.JsonFile;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.store.StoreDirectory;
import io.blocklane.internal.server.volume.Drives;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's drives, and which of them holds each group's replica. The data directory is the first drive, and holds the
 * catalog's replica and this list. A node that has no other drive has no list. This class is thread-safe.
 */
public final class NodeDrives {
    private static final Logger LOG = LoggerFactory.getLogger(NodeDrives.class);
    private static final String FILE = "drives";
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final Duration LOOK_INTERVAL = Duration.ofSeconds(2);

    /** @param start the {@link DriveLabel#start} that the drive was last given. A drive with less is an old copy */
    public record Drive(
            @JsonProperty("id") String id,
            @JsonProperty("name") String name,
            @JsonProperty("path") String path,
            @JsonProperty("draining") boolean draining,
            @JsonProperty("start") long start) {
        public Path directory() {
            return Path.of(path);
        }
    }

    /** @param groups the id of each group's drive. A group that is not listed is on the first drive, if anywhere */
    record Listing(
            @JsonProperty("node") String node,
            @JsonProperty("drives") List<Drive> drives,
            @JsonProperty("groups") Map<Integer, String> groups) {}

    /** What was last found at a drive's directory. */
    public record Look(
            Drives.State state,
            @Nullable String problem,
            long freeBytes,
            @Nullable DriveDevice device) {}

    private final Path home;
    private final Path file;
    private final Map<String, Look> looks = new ConcurrentHashMap<>();
    private final Map<String, CompletableFuture<?>> looking = new ConcurrentHashMap<>();
    private final Map<String, String> movedFrom = new ConcurrentHashMap<>();
    private volatile BooleanSupplier lookIsDue = () -> true;
    private volatile Listing listing;

    /** Reads the list, and changes nothing. */
    public NodeDrives(Path dataDirectory) throws IOException {
        home = dataDirectory.toAbsolutePath().normalize();
        file = NodeOptions.groupsIn(home).resolve(FILE);
        Optional<Listing> stored = JsonFile.read(file, Listing.class);
        if (stored.isEmpty() && Files.exists(file)) {
            throw new IOException(file
                    + ", which lists the node's drives, is damaged: restore it, or delete it and add the drives again");
        }
        listing = stored.orElseGet(() -> new Listing(
                DriveLabel.newId(), List.of(new Drive(Drives.FIRST, Drives.FIRST, "", false, 0)), Map.of()));
    }

    /** The first drive comes first. */
    public List<Drive> all() {
        return listing.drives().stream()
                .map(drive -> isFirst(drive)
                        ? new Drive(drive.id(), drive.name(), home.toString(), drive.draining(), 0)
                        : drive)
                .toList();
    }

    public static boolean isFirst(Drive drive) {
        return drive.id().equals(Drives.FIRST);
    }

    public Drive driveOf(int group) {
        String id = listing.groups().getOrDefault(group, Drives.FIRST);
        return all().stream().filter(drive -> drive.id().equals(id)).findAny().orElseThrow();
    }

    public Path directoryOf(int group) {
        return NodeOptions.groupsIn(driveOf(group).directory()).resolve(Integer.toString(group));
    }

    /** The groups that have been placed on another drive than the first. */
    public Set<Integer> placedGroups() {
        return listing.groups().keySet();
    }

    /** Finds each drive by its label in any of the listed directories, and gives it this start's number. */
    public synchronized void start() throws IOException {
        Map<String, Path> found = new HashMap<>();
        for (Drive drive : all().subList(1, all().size())) {
            try {
                Waits.within(PATIENCE, drive.directory(), () -> DriveLabel.read(drive.directory()))
                        .filter(label -> label.pool().equals(listing.node()))
                        .ifPresent(label -> found.put(label.drive(), drive.directory()));
            } catch (IOException e) {
                LOG.debug("No drive is found at {}: {}", drive.path(), e.getMessage());
            }
        }
        List<Drive> next = new ArrayList<>();
        for (Drive drive : listing.drives()) {
            Path directory = found.get(drive.id());
            next.add(directory == null ? drive : restamp(drive, directory));
        }
        if (next.size() > 1) {
            save(next, listing.groups());
        }
        Waits.forAll(lookAtAll(), Waits.after(PATIENCE));
    }

    private Drive restamp(Drive drive, Path directory) {
        if (!directory.equals(drive.directory())) {
            LOG.warn("Drive {} was at {}, and is now at {}", drive.name(), drive.path(), directory);
            movedFrom.put(drive.id(), drive.path());
        }
        Drive moved = new Drive(drive.id(), drive.name(), directory.toString(), drive.draining(), drive.start());
        Drive stamped = new Drive(drive.id(), drive.name(), directory.toString(), drive.draining(), drive.start() + 1);
        try {
            return Waits.within(
                    PATIENCE, directory, () -> look(moved).state() == Drives.State.ONLINE ? label(stamped) : moved);
        } catch (IOException e) {
            return moved;
        }
    }

    public Drive label(Drive drive) throws IOException {
        new DriveLabel(listing.node(), drive.id(), List.of(), drive.start()).write(drive.directory());
        return drive;
    }

    /** This may wait for the drive. */
    private Look look(Drive drive) {
        Path directory = drive.directory();
        try {
            DriveLabel label =
                    isFirst(drive) ? null : DriveLabel.read(directory).orElse(null);
            if (label == null && !isFirst(drive)) {
                return new Look(
                        Drives.State.MISSING,
                        directory + " has no drive's label: is its file system mounted?",
                        0,
                        null);
            } else if (label != null
                    && !(label.pool().equals(listing.node()) && label.drive().equals(drive.id()))) {
                return new Look(Drives.State.FOREIGN, directory + " holds another drive", 0, null);
            } else if (label != null && label.start() < drive.start()) {
                return new Look(
                        Drives.State.OLD_COPY,
                        directory + " holds an old copy of the drive, which lacks later changes",
                        0,
                        null);
            }
            return new Look(
                    Drives.State.ONLINE,
                    null,
                    Files.getFileStore(directory).getUsableSpace(),
                    DriveDevice.of(directory));
        } catch (IOException e) {
            return new Look(Drives.State.FAILED, String.valueOf(e.getMessage()), 0, null);
        }
    }

    private List<CompletableFuture<?>> lookAtAll() {
        lookIsDue = Waits.after(LOOK_INTERVAL);
        return all().stream()
                .<CompletableFuture<?>>map(drive -> looking.compute(
                        drive.id(),
                        (id, last) -> last != null && !last.isDone()
                                ? last
                                : Detached.start(() -> looks.put(id, look(drive)) == null)))
                .toList();
    }

    /** Returns the last look without waiting, and has the drives looked at again if that is due. */
    public Look lookOf(Drive drive) {
        if (lookIsDue.getAsBoolean()) {
            var unused = lookAtAll();
        }
        return looks.getOrDefault(
                drive.id(), new Look(Drives.State.FAILED, drive.path() + " does not answer", 0, null));
    }

    public Optional<String> movedFrom(Drive drive) {
        return Optional.ofNullable(movedFrom.get(drive.id()));
    }

    /**
     * Gives a new replica a drive, and throws unless the group's drive is in its place. A replica must not be created in
     * an empty mount point, or opened from an old copy, which would have forgotten its votes.
     */
    public void prepare(int group) throws IOException {
        synchronized (this) {
            if (listing.drives().size() > 1
                    && group != ClusterMap.CATALOG_GROUP
                    && !listing.groups().containsKey(group)
                    && !Files.exists(directoryOf(group))) {
                assign(Set.of(group), roomiest());
            }
        }
        Drive drive = driveOf(group);
        Look look = isFirst(drive) ? null : look(drive);
        if (look != null && look.state() != Drives.State.ONLINE) {
            throw new IOException("its drive, " + drive.name() + ", is not online: " + look.problem());
        }
    }

    /** The drive that has the most room for each of its groups, counting one more. */
    public Drive roomiest() {
        return all().stream()
                .filter(drive -> !drive.draining() && lookOf(drive).state() == Drives.State.ONLINE)
                .max(Comparator.comparingLong(drive -> lookOf(drive).freeBytes() / (1 + countGroupsOn(drive))))
                .orElse(all().get(0));
    }

    private long countGroupsOn(Drive drive) {
        long listed =
                listing.groups().values().stream().filter(drive.id()::equals).count();
        String[] older = isFirst(drive)
                ? NodeOptions.groupsIn(home).toFile().list((folder, name) -> name.matches("[1-9]\\d{0,8}"))
                : null;
        return Math.max(listed, older == null ? 0 : older.length);
    }

    public synchronized void assign(Set<Integer> groups, Drive drive) throws IOException {
        Map<Integer, String> next = new TreeMap<>(listing.groups());
        groups.forEach(group -> next.put(group, drive.id()));
        save(listing.drives(), next);
    }

    /** Has a replica whose drive is gone start again, empty, on the first drive. */
    public void acceptLossOf(int group) throws IOException {
        if (look(driveOf(group)).state() != Drives.State.ONLINE) {
            release(group);
        }
    }

    /** Forgets where a replica was, once it has been deleted. */
    public synchronized void release(int group) throws IOException {
        Map<Integer, String> next = new TreeMap<>(listing.groups());
        if (next.remove(group) != null) {
            save(listing.drives(), next);
        }
    }

    /** @param replaced a drive whose name and directory the new one may take, or null */
    public synchronized Drive add(String name, Path directory, @Nullable Drive replaced) throws IOException {
        List<Drive> others =
                all().stream().filter(drive -> !drive.equals(replaced)).toList();
        DrivePaths.requireRoomFor(name, others.stream().map(Drive::name).toList());
        Drive drive = Waits.within(PATIENCE, directory, () -> {
            DrivePaths.requireFree(
                    directory, others.stream().map(Drive::directory).toList());
            if (StoreDirectory.exists(directory)
                    || DriveLabel.read(directory)
                            .filter(label -> !label.pool().equals(listing.node()))
                            .isPresent()) {
                throw DrivePaths.occupied(directory, "the data of another server");
            }
            return label(new Drive(DriveLabel.newId(), name, directory.toString(), false, 1));
        });
        looks.put(drive.id(), look(drive));
        save(Stream.concat(listing.drives().stream(), Stream.of(drive)).toList(), listing.groups());
        LOG.info("Added drive {} at {}", name, directory);
        return drive;
    }

    /** Lists a drive of the pool that this node was as a single server. It is not used until it has its new {@link #label}. */
    public synchronized Drive adopt(String id, String name, Path directory) throws IOException {
        Drive drive = new Drive(id, name, directory.toString(), false, 1);
        if (!listing.drives().contains(drive)) {
            save(Stream.concat(listing.drives().stream(), Stream.of(drive)).toList(), listing.groups());
        }
        return drive;
    }

    public synchronized void setDraining(Drive changed, boolean draining) throws IOException {
        save(
                listing.drives().stream()
                        .map(drive -> drive.id().equals(changed.id())
                                ? new Drive(drive.id(), drive.name(), drive.path(), draining, drive.start())
                                : drive)
                        .toList(),
                listing.groups());
    }

    /** The drive must hold no replica that the node needs. */
    public synchronized void remove(Drive removed) throws IOException {
        Map<Integer, String> groups = new TreeMap<>(listing.groups());
        groups.values().removeIf(removed.id()::equals);
        save(
                listing.drives().stream()
                        .filter(drive -> !drive.id().equals(removed.id()))
                        .toList(),
                groups);
        LOG.info("Removed drive {}", removed.name());
    }

    private void save(List<Drive> drives, Map<Integer, String> groups) throws IOException {
        Listing next = new Listing(listing.node(), drives, groups);
        Files.createDirectories(requireNonNull(file.getParent()));
        JsonFile.write(file, next);
        listing = next;
    }
}
