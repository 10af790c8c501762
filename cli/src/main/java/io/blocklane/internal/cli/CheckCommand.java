package io.blocklane.internal.cli;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.Adoption;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.Storage;
import io.blocklane.internal.server.admin.DamageList;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.cluster.node.NodeDrives;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.replica.ReplicaSalvage;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.pool.StoppedPool;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.StoreSalvage;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "check",
        description =
                "Check the map, the free space and the payload of a data directory whose server is stopped. It repairs nothing. The exit status is 1 if it finds a fault.")
final class CheckCommand implements Callable<Integer> {
    private static final int MAX_PROBLEMS = 1000;

    record Report(long checked, List<String> problems, long damagedBlocks, List<Api.Damage> damage) {}

    @Mixin
    ServerLocation location;

    @Mixin
    Output output;

    private final List<String> absent = new ArrayList<>();
    private long checked;

    @Override
    public Integer call() throws IOException {
        Config config = location.config();
        Adoption.requireFinished(config);
        List<String> problems = new ArrayList<>();
        DamageList damage = new DamageList();
        Path directory = config.get(Config.DATA_DIR);
        Path groups = NodeOptions.groupsIn(directory);
        Optional<StoppedPool> pool =
                Files.exists(groups) ? Optional.empty() : StoppedPool.find(Storage.poolOptions(config));
        if (Files.exists(groups)) {
            checkNode(new NodeDrives(directory), Server.storeOptions(config), problems, damage);
        } else if (pool.isPresent()) {
            checkPool(pool.get(), Server.storeOptions(config), problems, damage);
        } else {
            try (Store store = Store.openForCheck(directory, Server.storeOptions(config))) {
                CatalogState catalog = CatalogRecords.load(store);
                catalog.readyVolumes().stream()
                        .filter(entry -> store.find(entry.id()).isEmpty())
                        .forEach(entry -> problems.add("the store has no data for '" + entry.name() + "'"));
                check(store, catalog, problems, damage);
            }
        }
        output.print(
                new Report(
                        checked,
                        Stream.concat(absent.stream(), problems.stream()).toList(),
                        damage.blocks(),
                        damage.ranges()),
                absent.stream().map(line -> line + "\n").collect(Collectors.joining()) + "Map and free space: "
                        + (problems.isEmpty() ? "consistent" : "INCONSISTENT\n" + String.join("\n", problems))
                        + "\nPayload: " + ScrubCommand.findings(checked, damage.blocks(), damage.ranges()));
        return absent.isEmpty() && problems.isEmpty() && damage.blocks() == 0 ? 0 : ExitStatus.FAILED;
    }

    private void checkPool(StoppedPool pool, StoreOptions options, List<String> problems, DamageList damage)
            throws IOException {

        absent.addAll(pool.absentDrives());
        problems.addAll(pool.findLosses());
        CatalogState catalog = CatalogRecords.load(pool.records());
        Map<Long, String> names = catalog.namesById();
        for (StoppedPool.Present drive : pool.presentDrives()) {
            if (StoreSalvage.findLoss(drive.directory()).isPresent()) {
                continue;
            }
            try (Store store = Store.openForCheck(drive.directory(), options)) {
                drive.ids().stream()
                        .filter(id -> names.containsKey(id) && store.find(id).isEmpty())
                        .forEach(id ->
                                problems.add("drive " + drive.name() + " has no data for '" + names.get(id) + "'"));
                check(store, catalog, problems, damage);
            }
        }
    }

    private void checkNode(NodeDrives drives, StoreOptions options, List<String> problems, DamageList damage)
            throws IOException {
        CatalogState catalog = CatalogState.EMPTY;
        for (int group : ReplicaSalvage.groupsOf(drives)) {
            Optional<String> loss = ReplicaSalvage.findLoss(drives, group);
            if (loss.isPresent()) {
                problems.add("Group " + group + ": " + loss.get()
                        + ". Start the node, and it copies this replica from another.");
                continue;
            }
            try (Store store = Store.openForCheck(drives.directoryOf(group), options)) {
                // The catalog's group comes first.
                catalog = group == 0 ? CatalogRecords.load(store) : catalog;
                check(store, catalog, problems, damage);
            }
        }
    }

    private void check(Store store, CatalogState catalog, List<String> problems, DamageList damage) throws IOException {
        Map<Long, String> names = catalog.namesById();
        store.nameVolumesBy(id -> names.containsKey(id) ? Names.quote(names.get(id)) : Long.toString(id));
        long total = checked + Math.max(1, store.space().used());
        try (Progress progress = output.progress()) {
            store.check(
                    problem -> {
                        if (problems.size() < MAX_PROBLEMS) {
                            problems.add(problem);
                        }
                    },
                    new Volumes.ScrubVisitor() {
                        @Override
                        public void checked(int bytes) {
                            checked += bytes;
                            progress.moved(checked, total, checked);
                        }

                        @Override
                        public void damaged(long id, long offset) {
                            damage.add(catalog, id, offset);
                        }
                    });
        }
    }
}
