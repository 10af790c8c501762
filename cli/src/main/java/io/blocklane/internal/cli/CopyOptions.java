package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of a command that has volumes copied, and the wait for copies between drives. */
final class CopyOptions {
    private static final long POLL_MILLIS = 250;
    private static final long MAX_SECONDS_SHOWN = 120;

    @Option(
            names = "--rate",
            paramLabel = "SIZE",
            converter = Converters.Bandwidth.class,
            description =
                    "Bytes a second (default: 200M, or in a cluster cluster.fill-rate). Repeat the command to change it.")
    @Nullable
    Long rate;

    @Option(names = "--no-wait", description = "Leave it running. `blocklane volume show` tells how far it has come.")
    boolean noWait;

    /** Waits for the volumes whose copies pass the test. Returns whether it has waited. */
    boolean await(AdminClient client, Output output, Predicate<DriveApi.CopiesView> concerned)
            throws IOException, InterruptedException {
        return await(
                output,
                () -> Stream.of(client.get("/volumes", Api.VolumeView[].class))
                        .filter(volume -> volume.copies() != null && concerned.test(volume.copies()))
                        .toList());
    }

    interface Volumes {
        List<Api.VolumeView> fetch() throws IOException;
    }

    /** @throws IOException once all that are not done have a problem. The server keeps trying */
    boolean await(Output output, Volumes volumes) throws IOException, InterruptedException {
        try (Progress progress = output.progress()) {
            while (!noWait) {
                Map<String, DriveApi.CopiesView> waiting = new TreeMap<>();
                for (Api.VolumeView volume : volumes.fetch()) {
                    if (volume.copies() != null && volume.copies().state() != DriveApi.Redundancy.OK) {
                        waiting.put(volume.name(), volume.copies());
                    }
                }
                if (waiting.isEmpty()) {
                    return true;
                }
                if (waiting.values().stream().allMatch(copies -> copies.problem() != null)) {
                    throw new IOException(
                            "the copy of " + Names.list(List.copyOf(waiting.keySet())) + " cannot finish now, because "
                                    + waiting.values().iterator().next().problem() + ". The server keeps trying");
                }
                show(progress, waiting);
                Thread.sleep(POLL_MILLIS);
            }
        }
        return false;
    }

    private static void show(Progress line, Map<String, DriveApi.CopiesView> waiting) {
        for (Map.Entry<String, DriveApi.CopiesView> volume : waiting.entrySet()) {
            DriveApi.Progress now = volume.getValue().progress();
            if (now != null) {
                line.show(
                        (double) now.bytes() / Math.max(1, now.total()),
                        volume.getKey() + ": " + describe(now)
                                + (waiting.size() > 1 ? "; " + waiting.size() + " volumes to go" : ""));
                return;
            }
        }
    }

    static String describe(DriveApi.Progress progress) {
        Long left = progress.secondsLeft();
        return Sizes.format(progress.bytes()) + " of " + Sizes.format(progress.total()) + " copied"
                + (left == null
                        ? ""
                        : ", " + (left < MAX_SECONDS_SHOWN ? left + " s" : TimeUnit.SECONDS.toMinutes(left) + " min")
                                + " left");
    }
}
