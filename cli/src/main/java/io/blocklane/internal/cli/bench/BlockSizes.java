package io.blocklane.internal.cli.bench;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The sizes of a job's requests. */
sealed interface BlockSizes {
    int MAX_SIZE = 256 << 20;

    int next(SplittableRandom random);

    /** Returns the smallest size, the largest, and enough others that their common divisors divide every size. */
    IntStream sizes();

    static BlockSizes fixed(String text) {
        return new Split(List.of(new Split.Part((int) Values.number(text, 1, MAX_SIZE), Values.PERCENT)));
    }

    /** Any multiple of the smallest size, up to the largest. */
    record Range(int min, int max) implements BlockSizes {
        /** Parses a range such as {@code 4k-64k}. */
        static Range parse(String text) {
            int[] ends = Stream.of(text.split("[-:]", 2))
                    .mapToInt(end -> (int) Values.number(end, 1, MAX_SIZE))
                    .sorted()
                    .toArray();
            return new Range(ends[0], ends[ends.length - 1] / ends[0] * ends[0]);
        }

        @Override
        public int next(SplittableRandom random) {
            return min * (1 + random.nextInt(max / min));
        }

        @Override
        public IntStream sizes() {
            return IntStream.of(min, max);
        }
    }

    /** A list of sizes, each with its percentage of the requests. */
    record Split(List<Part> parts) implements BlockSizes {
        private static final int MAX_PARTS = 64;

        record Part(int size, double percent) {}

        /** Parses {@code 4k} or {@code 4k/50:64k/}. Sizes without a percentage share the remainder. */
        static Split parse(String text) {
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
            return new Split(entries.stream()
                    .map(entry -> new Part(
                            (int) Values.number(entry.get(0), 1, MAX_SIZE),
                            entry.get(1).isBlank()
                                    ? (double) (Values.PERCENT - given) / open
                                    : (double) Values.number(entry.get(1), 0, Values.PERCENT)))
                    .toList());
        }

        @Override
        public int next(SplittableRandom random) {
            double point = parts.size() == 1 ? 0 : random.nextDouble(Values.PERCENT);
            int index = 0;
            while (index < parts.size() - 1 && (point -= parts.get(index).percent()) >= 0) {
                index++;
            }
            return parts.get(index).size();
        }

        @Override
        public IntStream sizes() {
            return parts.stream().mapToInt(Part::size);
        }
    }
}
