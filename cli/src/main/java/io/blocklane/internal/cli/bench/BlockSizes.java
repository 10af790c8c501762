package io.blocklane.internal.cli.bench;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The sizes of a job's requests, and the percentage that each has. */
record BlockSizes(List<Part> parts) {
    private static final int MAX_SIZE = 256 << 20;
    private static final int MAX_PARTS = 64;

    record Part(int size, double percent) {}

    /** {@code 4k}, or {@code 4k/50:64k/}, where those without a percentage share what is left. */
    static BlockSizes parse(String text) {
        List<List<String>> entries = Stream.of(text.split(":", -1))
                .map(entry -> List.of((entry.contains("/") ? entry : entry + "/").split("/", 2)))
                .toList();
        long open = entries.stream().filter(entry -> entry.get(1).isBlank()).count();
        long given = entries.stream()
                .filter(entry -> !entry.get(1).isBlank())
                .mapToLong(entry -> Values.number(entry.get(1), 0, Values.PERCENT))
                .sum();
        if (entries.size() > MAX_PARTS || given > Values.PERCENT || (open == 0 && given < Values.PERCENT)) {
            throw new IllegalArgumentException(
                    "it takes up to " + MAX_PARTS + " sizes whose percentages add up to 100, as in 4k/80:64k/20");
        }
        return new BlockSizes(entries.stream()
                .map(entry -> new Part(
                        (int) Values.number(entry.get(0), 1, MAX_SIZE),
                        entry.get(1).isBlank()
                                ? (double) (Values.PERCENT - given) / open
                                : (double) Values.number(entry.get(1), 0, Values.PERCENT)))
                .toList());
    }

    int next(SplittableRandom random) {
        double point = parts.size() == 1 ? 0 : random.nextDouble(Values.PERCENT);
        int index = 0;
        while (index < parts.size() - 1 && (point -= parts.get(index).percent()) >= 0) {
            index++;
        }
        return parts.get(index).size();
    }

    IntStream sizes() {
        return parts.stream().mapToInt(Part::size);
    }
}
