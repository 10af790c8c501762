package io.blocklane.internal.cli;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.BackupReader;
import io.blocklane.internal.server.backup.BackupWriter;
import io.blocklane.internal.server.config.Sizes;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "backup", description = "Write, check and restore backups of volumes. FILE may be - for a pipe.")
final class BackupCommand {
    @Command(
            description =
                    "Back up a snapshot, or a volume as it is now. Only a snapshot can be the base of later ones.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "VOLUME[@SNAPSHOT]") String name,
            @Parameters(paramLabel = "FILE") Path file,
            @Option(names = "--since", paramLabel = "SNAPSHOT", description = "Only what has changed since that one.")
                    @Nullable
                    String since,
            @Option(names = "--force", description = "Write over FILE.") boolean force)
            throws IOException {
        Transfers transfers = new Transfers(server.connect(), output);
        LocalFiles.write(
                file,
                force,
                channel -> transfers.download(
                        name,
                        since,
                        header ->
                                new BackupWriter(new BufferedOutputStream(Channels.newOutputStream(channel)), header)));
    }

    @Command(
            description =
                    "Restore backups, oldest first, into a volume that need not exist. One that is damaged, cut off or out of order changes nothing.")
    void restore(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin PlacementOptions placement,
            @Parameters(index = "0", paramLabel = "VOLUME") String name,
            @Parameters(index = "1..*", arity = "1..*", paramLabel = "FILE") List<Path> files,
            @Option(names = "--force", description = "Even if that loses what the volume holds now.") boolean force)
            throws IOException {
        Transfers transfers = new Transfers(server.connect(), output);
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
        VolumeCommand.print(output, requireNonNull(volume));
    }

    @Command(description = "Read a backup through, and say what it holds. It needs no server.")
    void verify(@Mixin Output output, @Parameters(paramLabel = "FILE") Path file) throws IOException {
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
