package io.blocklane.system.bench;

import io.blocklane.system.Shell;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Loads targets in turns, and prints how the first compares with each other one. */
final class Comparison {
    /** With more of a core than this, the client may be what is measured. */
    private static final double CLIENT_LIMIT = 0.9;

    private static final int ROUNDS = 5;
    private static final double FIRST_GUESS_IOPS = 5000;
    private static final String LINE = "%-21s %-11s %-12s %8s %-17s %6s %-13s %7s %7s %7s%n";

    record Row(Job job, Client client) {}

    static List<Row> byFio(List<Job> jobs) {
        return jobs.stream().map(job -> new Row(job, Client.FIO)).toList();
    }

    /** An outside client, which may be the limit and tells no latency, and our own. */
    static List<Row> overTcp(List<Job> jobs) {
        return jobs.stream()
                .flatMap(job -> Stream.of(
                        new Row(job, job.writes() ? Client.QEMU_IMG : Client.ISCSI_PERF), new Row(job, Client.OWN)))
                .toList();
    }

    private record Cell(Row row, Target target) {}

    private record Sample(Client.Run run, double cpuMicros) {}

    private final List<Row> rows;
    private final List<Target> targets;
    private final Map<Cell, Double> lastIops = new HashMap<>();
    private final Map<Cell, List<Sample>> samples = new HashMap<>();

    Comparison(List<Row> rows, List<Target> targets) {
        this.rows = rows;
        this.targets = targets;
        targets.forEach(Target::pause);
    }

    Comparison warmUp(int seconds) {
        System.err.println("Warming up...");
        rows.forEach(row -> targets.forEach(target -> sample(new Cell(row, target), seconds)));
        return this;
    }

    void run(int seconds) {
        String chosen = System.getenv().getOrDefault("ROUNDS", "");
        int rounds = chosen.isEmpty() ? ROUNDS : Integer.parseInt(chosen);
        List<Target> order = new ArrayList<>(targets);
        for (int round = 1; round <= rounds; round++) {
            System.err.println("Round " + round + " of " + rounds + "...");
            for (Row row : rows) {
                for (Target target : order) {
                    Cell cell = new Cell(row, target);
                    samples.computeIfAbsent(cell, unused -> new ArrayList<>()).add(sample(cell, seconds));
                }
            }
            Collections.rotate(order, 1);
        }
        targets.forEach(Target::resume);
        print();
    }

    private Sample sample(Cell cell, int seconds) {
        Target target = cell.target();
        target.resume();
        double before = target.cpuSeconds().getAsDouble();
        Client.Run run = cell.row()
                .client()
                .run(target.address(), cell.row().job(), seconds, lastIops.getOrDefault(cell, FIRST_GUESS_IOPS));
        double cpuMicros = (target.cpuSeconds().getAsDouble() - before) * 1e6 / run.requests();
        target.pause();
        lastIops.put(cell, run.iops());
        if (cell.row().job().writes()) {
            // Or the next target would pay for what this one has left in the cache.
            Shell.run("sync");
        }
        return new Sample(run, cpuMicros);
    }

    private void print() {
        System.out.printf(
                "%n" + LINE,
                "job",
                "client",
                "target",
                "IOPS",
                "range",
                "ratio",
                "range",
                "p99 us",
                "CPU us",
                "client");
        for (Row row : rows) {
            targets.forEach(target -> print(new Cell(row, target)));
        }
        System.out.printf(
                "Medians of the rounds. A ratio is %s's IOPS to that target's, within each round. CPU is per request.%n"
                        + "The last column is the client's use of a core; * means that it may have been the limit.%n",
                targets.get(0).name());
    }

    private void print(Cell cell) {
        List<Sample> own = samples.get(cell);
        List<Sample> first = samples.get(new Cell(cell.row(), targets.get(0)));
        boolean isPeer = !cell.target().equals(targets.get(0));
        Spread iops = spread(own, sample -> sample.run().iops());
        Spread ratio = Spread.of(IntStream.range(0, own.size())
                .mapToDouble(round ->
                        first.get(round).run().iops() / own.get(round).run().iops()));
        double busy = spread(own, sample -> sample.run().busy()).median();
        System.out.printf(
                LINE,
                isPeer ? "" : cell.row().job(),
                isPeer ? "" : cell.row().client().program,
                cell.target().name(),
                iops.median("%.0f"),
                iops.range("%.0f"),
                isPeer ? ratio.median("%.2f") : "",
                isPeer ? ratio.range("%.2f") : "",
                spread(own, sample -> sample.run().p99()).median("%.0f"),
                spread(own, Sample::cpuMicros).median("%.1f"),
                Math.round(100 * busy) + (busy > CLIENT_LIMIT ? "%*" : "% "));
    }

    private static Spread spread(List<Sample> rounds, ToDoubleFunction<Sample> figure) {
        return Spread.of(rounds.stream().mapToDouble(figure));
    }
}
