package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.DriveVolume;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.io.Mirrors;
import io.blocklane.internal.server.pool.io.Route;
import io.blocklane.internal.server.pool.io.Router;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.PoolRecords;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.records.VolumeSetEditor;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.SpaceLimit;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The {@link PoolLayout} as last recorded, and what is known of the copies beyond that. Every change of a volume's
 * {@link Route} is made here, under this object's lock. Reading takes no lock.
 *
 * <p>The invariant is that a route includes every copy that any record on a drive may call current. A copy therefore
 * joins the route before it is recorded as current, and leaves it only after it is recorded as outdated. A write that
 * meets a failing copy in between waits in {@link #exclude}.
 */
public final class PoolState implements Mirrors {
    private static final Logger LOG = LoggerFactory.getLogger(PoolState.class);

    private final PoolRecords records;
    private final Router router;
    private final Map<String, OpenDrive> open;

    /** By set, the drive whose copy gets every change, and is about to become current. */
    private final Map<Long, OpenDrive> joining = new ConcurrentHashMap<>();

    /** The sets whose current copies may differ in unacknowledged blocks, each with a token that changes with each cause. */
    private final Map<Long, Object> unsettled = new ConcurrentHashMap<>();

    /** The sets with a promotion whose commit has failed, and may still be on some drives. */
    private final Set<Long> fenced = ConcurrentHashMap.newKeySet();

    private volatile PoolLayout layout;
    private volatile SpaceLimit limit = SpaceLimit.DEFAULT;

    /** @param open the drives that are open, by id. The records read this map, and only this class changes it */
    public PoolState(PoolRecords records, Map<String, OpenDrive> open, Router router) throws IOException {
        this.records = records;
        this.open = open;
        this.router = router;
        layout = PoolLayout.load(records);
    }

    public PoolLayout layout() {
        return layout;
    }

    public PoolRecords records() {
        return records;
    }

    public Router router() {
        return router;
    }

    public Collection<OpenDrive> openDrives() {
        return open.values();
    }

    public Optional<OpenDrive> drive(String id) {
        return Optional.ofNullable(open.get(id));
    }

    /** Those of the drives that are open and take requests. */
    public List<OpenDrive> working(Collection<String> ids) {
        return ids.stream()
                .flatMap(id -> drive(id).stream())
                .filter(OpenDrive::isWorking)
                .toList();
    }

    public boolean isOnline(VolumeSet set) {
        return set.deferred().isEmpty() && !working(set.current()).isEmpty();
    }

    public Optional<Route> routeOf(long id) {
        return layout.setOf(id).map(set -> {
            List<Route.Copy> copies = new ArrayList<>();
            for (String drive : set.current()) {
                copies.add(copyOn(drive, set.deferred().isEmpty() ? open.get(drive) : null, id));
            }
            OpenDrive newcomer = joining.get(set.id());
            if (newcomer != null && !set.current().contains(newcomer.id())) {
                copies.add(copyOn(newcomer.id(), newcomer, id));
            }
            VolumeSet.Member member = set.member(id);
            return new Route.Copies(
                    set.id(),
                    member.spec(),
                    member.snapshot(),
                    List.copyOf(copies),
                    set.current().size(),
                    set.differs(),
                    member.snapshot() || isSettled(set),
                    !fenced.contains(set.id()),
                    this);
        });
    }

    private static Route.Copy copyOn(String id, @Nullable OpenDrive drive, long volume) {
        return new Route.Copy(
                id, drive == null ? null : (DriveVolume) drive.find(volume).orElse(null));
    }

    /** Records a change of the layout, and then routes requests by it. */
    public synchronized void update(UnaryOperator<PoolLayout> change) throws IOException {
        PoolLayout next = change.apply(layout);
        List<Records.Edit> edits = next.editsSince(layout);
        if (edits.isEmpty() && fenced.isEmpty() && records.doubt() == null) {
            return;
        }
        records.commit(edits);
        layout = next;
        fenced.clear();
        joining.entrySet()
                .removeIf(one -> next.set(one.getKey())
                        .filter(set -> set.outdated().containsKey(one.getValue().id()))
                        .isEmpty());
        unsettled
                .keySet()
                .removeIf(id ->
                        next.set(id).filter(set -> set.current().size() > 1).isEmpty());
        router.refresh();
    }

    public void edit(long set, Consumer<VolumeSetEditor> change) throws IOException {
        update(now -> now.edit(set, change));
    }

    /** Makes sure that the drives hold the layout that is in memory, and no other from a commit that failed. */
    public void requireCertain() throws IOException {
        update(now -> now);
    }

    /** Puts a drive into service. If it shares a current copy with an offline drive, the two may differ. */
    public synchronized void admit(OpenDrive drive) {
        layout.sets().stream().filter(set -> set.current().contains(drive.id())).forEach(this::markUnsettled);
        open.put(drive.id(), drive);
        router.refresh();
    }

    /** Takes a lost drive out of service. This does not wait for the lock, because the routes already fail there. */
    public void dismiss(OpenDrive drive) {
        open.remove(drive.id(), drive);
    }

    @Override
    public synchronized boolean exclude(long id, Set<String> drives) throws IOException {
        OpenDrive newcomer = joining.get(id);
        if (newcomer != null && drives.contains(newcomer.id())) {
            endJoining(id);
        }
        VolumeSet set = layout.set(id).orElse(null);
        if (set == null || drives.containsAll(set.current())) {
            return false;
        }
        List<String> failed = set.current().stream().filter(drives::contains).toList();
        if (!failed.isEmpty()) {
            // A drive that is down fails all its sets, and one commit for all of them keeps the pause short.
            update(now -> withoutUnreachable(now.edit(
                    id, editor -> failed.forEach(drive -> editor.demote(drive, now.syncPoint())))));
            LOG.warn(
                    "A mirror goes on without its copy on drive {}: see `blocklane drive list`",
                    String.join(", ", layout.namesOf(failed)));
        }
        return true;
    }

    /** Makes each copy on a drive that is down or stalled outdated, if another current copy is responsive. */
    public synchronized void excludeUnreachable() throws IOException {
        if (joining.values().removeIf(drive -> !drive.isResponsive())) {
            router.refresh();
        }
        update(this::withoutUnreachable);
    }

    private PoolLayout withoutUnreachable(PoolLayout now) {
        Set<String> responsive = open.values().stream()
                .filter(OpenDrive::isResponsive)
                .map(OpenDrive::id)
                .collect(Collectors.toSet());
        return now.with(now.sets().stream()
                .filter(set -> !responsive.containsAll(set.current())
                        && set.current().stream().anyMatch(responsive::contains))
                .map(set -> set.edit(editor -> set.current().stream()
                        .filter(drive -> !responsive.contains(drive))
                        .forEach(drive -> editor.demote(drive, now.syncPoint()))))
                .toList());
    }

    /** Whether nobody needs the drive's answer to a request for this volume any more. */
    public boolean hasGoneOnWithout(OpenDrive drive, long volume) {
        return layout.setOf(volume)
                .filter(set -> !set.current().contains(drive.id()) && !drive.equals(joining.get(set.id())))
                .isPresent();
    }

    public boolean isSettled(VolumeSet set) {
        return set.current().size() == 1 || !unsettled.containsKey(set.id());
    }

    @Override
    public synchronized void unsettle(long id) {
        boolean wasJoining = joining.remove(id) != null;
        if (layout.set(id).filter(this::markUnsettled).isPresent() || wasJoining) {
            router.refresh();
        }
    }

    /** Returns whether that changes the set's routes. */
    private boolean markUnsettled(VolumeSet set) {
        return set.current().size() > 1 && unsettled.put(set.id(), new Object()) == null;
    }

    /** Unsettles every mirror, after a crash. */
    public synchronized void unsettleAll() {
        layout.sets().forEach(this::markUnsettled);
        router.refresh();
    }

    /** Call this before comparing the set's copies, and run the result afterwards. It settles the set, unless there is new cause. */
    public Runnable beginSettling(long id) {
        Object token = unsettled.get(id);
        return () -> {
            synchronized (this) {
                if (token != null && unsettled.remove(id, token)) {
                    router.refresh();
                }
            }
        };
    }

    /** Has the drive's outdated copy get every change that takes its lock from now on. */
    public synchronized void beginJoining(long id, OpenDrive drive) {
        joining.put(id, drive);
        router.refresh();
    }

    public synchronized void endJoining(long id) {
        if (joining.remove(id) != null) {
            router.refresh();
        }
    }

    public boolean isJoining(long id, OpenDrive drive) {
        return drive.equals(joining.get(id));
    }

    /**
     * Makes the joining copy current, and drops the copy that it replaces. The set's volumes must be paused. Returns
     * false if the copy has stopped joining, or if it was made from one that is no longer current.
     */
    public synchronized boolean promote(long id, OpenDrive drive, String source) throws IOException {
        VolumeSet set = layout.set(id).orElse(null);
        if (set == null
                || !isJoining(id, drive)
                || !set.baselineOf(drive.id()).sequences().containsKey(source)) {
            return false;
        }
        VolumeSet promoted = withoutSurplus(set.edit(editor -> editor.promote(drive.id())));
        if (promoted.current().size() > DriveChoice.MAX_COPIES) {
            // The copy that was to stay has just failed, and is about to be recorded as outdated.
            return false;
        }
        try {
            update(now -> now.with(List.of(promoted)));
        } catch (IOException e) {
            fenced.add(id);
            router.refresh();
            throw e;
        }
        return true;
    }

    /** Drops current copies that are not wanted, as far as enough others work. */
    public VolumeSet withoutSurplus(VolumeSet set) {
        for (String drive : set.current()) {
            List<String> others =
                    set.current().stream().filter(other -> !other.equals(drive)).toList();
            if (!set.wanted().contains(drive)
                    && working(others).size() >= set.wanted().size()) {
                return withoutSurplus(set.edit(editor -> editor.drop(drive)));
            }
        }

        return set;
    }

    public void limit(SpaceLimit next) {
        limit = next;
    }

    public SpaceLimit limit() {
        return limit;
    }

    @Override
    public long roomUnderLimit() {
        long room = limit.bytes();
        if (room == 0) {
            return Long.MAX_VALUE;
        }
        for (OpenDrive drive : open.values()) {
            room -= drive.store().usedBytes();
        }
        return room;
    }
}
