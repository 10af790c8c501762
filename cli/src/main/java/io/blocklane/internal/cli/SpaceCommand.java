package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "space", description = "Show what all volumes take together, or limit that.")
final class SpaceCommand implements Callable<Integer> {
    private static final String PATH = "/space";

    @Mixin
    ServerLocation server;

    @Mixin
    Output output;

    @Mixin
    Scope scope;

    @Option(
            names = "--limit",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "Past this, writes that need more space fail. 0 for none.")
    @Nullable
    Long limit;

    @Option(
            names = "--warn-percent",
            paramLabel = "PERCENT",
            converter = Converters.Percent.class,
            description = "Of the limit or of what the disk can hold, whichever is less. The default is 80.")
    @Nullable
    Integer warnPercent;

    @Override
    public Integer call() throws IOException {
        AdminClient client = server.connect();
        String path = scope.of(PATH, client);
        Api.SpaceView space = limit == null && warnPercent == null
                ? client.get(path, Api.SpaceView.class)
                : client.put(path, new Api.NewSpaceLimit(limit, warnPercent), Api.SpaceView.class);
        output.print(
                space,
                Output.columns(List.of(
                                List.of("Used", Sizes.format(space.used())),
                                List.of("Awaiting reclaim", Sizes.format(space.reclaiming())),
                                List.of("Available", Sizes.format(space.available())),
                                List.of(
                                        "Limit",
                                        space.limit() == 0
                                                ? "the disk"
                                                : Sizes.format(space.limit())
                                                        + (path.equals(PATH) ? "" : " on each node")),
                                List.of("State", state(space))))
                        + (space.missingNodes().isEmpty()
                                ? ""
                                : "\nThe figures leave out " + String.join(", ", space.missingNodes())
                                        + ", which did not answer."));
        return 0;
    }

    private static String state(Api.SpaceView space) {
        if (space.available() < Volume.MAX_TRANSFER) {
            return "FULL";
        }
        return (space.warning() ? "NEARLY FULL: over " : "under ") + space.warnPercent() + "%";
    }
}
