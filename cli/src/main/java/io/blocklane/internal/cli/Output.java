package io.blocklane.internal.cli;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.common.Progress;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Prints a result for people or, with {@code --json}, for programs. */
final class Output {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    void print(Object value, String text) throws IOException {
        command.commandLine()
                .getOut()
                .println(json ? Api.JSON.writerWithDefaultPrettyPrinter().writeValueAsString(value) : text);
    }

    void warn(String warning) {
        command.commandLine().getErr().println("Warning: " + warning);
    }

    Progress progress() {
        return new Progress(command.commandLine().getErr());
    }

    <T> void printTable(List<T> values, List<String> heading, Function<T, List<String>> row) throws IOException {
        print(values, table(values, heading, row));
    }

    static <T> String table(List<T> values, List<String> heading, Function<T, List<String>> row) {
        return columns(
                Stream.concat(Stream.of(heading), values.stream().map(row)).toList());
    }

    static String columns(List<List<String>> rows) {
        int[] widths = IntStream.range(0, rows.get(0).size())
                .map(column -> rows.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElse(0))
                .toArray();
        return rows.stream()
                .map(row -> IntStream.range(0, widths.length)
                        .mapToObj(column -> row.get(column)
                                + " ".repeat(widths[column] - row.get(column).length()))
                        .collect(Collectors.joining("  "))
                        .stripTrailing())
                .collect(Collectors.joining("\n"));
    }
}
