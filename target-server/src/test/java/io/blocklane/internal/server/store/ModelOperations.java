package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.server.backup.BackupReader;
import io.blocklane.internal.server.backup.BackupWriter;
import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.snapshot.Layer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Picks the changes to the set of volumes, each with what it does to the references. */
public final class ModelOperations {
    private static final int MAX_VOLUMES = 5;
    private static final int MAX_SNAPSHOTS = 7;

    public interface Action {
        void run(Catalog catalog, Backups backups) throws IOException;
    }

    /** @param flushes whether it puts earlier writes on disk; if not, writes may go on beside it */
    public record Operation(String name, Action action, Consumer<Map<String, Reference>> effect, boolean flushes) {}

    private final Random random;
    private final Supplier<Placement> placements;
    private int names;

    public ModelOperations(Random random, Supplier<Placement> placements) {
        this.placements = placements;
        this.random = random;
    }

    public static List<String> volumes(Map<String, Reference> model) {
        return model.keySet().stream().filter(name -> !name.contains("@")).toList();
    }

    private static String volumeOf(String snapshot) {
        return snapshot.split("@", 2)[0];
    }

    private String any(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private int anySize() {
        return (Reference.MAX_BLOCKS - random.nextInt(Layer.ENTRIES + 16)) * Block.SIZE;
    }

    private static Operation of(CatalogChange change, boolean flushes, Consumer<Map<String, Reference>> effect) {
        return new Operation(change.toString(), (catalog, backups) -> catalog.apply(change), effect, flushes);
    }

    public Operation next(Map<String, Reference> model) {
        List<String> volumes = volumes(model);
        List<String> snapshots =
                model.keySet().stream().filter(name -> name.contains("@")).toList();
        int choice = random.nextInt(14);
        if (volumes.size() < 2) {
            return create();
        }
        if (volumes.size() > MAX_VOLUMES || choice == 0) {
            return delete(any(volumes));
        }
        if (snapshots.size() > MAX_SNAPSHOTS || (choice <= 3 && !snapshots.isEmpty())) {
            return delete(any(snapshots));
        }
        if (snapshots.isEmpty() || choice <= 7) {
            return snapshot(Set.copyOf(List.of(any(volumes), any(volumes))));
        }
        String snapshot = any(snapshots);
        return switch (choice) {
            case 8, 9 -> clone(snapshot, model.get(snapshot).size);
            case 10 ->
                of(
                        new VolumeChanges.RollBack(snapshot, null),
                        true,
                        next -> next.put(volumeOf(snapshot), next.get(snapshot).copy()));
            case 11 -> resize(any(volumes), model);
            default -> restore(snapshot, model);
        };
    }

    Operation create() {
        String name = "v" + names++;
        int size = anySize();
        return of(
                new VolumeChanges.Create(name, Catalog.newWwid(), size, 512, names % 2 == 0, null, placements.get()),
                false,
                model -> model.put(name, new Reference(size)));
    }

    public static Operation delete(String name) {
        return of(
                new VolumeChanges.Delete(name, true),
                false,
                model -> model.keySet().removeIf(other -> other.equals(name) || other.startsWith(name + "@")));
    }

    private Operation snapshot(Set<String> volumes) {

        SortedMap<String, String> wwids = new TreeMap<>();
        new TreeSet<>(volumes).forEach(volume -> wwids.put(volume + "@s" + names++, Catalog.newWwid()));
        return of(
                new VolumeChanges.Snapshot(wwids, 0),
                true,
                model -> wwids.keySet()
                        .forEach(name ->
                                model.put(name, model.get(volumeOf(name)).copy())));
    }

    private Operation clone(String snapshot, int size) {
        String name = "v" + names++;
        return of(
                new VolumeChanges.Create(
                        name, Catalog.newWwid(), size, 512, random.nextBoolean(), snapshot, Placement.DEFAULT),
                true,
                model -> model.put(name, model.get(snapshot).copy()));
    }

    private Operation resize(String volume, Map<String, Reference> before) {
        int size = anySize();
        return of(
                new VolumeChanges.Resize(volume, size, true),
                size != before.get(volume).size,
                model -> model.get(volume).resize(size));
    }

    /** Into the volume's mirror: incrementally if the two have a snapshot in common, and at times from a spoilt stream. */
    private Operation restore(String snapshot, Map<String, Reference> before) {
        String source = volumeOf(snapshot);
        String mirror = source + "-mirror";
        if (source.endsWith("-mirror") || before.containsKey(snapshot.replace(source, mirror))) {
            return snapshot(Set.of(source));
        }
        String since = before.keySet().stream()
                .filter(name -> name.startsWith(source + "@") && before.containsKey(name.replace(source, mirror)))
                .findFirst()
                .orElse(null);
        boolean spoilt = random.nextInt(5) == 0;
        return new Operation(
                "restore " + snapshot + " since " + since + (spoilt ? ", spoilt" : ""),
                (catalog, backups) -> {
                    ByteArrayOutputStream stream = new ByteArrayOutputStream();
                    backups.send(
                            snapshot, since, (header, content) -> content.copyTo(new BackupWriter(stream, header)));
                    BackupReader reader = new BackupReader(
                            new ByteArrayInputStream(stream.toByteArray(), 0, stream.size() - (spoilt ? 1 : 0)));
                    try {
                        backups.restore(mirror, reader.header(), true, Placement.DEFAULT, reader);
                        assertThat(spoilt).isFalse();
                    } catch (MalformedException e) {
                        assertThat(spoilt).isTrue();
                    }
                },
                model -> {
                    if (!spoilt) {
                        model.put(mirror, model.get(snapshot).copy());
                        model.put(
                                snapshot.replace(source, mirror),
                                model.get(snapshot).copy());
                    }
                },
                !spoilt);
    }
}
