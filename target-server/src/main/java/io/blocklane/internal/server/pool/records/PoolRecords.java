package io.blocklane.internal.server.pool.records;

import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The records of a pool, of which every working drive has a copy. This class is thread-safe.
 *
 * <p>The hazard is a drive that drops out, and is later the only one present at a start: nothing on it says that it
 * is outdated. So the drives vote, and the set of voters follows the drives that work, which is known as dynamic
 * voting. A commit is on every voter. Voters are dropped only by at least half of them, and a start needs more than
 * half. Any start therefore meets a drive that has the last commit. Where exactly half go on, the {@link Witness} is
 * told, so half are also enough for a start if the witness knows of nothing newer.
 */
public final class PoolRecords implements Records {
    /** The prefix of the records that are not copied between drives. */
    static final String LOCAL = "local/";

    /** Puts a start that has no quorum ahead of anything that the absent drives can have. */
    private static final long FORCED_RUNS = 1 << 16;

    private static final Logger LOG = LoggerFactory.getLogger(PoolRecords.class);

    private final Supplier<Collection<OpenDrive>> drives;
    private final WitnessKeeper witness;

    /** The records that each drive is known to hold. */
    private final Map<OpenDrive, SortedMap<String, String>> held = new HashMap<>();

    private final Map<String, Long> acknowledged;
    private volatile SortedMap<String, String> records;
    private volatile Set<String> voters;
    private long version;

    /** The last version that a quorum has. A later one may have reached no drive, so the witness must not expect it. */
    private long committed;

    /** Why the last commit failed. It may have reached some drives, and a start could take it up, until another succeeds. */
    private volatile @Nullable String doubt;

    private PoolRecords(
            Supplier<Collection<OpenDrive>> drives,
            WitnessKeeper witness,
            SortedMap<String, String> stored,
            Quorum quorum) {
        this.drives = drives;
        this.witness = witness;
        records = new TreeMap<>(stored);
        records.keySet().removeIf(key -> key.startsWith(LOCAL));
        voters = quorum.voters();
        acknowledged = new HashMap<>(quorum.acknowledged());
    }

    /** Turns the records of a single store into those of a pool. One write makes it a drive, with this layout. */
    public static PoolRecords found(
            OpenDrive first,
            DriveIdentity identity,
            PoolLayout layout,
            Supplier<Collection<OpenDrive>> drives,
            WitnessKeeper witness)
            throws IOException {
        Quorum quorum = new Quorum(Quorum.firstVersionOf(1), Set.of(first.id()), Set.of(first.id()), "", Map.of());
        first.store()
                .commit(Stream.of(identity.edits(), quorum.edits(), layout.editsSince(PoolLayout.EMPTY))
                        .flatMap(List::stream)
                        .toList());
        PoolRecords founded = new PoolRecords(drives, witness, first.store().withPrefix(""), quorum);
        founded.version = quorum.version();
        founded.committed = quorum.version();
        return founded;
    }

    /** Makes the store of a pool's last drive a plain store again. */
    public static void dissolve(Records store, WitnessKeeper witness) throws IOException {
        witness.remove();
        List<Edit> edits = new ArrayList<>();
        for (String prefix : List.of(LOCAL, "pool/")) {
            store.withPrefix(prefix).keySet().forEach(key -> edits.add(new Remove(key)));
        }
        store.commit(edits);
    }

    /** Why these drives cannot be trusted to have the latest records, or empty if they can. */
    public static Optional<String> objection(
            Quorum latest, Set<String> present, PoolLayout layout, WitnessKeeper keeper) {
        Witness witness = keeper.asFound();
        boolean applies = witness.id().equals(latest.witness());
        if (latest.isMetBy(present, applies) && !(applies && witness.version() > latest.version())) {
            return Optional.empty();
        }
        List<String> absent = Stream.concat(latest.voters().stream(), latest.previous().stream())
                .filter(drive -> !present.contains(drive))
                .map(layout::nameOf)
                .distinct()
                .sorted()
                .toList();
        return Optional.of(
                absent.isEmpty()
                        ? "all of the pool's drives are older than " + keeper.file() + " knows them to have been"
                        : "the drives that are here may be outdated, and these missing ones may have newer data: "
                                + String.join(", ", absent));
    }

    /**
     * Begins a run with the records of the drive that has the latest.
     *
     * @param present what each drive that is open had stored
     * @param forced whether an administrator has accepted a loss. The drives that are present then need no quorum
     */
    public static PoolRecords resume(
            SortedMap<String, String> stored,
            Quorum latest,
            List<DriveRecords> present,
            boolean forced,
            Supplier<Collection<OpenDrive>> drives,
            WitnessKeeper witness)
            throws IOException {
        PoolRecords resumed = new PoolRecords(drives, witness, stored, latest);
        long run = Math.max(
                        witness.asFound().promisedRun(),
                        present.stream()
                                .mapToLong(drive -> Math.max(drive.promisedRun(), Quorum.runOf(drive.version())))
                                .max()
                                .orElseThrow())
                + (forced ? FORCED_RUNS : 1);
        if (forced) {
            resumed.voters = present.stream().map(DriveRecords::drive).collect(Collectors.toSet());
        }
        resumed.beginRun(run);
        return resumed;
    }

    private synchronized void beginRun(long run) throws IOException {
        version = Quorum.firstVersionOf(run);
        witness.write(paths(records), run, 0);
        List<Edit> promise = List.of(new Put(Quorum.PROMISED_RUN, Long.toString(run)));
        Set<OpenDrive> promised = onDrives(
                drives.get(),
                drive -> drive.record(store -> {
                    store.commit(promise);
                    return true;
                }));
        changeVoters(promised, records);
        tellWitness(records);
    }

    private static List<String> paths(SortedMap<String, String> content) throws IOException {
        return PoolLayout.DRIVES.load(DriveRecords.readOnly(content)).values().stream()
                .map(DriveEntry::path)
                .toList();
    }

    private void tellWitness(SortedMap<String, String> content) throws IOException {
        witness.write(paths(content), Quorum.runOf(version), committed);
    }

    @Override
    public SortedMap<String, String> withPrefix(String prefix) {
        return new TreeMap<>(records.subMap(prefix, prefix + Character.MAX_VALUE));
    }

    /** Also brings up to date, and makes a voter of, each drive that works and is not one. */
    @Override
    public synchronized void commit(List<Edit> edits) throws IOException {
        SortedMap<String, String> next = new TreeMap<>(records);
        Records.applyAll(edits, next);
        try {
            Set<OpenDrive> reached = write(drives.get(), next, voters, voters);
            if (!idsOf(reached).equals(voters)) {
                changeVoters(reached, next);
            }
        } catch (IOException e) {
            if (doubt == null) {
                LOG.error("The pool cannot record changes: {}", e.getMessage());
            }
            doubt = String.valueOf(e.getMessage());
            throw e;
        }
        records = next;
        doubt = null;
    }

    /**
     * Tells the witness of the drives' paths and of the latest version, and then the drives of each other's version.
     * After this, any earlier copy of a drive is noticed.
     */
    public synchronized void seal() throws IOException {
        tellWitness(records);
        commit(List.of());
    }

    public @Nullable String doubt() {
        return doubt;
    }

    /** Whether a commit would change nothing: all responsive drives vote, and no others. */
    public boolean isSteady() {
        return doubt == null
                && voters.equals(idsOf(
                        drives.get().stream().filter(OpenDrive::isResponsive).toList()));
    }

    public synchronized boolean isOldCopy(DriveRecords drive) {
        return drive.version() < acknowledged.getOrDefault(drive.drive(), 0L);
    }

    /** Changes the voters in two steps. Between them, a start needs a quorum of both the old and the new voters. */
    private void changeVoters(Set<OpenDrive> candidates, SortedMap<String, String> content) throws IOException {
        Set<OpenDrive> remaining = candidates;
        while (true) {
            Set<String> next = idsOf(remaining);
            Set<OpenDrive> reached = write(remaining, content, next, voters);
            if (reached.equals(remaining)) {
                if (Quorum.compareWithHalf(next, voters) == 0) {
                    tellWitness(content);
                }
                voters = next;
                reached = write(remaining, content, next, next);
                if (reached.equals(remaining)) {
                    return;
                }
            }
            remaining = reached;
        }
    }

    /** Writes a new version to the drives, and returns those that have it. They include at least half of the voters. */
    private Set<OpenDrive> write(
            Collection<OpenDrive> to, SortedMap<String, String> content, Set<String> next, Set<String> previous)
            throws IOException {
        version++;
        Quorum quorum = new Quorum(version, next, previous, witness.id(), Map.copyOf(acknowledged));
        Map<OpenDrive, SortedMap<String, String>> before = Map.copyOf(held);
        held.clear();
        Set<OpenDrive> reached = onDrives(
                to,
                drive -> drive.record(store -> {
                    SortedMap<String, String> known = before.get(drive);
                    List<Edit> edits = differences(known == null ? store.withPrefix("") : known, content);
                    edits.addAll(quorum.edits());
                    store.commit(edits);
                    return true;
                }));
        for (OpenDrive drive : reached) {
            held.put(drive, content);
            acknowledged.put(drive.id(), version);
        }
        committed = version;
        return reached;
    }

    private static List<Edit> differences(SortedMap<String, String> before, SortedMap<String, String> after) {
        List<Edit> edits = new ArrayList<>();
        after.forEach((key, value) -> {
            if (!value.equals(before.get(key))) {
                edits.add(new Put(key, value));
            }
        });
        before.keySet().stream()
                .filter(key -> !after.containsKey(key) && !key.startsWith(LOCAL))
                .forEach(key -> edits.add(new Remove(key)));
        return edits;
    }

    /** Runs the write on the drives that work. It waits for a stalled drive only while there is no quorum without it. */
    private Set<OpenDrive> onDrives(Collection<OpenDrive> to, Function<OpenDrive, CompletableFuture<?>> write)
            throws IOException {
        List<OpenDrive> responsive = to.stream().filter(OpenDrive::isResponsive).toList();
        Map<OpenDrive, CompletableFuture<?>> writes = new HashMap<>();
        (isQuorum(responsive) ? responsive : to)
                .stream().filter(OpenDrive::isWorking).forEach(drive -> writes.put(drive, write.apply(drive)));
        Supplier<Set<OpenDrive>> reached = () -> writes.entrySet().stream()
                .filter(one -> Waits.hasSucceeded(one.getValue()))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
        Waits.forAll(
                writes.values(),
                () -> writes.entrySet().stream()
                        .allMatch(one -> one.getValue().isDone()
                                || one.getKey().isLost()
                                || (one.getKey().isStalled() && isQuorum(reached.get()))));
        Set<OpenDrive> result = reached.get();
        if (!isQuorum(result)) {
            throw new IOException("fewer than half of the drives take writes"
                    + writes.entrySet().stream()
                            .filter(one -> !result.contains(one.getKey()))
                            .map(one -> "; " + one.getKey().path() + ": " + Waits.problemOf(one.getValue()))
                            .collect(Collectors.joining())
                    + ": see `blocklane drive list`");
        }
        return result;
    }

    private boolean isQuorum(Collection<OpenDrive> some) {
        return !some.isEmpty() && Quorum.compareWithHalf(idsOf(some), voters) >= 0;
    }

    private static Set<String> idsOf(Collection<OpenDrive> some) {
        return some.stream().map(OpenDrive::id).collect(Collectors.toSet());
    }
}
