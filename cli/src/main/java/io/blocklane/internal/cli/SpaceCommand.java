package io.blocklane.internal.cli;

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
    @Mixin
    ServerLocation server;

    @Mixin
    Output output;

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
        Api.SpaceView space = limit == null && warnPercent == null
                ? server.connect().get("/space", Api.SpaceView.class)
                : server.connect().put("/space", new Api.NewSpaceLimit(limit, warnPercent), Api.SpaceView.class);
        output.print(
                space,
                Output.columns(List.of(
                        List.of("Used", Sizes.format(space.used())),
                        List.of("Awaiting reclaim", Sizes.format(space.reclaiming())),
                        List.of("Available", Sizes.format(space.available())),
                        List.of("Limit", space.limit() == 0 ? "the disk" : Sizes.format(space.limit())),
                        List.of("State", state(space)))));
        return 0;
    }

    private static String state(Api.SpaceView space) {
        if (space.available() < Volume.MAX_TRANSFER) {
            return "FULL";
        }
        return (space.warning() ? "NEARLY FULL: over " : "under ") + space.warnPercent() + "%";
    }
}
