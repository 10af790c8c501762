package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.HomePaths;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "drive", description = "Add, list, drain, replace and remove the server's drives.")
final class DriveCommand {
    static final String PATH = "/drives";

    @Command(
            description = "Add a drive: a directory on a file system of its own, which the server's user can write to.")
    void add(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(paramLabel = "DIR") String directory)
            throws IOException {
        print(
                output,
                server.connect()
                        .post(PATH, new DriveApi.NewDrive(name, absolute(directory)), DriveApi.DriveView[].class));
    }

    private static String absolute(String directory) {
        return HomePaths.resolve(Path.of(""), directory).toAbsolutePath().toString();
    }

    @Command(description = "List the drives, with their state, space, latency and errors.")
    void list(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        print(output, server.connect().get(PATH, DriveApi.DriveView[].class));
    }

    @Command(description = "Move every volume off a drive while hosts go on, and put no new one there.")
    void drain(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin CopyOptions copy,
            @Parameters(paramLabel = "NAME") String name)
            throws IOException, InterruptedException {
        AdminClient client = server.connect();
        client.post(
                PATH + AdminClient.segment(name) + "/drain", new DriveApi.Drain(copy.rate), DriveApi.DriveView[].class);
        copy.await(client, output, volume -> volume.current().contains(Names.fold(name)) || isFilling(volume));
        print(output, client.get(PATH, DriveApi.DriveView[].class));
    }

    /** A mirror whose drive was lost no longer has a copy there, and is getting one elsewhere. */
    private static boolean isFilling(DriveApi.CopiesView volume) {
        return volume.state() == DriveApi.Redundancy.DEGRADED && volume.problem() == null;
    }

    @Command(description = "Add a drive, give it the volumes of an old or a lost one, and then remove that one.")
    void replace(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin CopyOptions copy,
            @Parameters(paramLabel = "OLD") String old,
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(paramLabel = "DIR") String directory)
            throws IOException, InterruptedException {
        AdminClient client = server.connect();
        List<String> before = names(client.get(PATH, DriveApi.DriveView[].class));
        List<String> after = names(client.post(
                PATH + AdminClient.segment(old) + "/replacement",
                new DriveApi.Replacement(name, absolute(directory), copy.rate),
                DriveApi.DriveView[].class));
        if (copy.await(client, output, volume -> volume.drives().contains(Names.fold(name)))) {
            // If the new drive has taken the old one's name, the old one has another by now.
            for (String left : after) {
                if (!left.equals(Names.fold(name)) && (left.equals(Names.fold(old)) || !before.contains(left))) {
                    removeIfListed(client, left);
                }
            }
        }
        print(output, client.get(PATH, DriveApi.DriveView[].class));
    }

    private static List<String> names(DriveApi.DriveView[] drives) {
        return Stream.of(drives).map(DriveApi.DriveView::name).toList();
    }

    /** The server removes a replaced drive by itself, a moment after it is empty. */
    private static void removeIfListed(AdminClient client, String name) throws IOException {
        try {
            client.delete(PATH + AdminClient.segment(name));
        } catch (ApiException e) {
            if (e.reason() != ApiException.Reason.NOT_FOUND) {
                throw e;
            }
        }
    }

    @Command(description = "End a drive's drain or replacement, and have a drive that is down opened again now.")
    void enable(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "NAME") String name)
            throws IOException {
        print(
                output,
                server.connect()
                        .postWithoutTimeout(PATH + AdminClient.segment(name) + "/enable", DriveApi.DriveView[].class));
    }

    @Command(description = "Remove a drive that has been drained, and delete the server's files on it.")
    void remove(@Mixin ServerLocation server, @Parameters(paramLabel = "NAME") String name) throws IOException {
        server.connect().delete(PATH + AdminClient.segment(name));
    }

    private static void print(Output output, DriveApi.DriveView[] drives) throws IOException {
        String table = Output.table(
                List.of(drives),
                List.of("NAME", "STATE", "USED", "AVAILABLE", "VOLUMES", "REQUESTS", "SYNCS", "ERRORS", "PATH"),
                drive -> List.of(
                        drive.name(),
                        state(drive),
                        Sizes.format(drive.used()),
                        Sizes.format(drive.available()),
                        Integer.toString(drive.volumes().size()),
                        describe(drive.requests()),
                        describe(drive.syncs()),
                        Long.toString(drive.errors()),
                        drive.path()));
        output.print(
                drives,
                table
                        + Stream.of(drives)
                                .flatMap(drive -> Stream.concat(
                                                Stream.ofNullable(drive.problem()), drive.warnings().stream())
                                        .map(note -> "\n" + drive.name() + ": " + note))
                                .collect(Collectors.joining()));
    }

    private static String state(DriveApi.DriveView drive) {
        String state = drive.state() == DriveApi.DriveState.ONLINE
                ? "online"
                : drive.state().name().replace('_', ' ');
        return state + (drive.draining() ? ", draining" : "");
    }

    private static String describe(DriveApi.@Nullable Latency latency) {
        return latency == null ? "-" : "mean " + latency.meanMicros() + " us, p99 " + latency.p99Micros();
    }
}
