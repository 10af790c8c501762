package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.server.backup.repository.BackupIndex;
import java.io.IOException;
import java.nio.file.Path;
import java.time.DayOfWeek;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Runs a tiered schedule with backups to S3 on a stepped clock, and checks what is kept. {@code scripts/torture} runs it. */
public final class Year {
    private static final LocalDateTime START = LocalDateTime.parse("2027-01-01T00:00");
    private static final DateTimeFormatter NAME = DateTimeFormatter.ofPattern("'tiers-'uuuuMMdd-HHmmss");

    private Year() {}

    /** The arguments are a folder and a number of days. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        try (S3Server s3 = new S3Server(folder.resolve("s3"))) {
            System.out.println(run(s3, folder.resolve("data"), Integer.parseInt(arguments[1]), 1));
        }
    }

    /** @param hours between two runs; a divisor of 24 */
    static String run(S3Server s3, Path directory, int days, int hours) throws IOException {
        String repository = S3Server.repository(s3.endpoint(), "year");
        Map<String, Integer> checksums = new HashMap<>();
        try (SteppedServer server =
                new SteppedServer(directory, START.toInstant(ZoneOffset.UTC), UnaryOperator.identity())) {
            Disk disk = new Disk(server.cli, "disk", 4 * Disk.MIB);
            disk.write(0, disk.content.length);
            server.cli.run("snapshot create disk@mine");
            Disk.call(
                    server.cli,
                    "POST /v1/schedules {'name': 'tiers', 'volumes': ['disk'], 'every_seconds': %d, 'time_zone': 'UTC', 'backup_to': %s, 'keep': {'hourly': 6, 'daily': 7, 'weekly': 4, 'monthly': 12}}"
                            .formatted(hours * 3600, repository),
                    Object.class);
            List<LocalDateTime> runs = Stream.iterate(
                            START, time -> time.isBefore(START.plusDays(days)), time -> time.plusHours(hours))
                    .toList();
            for (LocalDateTime run : runs) {
                server.setClock(run.toInstant(ZoneOffset.UTC));
                checksums.put(NAME.format(run), disk.checksum());
                disk.writeSomewhere(4 * Disk.BLOCK);
            }
            List<String> expected = expected(runs, hours).map(NAME::format).toList();
            assertThat(server.cli
                            .json("schedule show tiers", BackupApi.ScheduleView.class)
                            .failures())
                    .isEmpty();
            assertThat(disk.snapshots())
                    .isEqualTo(
                            Stream.concat(Stream.of("mine"), expected.stream()).toList());
            BackupIndex index = s3.indexOf("year");
            assertThat(index.kept()).map(backup -> backup.snapshot().name()).isEqualTo(expected);
            for (String name : expected) {
                assertThat(Disk.checksumOf(server.cli, "disk@" + name))
                        .as("snapshot %s", name)
                        .isEqualTo(checksums.get(name));
                assertThat(disk.restore(repository, name)).as("backup %s", name).isEqualTo(checksums.get(name));
            }
            s3.assertNoOrphanIn("year");
            return "%d runs kept the %d expected snapshots and backups, in %d layers, and each has the right bytes"
                    .formatted(runs.size(), expected.size(), index.backups().size());
        }
    }

    /** Works the tiers out from the calendar, and not by pruning run by run as the server does. */
    private static Stream<LocalDateTime> expected(List<LocalDateTime> runs, int hours) {
        LocalDateTime last = runs.get(runs.size() - 1);
        List<LocalDateTime> dayEnds =
                runs.stream().filter(run -> run.getHour() == 24 - hours).toList();
        return Stream.of(
                        lastOf(runs, 6),
                        lastOf(dayEnds, 7),
                        lastOf(
                                dayEnds.stream()
                                        .filter(run -> run.getDayOfWeek() == DayOfWeek.SUNDAY || run.equals(last))
                                        .toList(),
                                4),
                        lastOf(
                                dayEnds.stream()
                                        .filter(run -> run.plusDays(1).getDayOfMonth() == 1 || run.equals(last))
                                        .toList(),
                                12))
                .flatMap(List::stream)
                .distinct()
                .sorted();
    }

    private static List<LocalDateTime> lastOf(List<LocalDateTime> runs, int count) {
        return runs.subList(Math.max(0, runs.size() - count), runs.size());
    }
}
