package io.blocklane.internal.cli;

import io.blocklane.internal.target.Server;
import io.blocklane.internal.target.admin.Api;
import io.blocklane.internal.target.admin.DamageList;
import io.blocklane.internal.target.catalog.Catalog;
import io.blocklane.internal.target.catalog.CatalogState;
import io.blocklane.internal.target.config.Config;
import io.blocklane.internal.target.store.Store;
import io.blocklane.internal.target.volume.Volumes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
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

    private long checked;

    @Override
    public Integer call() throws IOException {
        Config config = location.config();
        List<String> problems = new ArrayList<>();
        DamageList damage = new DamageList();
        try (Store store = Store.openStill(config.get(Config.DATA_DIR), Server.storeOptions(config));
                Progress progress = output.progress()) {
            CatalogState catalog = Catalog.load(store);
            long total = Math.max(1, store.space().used());
            catalog.readyVolumes().stream()
                    .filter(entry -> store.find(entry.id()).isEmpty())
                    .forEach(entry -> problems.add("the store has no data for '" + entry.name() + "'"));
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
        output.print(
                new Report(checked, problems, damage.blocks(), damage.ranges()),
                "Map and free space: "
                        + (problems.isEmpty() ? "consistent" : "INCONSISTENT\n" + String.join("\n", problems))
                        + "\nPayload: " + ScrubCommand.findings(checked, damage.blocks(), damage.ranges()));
        return problems.isEmpty() && damage.blocks() == 0 ? 0 : ExitStatus.FAILED;
    }
}
