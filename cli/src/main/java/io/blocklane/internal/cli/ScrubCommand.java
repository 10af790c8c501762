package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "scrub", description = "Check every stored block against its checksum, while the server runs.")
final class ScrubCommand {
    private static final String PATH = "/scrub";
    private static final long POLL_MILLIS = 250;

    @Command(
            description =
                    "Start a scrub, or change the running one's rate, and wait for it. The exit status is 1 if damage remains, or if replicas or copies differ.")
    int start(
            @Mixin ServerLocation server,
            @Mixin Scope scope,
            @Mixin Output output,
            @Option(
                            names = "--rate",
                            paramLabel = "SIZE",
                            converter = Converters.Bandwidth.class,
                            description = "Bytes a second (default: 200M).")
                    @Nullable
                    Long rate,
            @Option(names = "--no-wait", description = "Leave it running.") boolean noWait)
            throws IOException, InterruptedException {
        AdminClient client = server.connect();
        String path = scope.of(PATH, client);
        Api.ScrubView scrub = client.post(path, new Api.NewScrub(rate), Api.ScrubView.class);
        // A node that has missed the start may answer later, with the result of an earlier scrub.
        String missed = scrub.error();
        try (Progress progress = output.progress()) {
            while (!noWait && scrub.state() == Api.ScrubState.RUNNING) {
                progress.show(
                        (double) scrub.checked() / Math.max(1, scrub.total()),
                        Sizes.format(scrub.checked()) + " checked, " + scrub.damagedBlocks() + " blocks damaged");
                Thread.sleep(POLL_MILLIS);
                scrub = client.get(path, Api.ScrubView.class);
            }
        }
        if (missed != null && !missed.equals(scrub.error())) {
            output.warn("the scrub did not start everywhere: " + missed);
        }
        return report(output, scrub)
                | (missed == null && (noWait || scrub.state() == Api.ScrubState.FINISHED) ? 0 : ExitStatus.FAILED);
    }

    @Command(description = "Show the running scrub, or the last since the server started.")
    int status(@Mixin ServerLocation server, @Mixin Scope scope, @Mixin Output output) throws IOException {
        AdminClient client = server.connect();
        return report(output, client.get(scope.of(PATH, client), Api.ScrubView.class));
    }

    @Command(description = "End the running scrub.")
    void stop(@Mixin ServerLocation server, @Mixin Scope scope) throws IOException {
        AdminClient client = server.connect();
        client.delete(scope.of(PATH, client));
    }

    private static int report(Output output, Api.ScrubView scrub) throws IOException {
        String state =
                switch (scrub.state()) {
                    case NEVER -> "No scrub has run since the server started";
                    case RUNNING ->
                        "Running, through " + Sizes.format(scrub.total())
                                + (scrub.error() == null ? "" : " (" + scrub.error() + ")");
                    case FINISHED -> "Finished";
                    case STOPPED -> "Stopped";
                    case FAILED -> "Failed (" + scrub.error() + ")";
                };
        if (scrub.state() == Api.ScrubState.FAILED && scrub.damagedBlocks() == 0) {
            // A scrub that has failed cannot say that there is no damage.
            state += scrub.checked() > 0 ? " after " + Sizes.format(scrub.checked()) + " checked" : "";
        } else if (scrub.state() != Api.ScrubState.NEVER) {
            state += ": " + findings(scrub);
        }
        output.print(scrub, state);
        boolean sound = scrub.damagedBlocks() == scrub.repairedBlocks()
                && scrub.differingGroups().isEmpty()
                && scrub.differingVolumes().isEmpty();
        return sound && scrub.error() == null ? 0 : ExitStatus.FAILED;
    }

    private static String findings(Api.ScrubView scrub) {
        return findings(scrub.checked(), scrub.damagedBlocks(), scrub.damage())
                + (scrub.repairedBlocks() == 0
                        ? ""
                        : "\nRepaired from other copies: " + scrub.repairedBlocks() + describe(scrub.repaired()))
                + scrub.differingGroups().stream()
                        .map(group -> "\nThe replicas of group " + group + " differ: see `blocklane cluster status`.")
                        .collect(Collectors.joining())
                + (scrub.differingVolumes().isEmpty()
                        ? ""
                        : "\nThe two copies differ: " + Names.list(scrub.differingVolumes())
                                + ". See `blocklane volume show`.");
    }

    static String findings(long checked, long damagedBlocks, List<Api.Damage> damage) {
        return Sizes.format(checked) + " checked, "
                + (damagedBlocks == 0 ? "no damage" : "damaged blocks: " + damagedBlocks)
                + describe(damage);
    }

    private static String describe(List<Api.Damage> damage) {
        return damage.stream()
                .map(range -> "\n" + range.volume() + ": " + range.length() + " bytes at offset " + range.offset())
                .collect(Collectors.joining());
    }
}
