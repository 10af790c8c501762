package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.BackupReader;
import io.blocklane.internal.server.backup.BackupWriter;
import io.blocklane.internal.server.backup.repository.FolderWriter;
import io.blocklane.internal.server.backup.repository.Pace;
import io.blocklane.internal.server.backup.repository.Repository;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Sizes;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "backup",
        description = {
            "Write, check and restore backups of volumes.",
            "A URL names a repository, which the server writes to: s3://BUCKET/PREFIX, with the AWS_* variables, or file:///DIRECTORY. A FILE is on this machine, and may be - for a pipe."
        })
final class BackupCommand {
    private static final int KEY_BYTES = 32;

    @Command(
            description =
                    "Back up a snapshot, or a volume as it is now. A repository gets only what it lacks. Among files, only a snapshot can be the base of later ones.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin RepositoryOptions repository,
            @Mixin JobWatch watch,
            @Parameters(paramLabel = "VOLUME[@SNAPSHOT]") String name,
            @Parameters(paramLabel = "URL|FILE") String destination,
            @Option(
                            names = "--since",
                            paramLabel = "SNAPSHOT",
                            description = "With a file: only what has changed since that one.")
                    @Nullable
                    String since,
            @Option(names = "--force", description = "Write over FILE.") boolean force,
            @Option(names = "--full", description = "With a repository: send all the data again.") boolean full)
            throws IOException, InterruptedException {
        if (BackupTarget.isUrl(destination)) {
            if (since != null) {
                throw new IllegalArgumentException(
                        "a backup to a repository finds its base by itself: leave out --since");
            }
            AdminClient client = server.connect();
            BackupApi.JobView job = watch.await(
                    client,
                    output,
                    client.post(
                            "/backups",
                            new BackupApi.NewBackup(name, repository.request(destination), watch.rate, full),
                            BackupApi.JobView.class));
            output.print(job, JobWatch.describe(List.of(job)));
            return;
        }
        repository.requireUnused();
        watch.requireUnused();
        Transfers transfers = new Transfers(server.connect(), output);
        LocalFiles.write(
                Path.of(destination),
                force,
                channel -> transfers.download(
                        name,
                        since,
                        header ->
                                new BackupWriter(new BufferedOutputStream(Channels.newOutputStream(channel)), header)));
    }

    @Command(
            description =
                    "Restore the newest backup in a repository, or backup files from oldest to newest, into a volume that need not exist. One that is damaged, cut off or out of order changes nothing.")
    void restore(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin PlacementOptions placement,
            @Mixin RepositoryOptions repository,
            @Mixin JobWatch watch,
            @Parameters(index = "0", paramLabel = "VOLUME") String name,
            @Parameters(index = "1..*", arity = "1..*", paramLabel = "URL|FILE") List<String> sources,
            @Option(
                            names = "--from",
                            paramLabel = "VOLUME[@SNAPSHOT]",
                            description =
                                    "With a repository: which backup (default: the newest of the same name, or of its only volume).")
                    @Nullable
                    String from,
            @Option(names = "--force", description = "Even if that loses what the volume holds now.") boolean force)
            throws IOException, InterruptedException {
        if (from == null && sources.stream().noneMatch(BackupTarget::isUrl)) {
            repository.requireUnused();
            watch.requireUnused();
            restoreFiles(
                    new Transfers(server.connect(), output),
                    name,
                    sources.stream().map(Path::of).toList(),
                    force,
                    placement);
            return;
        }
        if (sources.size() > 1) {
            throw new IllegalArgumentException("give either one repository, or files");
        }
        AdminClient client = server.connect();
        BackupApi.NewRestore request = new BackupApi.NewRestore(
                name,
                repository.request(sources.get(0)),
                from,
                force,
                watch.rate,
                placement.replicas,
                placement.groupWith,
                placement.drives.isEmpty() ? null : placement.drives,
                placement.copies());
        BackupApi.JobView job = watch.await(client, output, client.post("/restores", request, BackupApi.JobView.class));
        if (watch.noWait) {
            output.print(job, JobWatch.describe(List.of(job)));
        } else {
            VolumeCommand.print(output, client.get("/volumes" + AdminClient.segment(name), Api.VolumeView.class));
        }
    }

    private static void restoreFiles(
            Transfers transfers, String name, List<Path> files, boolean force, PlacementOptions placement)
            throws IOException {
        Api.VolumeView volume = null;
        Set<String> present = Stream.of(transfers.server().get("/snapshots", Api.SnapshotView[].class))
                .filter(snapshot -> snapshot.volume().equalsIgnoreCase(name))
                .map(Api.SnapshotView::id)
                .collect(Collectors.toSet());
        for (Iterator<Path> rest = files.iterator(); rest.hasNext(); ) {
            Path file = rest.next();
            try (InputStream in = LocalFiles.open(file)) {
                BackupReader reader = new BackupReader(in);
                BackupHeader.Snapshot snapshot = reader.header().snapshot();
                // Skip backups that are already restored, so that an interrupted chain can be run again.
                if (!rest.hasNext() || snapshot == null || !present.contains(snapshot.id())) {
                    volume = transfers.upload(name, reader.header(), force, placement, reader);
                }
            } catch (MalformedException | ExitStatus.Failure | ApiException e) {
                throw new ExitStatus.Failure(
                        ExitStatus.of(e),
                        file + ": " + e.getMessage() + (volume == null ? "" : " (the files before it were restored)"));
            }
        }
        VolumeCommand.print(transfers.output(), requireNonNull(volume));
    }

    @Command(description = "List the backups in a repository, and check that their objects exist. It needs no server.")
    int list(@Mixin Output output, @Mixin RepositoryOptions options, @Parameters(paramLabel = "URL") String url)
            throws IOException {
        try (Repository repository = options.open(url)) {
            return RepositoryReport.list(repository).print(output);
        }
    }

    @Command(description = "Delete backups from a repository. Those that build on them stay whole. It needs no server.")
    void delete(
            @Mixin RepositoryOptions options,
            @Parameters(index = "0", paramLabel = "URL") String url,
            @Parameters(index = "1..*", arity = "1..*", paramLabel = "VOLUME@SNAPSHOT") List<String> names)
            throws IOException {
        try (Repository repository = options.open(url)) {
            Map<String, Set<String>> idsByWwid = new TreeMap<>();
            for (String name : names) {
                Repository.Found found = repository.find(Names.checkSnapshot(name));
                idsByWwid
                        .computeIfAbsent(found.folder().wwid(), unused -> new HashSet<>())
                        .add(found.backup().id());
            }
            for (Map.Entry<String, Set<String>> volume : idsByWwid.entrySet()) {
                new FolderWriter(repository.folderOf(volume.getKey()), Pace.UNLIMITED).expire(volume.getValue());
            }
        }
    }

    @Command(
            description =
                    "Write a new key for an encrypted repository. Keep a copy elsewhere: nothing can be restored without it.")
    void key(@Parameters(paramLabel = "FILE") Path file) throws IOException {
        if (Files.isRegularFile(file)) {
            throw new ExitStatus.Failure(
                    ExitStatus.CONFLICT, file + " exists, and backups may depend on it: choose another name");
        }
        byte[] key = new byte[KEY_BYTES];
        new SecureRandom().nextBytes(key);
        LocalFiles.write(
                file,
                false,
                channel -> Channels.newOutputStream(channel)
                        .write((HexFormat.of().formatHex(key) + "\n").getBytes(UTF_8)));
    }

    @Command(description = "List this server's running and recent backups to repositories, and restores from them.")
    void jobs(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        JobWatch.print(output, List.of(server.connect().get(JobWatch.PATH, BackupApi.JobView[].class)));
    }

    @Command(description = "End a running job. The next backup of that volume resumes it.")
    void cancel(@Mixin ServerLocation server, @Parameters(paramLabel = "JOB") String id) throws IOException {
        server.connect().delete(JobWatch.PATH + AdminClient.segment(id));
    }

    @Command(
            description =
                    "Read a whole repository or a backup file through, and say what it holds. It needs no server.")
    int verify(
            @Mixin Output output, @Mixin RepositoryOptions options, @Parameters(paramLabel = "URL|FILE") String source)
            throws IOException {
        if (!BackupTarget.isUrl(source)) {
            options.requireUnused();
            verifyFile(output, Path.of(source));
            return 0;
        }
        try (Repository repository = options.open(source)) {
            return RepositoryReport.verify(repository, Pace.UNLIMITED).print(output);
        }
    }

    private static void verifyFile(Output output, Path file) throws IOException {
        try (InputStream in = LocalFiles.open(file)) {
            BackupReader reader = new BackupReader(in);
            BackupHeader header = reader.header();
            Transfers.copy(output, header, reader, (offset, bytes) -> {});
            output.print(
                    header,
                    Output.columns(List.of(
                            List.of("State", "whole"),
                            List.of("Size", Sizes.format(header.size())),
                            List.of("Snapshot", describe(header.snapshot())),
                            List.of("Builds on", describe(header.base())))));
        }
    }

    private static String describe(BackupHeader.@Nullable Snapshot snapshot) {
        return snapshot == null ? "none" : snapshot.name() + ", of " + Instant.ofEpochMilli(snapshot.takenAt());
    }
}
