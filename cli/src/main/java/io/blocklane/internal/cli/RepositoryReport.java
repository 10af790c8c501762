package io.blocklane.internal.cli;

import io.blocklane.internal.server.backup.repository.BackupIndex;
import io.blocklane.internal.server.backup.repository.FolderAudit;
import io.blocklane.internal.server.backup.repository.Pace;
import io.blocklane.internal.server.backup.repository.Repository;
import io.blocklane.internal.server.backup.repository.RepositoryException;
import io.blocklane.internal.server.backup.repository.StoredBackup;
import io.blocklane.internal.server.backup.repository.VolumeFolder;
import io.blocklane.internal.server.backup.repository.VolumeNames;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What {@code backup list} and {@code backup verify} find in a repository. They need no server.
 *
 * @param storedBytes the size of all layers, with those of expired backups that others still build on
 */
record RepositoryReport(List<Entry> backups, long storedBytes, List<String> problems) {
    enum State {
        /** Every object is there. None has been read. */
        COMPLETE,
        VERIFIED,
        INCOMPLETE,
        DAMAGED
    }

    /** @param full whether the backup builds on no other */
    record Entry(
            String volume,
            String snapshot,
            String wwid,
            String taken,
            long size,
            long storedBytes,
            boolean full,
            boolean scheduled,
            State state) {}

    private record Findings(BackupIndex index, Set<String> sound, List<String> problems) {}

    private interface Inspection {
        Findings of(VolumeFolder folder) throws IOException;
    }

    static RepositoryReport list(Repository repository) throws IOException {
        return of(repository, State.COMPLETE, State.INCOMPLETE, folder -> {
            while (true) {
                BackupIndex index = folder.readIndex();
                Set<String> complete = folder.findComplete(index);
                // A layer may be missing only because a merge has replaced it since the index was read.
                if (complete.size() == index.backups().size() && folder.hasEveryCatalog(index)) {
                    return new Findings(index, complete, List.of());
                } else if (folder.readIndex().equals(index)) {
                    return new Findings(
                            index,
                            complete,
                            List.of("objects of volume '" + index.volume()
                                    + "' are missing, or were found damaged: `blocklane backup verify` names them"));
                }
            }
        });
    }

    static RepositoryReport verify(Repository repository, Pace pace) throws IOException {
        return of(repository, State.VERIFIED, State.DAMAGED, folder -> {
            FolderAudit audit = FolderAudit.of(folder, pace);
            return new Findings(audit.index(), audit.restorable(), audit.problems());
        });
    }

    private static RepositoryReport of(Repository repository, State sound, State unsound, Inspection inspection)
            throws IOException {
        List<Entry> entries = new ArrayList<>();
        List<String> problems = new ArrayList<>();
        long storedBytes = 0;
        VolumeNames names = VolumeNames.in(repository);
        for (VolumeFolder folder : repository.folders()) {
            try {
                Findings found = inspection.of(folder);
                for (StoredBackup backup : found.index().kept()) {
                    entries.add(new Entry(
                            names.of(folder, found.index()),
                            backup.snapshot().name(),
                            folder.wwid(),
                            Instant.ofEpochMilli(backup.snapshot().takenAt())
                                    .truncatedTo(ChronoUnit.SECONDS)
                                    .toString(),
                            backup.header().size(),
                            backup.storedBytes(),
                            backup.base() == null,
                            backup.schedule() != null,
                            found.sound().contains(backup.id()) ? sound : unsound));
                }
                storedBytes += found.index().backups().stream()
                        .mapToLong(StoredBackup::storedBytes)
                        .sum();
                problems.addAll(found.problems());
            } catch (RepositoryException e) {
                problems.add(String.valueOf(e.getMessage()));
            }
        }
        entries.sort(Comparator.comparing(Entry::volume));
        return new RepositoryReport(entries, storedBytes, problems);
    }

    /** Returns the exit status. */
    int print(Output output) throws IOException {
        String table = Output.table(
                backups,
                List.of("BACKUP", "TAKEN", "SIZE", "STORED", "KIND", "STATE", "WWID"),
                entry -> List.of(
                        entry.volume() + "@" + entry.snapshot(),
                        entry.taken(),
                        Sizes.format(entry.size()),
                        Sizes.format(entry.storedBytes()),
                        entry.full() ? "full" : "incremental",
                        entry.state() == State.COMPLETE || entry.state() == State.VERIFIED
                                ? Names.fold(entry.state().name())
                                : entry.state().name(),
                        entry.wwid()));
        output.print(
                this,
                table + "\nThe backups take " + Sizes.format(storedBytes) + " in all."
                        + problems.stream()
                                .map(problem -> "\nPROBLEM: " + problem)
                                .collect(Collectors.joining()));
        return problems.isEmpty() ? 0 : ExitStatus.FAILED;
    }
}
