package io.blocklane.internal.cli;

import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.Storage;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogSalvage;
import io.blocklane.internal.server.catalog.Reconciliation;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.replica.ReplicaSalvage;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.pool.StoppedPool;
import io.blocklane.internal.server.store.ReplicaAccess;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.StoreSalvage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "accept-loss",
        description =
                "Let a stopped server go on with what is left of a damaged data directory. What is lost stays lost,"
                        + " so first try to put the missing files back. A node repairs itself, unless it has a group's last copy.")
final class AcceptLossCommand implements Callable<Integer> {
    /**
     * @param changes what has happened to volumes and snapshots as a result
     */
    record Report(List<String> losses, boolean accepted, List<String> changes) {}

    @Mixin
    private ServerLocation location;

    @Mixin
    private Output output;

    @Option(names = "--dry-run", description = "Only say what is lost. The exit status is 1 if anything is.")
    private boolean dryRun;

    @Option(names = "--group", paramLabel = "NUMBER", description = "On a node: the group whose loss to accept.")
    private @Nullable Integer group;

    @Option(
            names = "--drive",
            paramLabel = "NAME",
            description = "With several drives: give that one up for good, with all that only it has. Repeatable.")
    private List<String> givenUp = new ArrayList<>();

    @Override
    public Integer call() throws IOException {
        Config config = location.config();
        Storage.requireMatchingDirectory(config);
        Report report = config.isSet(Config.NODE)
                ? onNode(NodeOptions.of(config, Server.storeOptions(config)))
                : onSingleServer(config);
        List<String> lines = new ArrayList<>(report.losses());
        lines.addAll(report.changes());
        if (lines.isEmpty()) {
            lines.add("Nothing is lost, and nothing was changed.");
        } else if (report.accepted()) {
            lines.add(
                    "The loss is accepted. If it includes writes, their blocks now hold older data or zeros, or fail to read: start"
                            + " the server, run `blocklane scrub start`, and check the file systems on the volumes before you use them.");
        }
        output.print(report, String.join("\n", lines));
        return dryRun && !report.losses().isEmpty() ? ExitStatus.FAILED : 0;
    }

    private Report onSingleServer(Config config) throws IOException {
        if (group != null) {
            throw new IOException("--group is for a node of a cluster, and this is a single server");
        }
        Optional<StoppedPool> pool = StoppedPool.find(Storage.poolOptions(config));
        if (pool.isPresent()) {
            return onPool(pool.get());
        }
        requireNoDrives();
        Path directory = config.get(Config.DATA_DIR);
        StoreOptions options = Server.storeOptions(config);
        List<String> losses = StoreSalvage.findLoss(directory).stream().toList();
        if (dryRun) {
            return new Report(losses, false, List.of());
        }
        Set<Long> cutOff = losses.isEmpty() ? Set.of() : StoreSalvage.acceptLoss(directory, options);
        // This also runs on an undamaged store, since an earlier run may have been interrupted at this point.
        try (Store store = Store.open(directory, options)) {
            List<String> changes = new ArrayList<>(CatalogSalvage.run(store, store, () -> inventory(store)));
            if (!losses.isEmpty()) {
                changes.addAll(describeWhatIsLeft(store, cutOff));
            }
            return new Report(losses, !losses.isEmpty() || !changes.isEmpty(), changes);
        }
    }

    private void requireNoDrives() throws IOException {
        if (!givenUp.isEmpty()) {
            throw new IOException("--drive is for a single server with several drives");
        }
    }

    private Report onPool(StoppedPool pool) throws IOException {
        List<String> losses = new ArrayList<>(pool.findLosses());
        losses.addAll(pool.findConsequences(givenUp));
        if (dryRun) {
            List<String> absent = new ArrayList<>(pool.absentDrives());
            if (!absent.isEmpty()) {
                absent.add("A loss is accepted only if each drive that is not here is given up with --drive.");
            }
            return new Report(losses, false, absent);
        }
        List<String> changes = pool.acceptLoss(givenUp);
        return new Report(losses, !losses.isEmpty() || !changes.isEmpty(), changes);
    }

    private static List<String> describeWhatIsLeft(Store store, Set<Long> cutOff) throws IOException {
        List<String> lines = CatalogRecords.load(store).volumes().values().stream()
                .map(entry -> "'" + entry.name() + "' is left with "
                        + Sizes.format(store.space(entry.id(), List.of()).live()) + " mapped"
                        + (cutOff.contains(entry.id())
                                ? ". It has lost the link to its older blocks, which may be in a recovered volume"
                                : ""))
                .toList();
        return lines.isEmpty() ? List.of("No volume is left.") : lines;
    }

    private static List<Reconciliation.Held> inventory(Store store) throws IOException {
        ReplicaAccess access = store.replicaAccess();
        List<Reconciliation.Held> held = new ArrayList<>();
        for (long id : new TreeSet<>(access.ids())) {
            boolean snapshot = access.isSnapshot(id);
            held.add(new Reconciliation.Held(
                    store.find(id).orElseThrow().spec(),
                    snapshot,
                    snapshot ? access.descendantOf(id).orElse(null) : null,
                    Catalog.newWwid()));
        }
        return held;
    }

    private Report onNode(NodeOptions options) throws IOException {
        requireNoDrives();
        List<Integer> held = ReplicaSalvage.groupsOf(options.drives());
        if (group != null && !held.contains(group)) {
            throw new IOException("this node has no replica of group " + group + ", only of " + held);
        }
        List<String> losses = new ArrayList<>();
        for (int number : group == null ? held : List.of(group)) {
            ReplicaSalvage.findLoss(options.drives(), number)
                    .ifPresent(loss -> losses.add("Group " + number + ": " + loss));
        }
        if (dryRun || losses.isEmpty()) {
            return new Report(losses, false, List.of());
        }
        if (group == null) {
            throw new IOException(
                    String.join("; ", losses)
                            + ". Start the node, and it repairs itself from the other copies. If a group has none, name it with --group");
        }
        ReplicaSalvage.acceptLoss(options, group);
        return new Report(losses, true, List.of());
    }
}
