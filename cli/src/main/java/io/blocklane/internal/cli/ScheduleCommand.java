package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.api.BackupApi.ScheduleView;
import io.blocklane.internal.server.catalog.Names;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "schedule", description = "Take snapshots and backups regularly, and delete the old ones.")
final class ScheduleCommand {
    private static final String PATH = "/schedules";

    enum Part {
        VOLUMES,
        LABELS,
        BACKUP
    }

    static final class Definition {
        @Option(
                names = "--volume",
                paramLabel = "VOLUME",
                arity = "1..*",
                split = ",",
                description = "A volume to cover; repeatable.")
        @Nullable
        List<String> volumes;

        @Option(
                names = "--label",
                paramLabel = "KEY=VALUE",
                description = "Also cover each volume that has all these labels; repeatable.")
        @Nullable
        List<String> labels;

        @Option(
                names = "--every",
                paramLabel = "TIME",
                converter = Converters.Interval.class,
                description = "The interval, such as 15m, 1h, 1d or 1w.")
        @Nullable
        Long everySeconds;

        @Option(
                names = "--cron",
                paramLabel = "CALENDAR",
                description = "In place of an interval, five fields as in a crontab, such as '30 2 * * mon-fri'.")
        @Nullable
        String cron;

        @Option(
                names = "--time-zone",
                paramLabel = "ZONE",
                description = "For the calendar and the tiers, such as Europe/Berlin (default: the server's).")
        @Nullable
        String timeZone;

        @Option(names = "--keep", paramLabel = "N", description = "Keep the last N.")
        @Nullable
        Integer last;

        @Option(
                names = "--keep-hourly",
                paramLabel = "N",
                description = "Keep the newest of each of the last N hours that have one.")
        @Nullable
        Integer hourly;

        @Option(names = "--keep-daily", paramLabel = "N", description = "The same for days.")
        @Nullable
        Integer daily;

        @Option(names = "--keep-weekly", paramLabel = "N", description = "The same for weeks, which start on Monday.")
        @Nullable
        Integer weekly;

        @Option(names = "--keep-monthly", paramLabel = "N", description = "The same for months.")
        @Nullable
        Integer monthly;

        @Option(
                names = "--keep-local",
                paramLabel = "N",
                description = "Keep only the last N snapshots on the server, and the rest as backups; 0 for all.")
        @Nullable
        Integer keepLocal;

        @Option(
                names = "--backup-to",
                paramLabel = "URL",
                description =
                        "Back each snapshot up to s3://BUCKET/PREFIX, with this command's AWS_* variables, or to file:///DIRECTORY.")
        @Nullable
        String backupTo;

        @Mixin
        RepositoryOptions repository;

        BackupApi.NewSchedule request(String name, Set<Part> cleared, @Nullable Boolean paused) throws IOException {
            if (backupTo == null && repository.keyFile != null) {
                throw new IllegalArgumentException("--key-file goes with --backup-to");
            }
            return new BackupApi.NewSchedule(
                    name,
                    volumes == null && cleared.contains(Part.VOLUMES) ? List.of() : volumes,
                    labels == null && cleared.contains(Part.LABELS) ? Map.of() : LabelText.parse(labels),
                    everySeconds,
                    cron,
                    timeZone,
                    new BackupApi.Keep(last, hourly, daily, weekly, monthly),
                    keepLocal,
                    backupTo == null ? null : repository.request(backupTo),
                    cleared.contains(Part.BACKUP),
                    paused);
        }
    }

    @Command(description = "Create a schedule. One with an interval has its first run at once.")
    int create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Mixin Definition definition)
            throws IOException {
        BackupApi.NewSchedule request = definition.request(name, Set.of(), null);
        return printSaved(output, request, server.connect().post(PATH, request, ScheduleView.class));
    }

    @Command(
            description =
                    "Replace the parts of a schedule that are named, and keep the rest. A shorter retention deletes at the next run.")
    int set(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Mixin Definition definition,
            @Option(
                            names = "--clear",
                            paramLabel = "volumes|labels|backup",
                            description = "Take that part away; repeatable.")
                    @Nullable
                    Set<Part> cleared,
            @Option(names = "--pause", description = "Run it no more for now.") boolean pause,
            @Option(names = "--resume", description = "Run it again.") boolean resume)
            throws IOException {
        if (pause && resume) {
            throw new IllegalArgumentException("give --pause or --resume, not both");
        }
        BackupApi.NewSchedule request =
                definition.request(name, cleared == null ? Set.of() : cleared, (pause || resume) ? pause : null);
        return printSaved(
                output, request, server.connect().put(PATH + AdminClient.segment(name), request, ScheduleView.class));
    }

    @Command(description = "Take a schedule's snapshots now. Their backups follow in the background.")
    void run(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "NAME") String name)
            throws IOException {
        printWithWarnings(
                output,
                server.connect().post(PATH + AdminClient.segment(name) + "/runs", Map.of(), ScheduleView.class));
    }

    @Command(description = "List the schedules.")
    void list(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        output.printTable(
                List.of(server.connect().get(PATH, ScheduleView[].class)),
                List.of("NAME", "VOLUMES", "WHEN", "KEEPS", "BACKUPS", "LAST RUN", "STATE"),
                schedule -> List.of(
                        schedule.name(),
                        Integer.toString(schedule.covers().size()),
                        when(schedule),
                        keeps(schedule),
                        backups(schedule),
                        Objects.requireNonNullElse(schedule.lastRun(), "never"),
                        state(schedule)));
    }

    @Command(description = "Show one schedule.")
    void show(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "NAME") String name)
            throws IOException {
        print(output, server.connect().get(PATH + AdminClient.segment(name), ScheduleView.class));
    }

    @Command(description = "Delete a schedule. Its snapshots and backups stay until you delete them.")
    void delete(@Mixin ServerLocation server, @Parameters(paramLabel = "NAME") String name) throws IOException {
        server.connect().delete(PATH + AdminClient.segment(name));
    }

    /** Returns the exit status, which tells a script that the repository which it has just named cannot be used. */
    private static int printSaved(Output output, BackupApi.NewSchedule request, ScheduleView schedule)
            throws IOException {
        printWithWarnings(output, schedule);
        return request.backupTo() == null || schedule.failures().isEmpty() ? 0 : ExitStatus.FAILED;
    }

    private static void printWithWarnings(Output output, ScheduleView schedule) throws IOException {
        if (schedule.covers().isEmpty()) {
            output.warn("the schedule covers no volume yet: see `blocklane volume set --label`");
        }
        schedule.failures().forEach(output::warn);
        print(output, schedule);
    }

    private static void print(Output output, ScheduleView schedule) throws IOException {
        output.print(
                schedule,
                Output.columns(List.of(
                        List.of("Schedule", schedule.name()),
                        List.of(
                                "Chooses",
                                String.join(
                                        ", ",
                                        Stream.concat(
                                                        schedule.volumes().stream(),
                                                        schedule.labels().isEmpty()
                                                                ? Stream.empty()
                                                                : Stream.of("volumes with "
                                                                        + String.join(
                                                                                " and ",
                                                                                LabelText.format(schedule.labels()))))
                                                .toList())),
                        List.of("Covers now", schedule.covers().isEmpty() ? "none" : Names.list(schedule.covers())),
                        List.of("When", when(schedule)),
                        List.of("Time zone", schedule.timeZone()),
                        List.of("Keeps", keeps(schedule)),
                        List.of("Backups", backups(schedule)),
                        List.of("Last run", Objects.requireNonNullElse(schedule.lastRun(), "never")),
                        List.of("Next run", Objects.requireNonNullElse(schedule.nextRun(), "none")),
                        List.of("State", state(schedule)))));
    }

    private static String when(ScheduleView schedule) {
        return schedule.everySeconds() == null
                ? String.valueOf(schedule.cron())
                : "every " + Converters.Interval.format(schedule.everySeconds());
    }

    private static String keeps(ScheduleView schedule) {
        BackupApi.Keep keep = schedule.keep();
        return Stream.of(
                                keep.last() + " last",
                                keep.hourly() + " hourly",
                                keep.daily() + " daily",
                                keep.weekly() + " weekly",
                                keep.monthly() + " monthly")
                        .filter(tier -> !tier.startsWith("0 "))
                        .collect(Collectors.joining(", "))
                + (schedule.keepLocal() == 0 ? "" : "; " + schedule.keepLocal() + " on the server");
    }

    private static String backups(ScheduleView schedule) {
        return schedule.backupTo() == null
                ? "none"
                : schedule.backupTo() + (schedule.encrypted() ? " (encrypted)" : "");
    }

    private static String state(ScheduleView schedule) {
        return !schedule.failures().isEmpty()
                ? "FAILED: " + String.join("; ", schedule.failures())
                : schedule.paused() ? "paused" : "ok";
    }
}
