package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "snapshot",
        description = "Take, list, roll back to and delete snapshots. To clone one, see `volume create --from`.")
final class SnapshotCommand {
    private static final String PATH = "/snapshots";

    @Command(description = "Take a snapshot. Those named together are all of one moment.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME@SNAPSHOT", arity = "1..*") List<String> names)
            throws IOException {
        print(output, server.connect().post(PATH, new Api.NewSnapshots(names), Api.SnapshotView[].class));
    }

    @Command(description = "List the snapshots, oldest first. EXCLUSIVE is what deleting that one alone would free.")
    void list(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME", arity = "0..1") @Nullable String volume,
            @Mixin ListingOptions listing,
            @Option(
                            names = "--label",
                            paramLabel = "KEY=VALUE",
                            description = "In place of VOLUME: only the volumes with that label; repeatable.")
                    @Nullable
                    List<String> labels)
            throws IOException {
        print(
                output,
                server.connect()
                        .get(
                                (volume == null ? PATH : "/volumes" + AdminClient.segment(volume) + PATH)
                                        + listing.query(labels),
                                Api.SnapshotView[].class));
    }

    @Command(
            description =
                    "Give a volume a snapshot's content and size. What it holds now is lost unless you give --save-as, but later snapshots stay. No host may be attached.")
    void rollback(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME@SNAPSHOT") String name,
            @Option(
                            names = "--save-as",
                            paramLabel = "SNAPSHOT",
                            description = "Keep what it holds now as that snapshot. A rollback to it undoes this one.")
                    @Nullable
                    String saveAs)
            throws IOException {
        VolumeCommand.print(
                output,
                server.connect()
                        .post(
                                PATH + AdminClient.segment(name) + "/rollback",
                                new Api.Rollback(saveAs),
                                Api.VolumeView.class));
    }

    @Command(description = "Delete a snapshot. Its clones stay, and its space comes back in the background.")
    void delete(
            @Mixin ServerLocation server,
            @Parameters(paramLabel = "VOLUME@SNAPSHOT") String name,
            @Option(names = "--force", description = "Even if it is exported.") boolean force)
            throws IOException {
        server.connect().delete(PATH + AdminClient.segment(name) + "?force=" + force);
    }

    private static void print(Output output, Api.SnapshotView[] snapshots) throws IOException {
        output.printTable(
                List.of(snapshots),
                List.of("NAME", "TAKEN", "SIZE", "DATA", "EXCLUSIVE", "STATE"),
                snapshot -> List.of(
                        snapshot.name(),
                        snapshot.taken(),
                        Sizes.format(snapshot.size()),
                        Sizes.format(snapshot.live()),
                        Sizes.format(snapshot.exclusive()),
                        snapshot.exported() ? "exported" : "not exported"));
    }
}
