package io.blocklane.internal.cli.bench;

import io.blocklane.internal.server.catalog.Names;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Which blocks a random job picks. */
sealed interface Distribution {
    /** Returns a source of block numbers below {@code blocks}. */
    LongSupplier over(long blocks, SplittableRandom random);

    static Distribution parse(String text, boolean randomMap) {
        String[] parts = text.toLowerCase(Locale.ROOT).split(":", 2);
        String argument = parts.length == 1 ? "" : parts[1].strip();
        double number = argument.matches("\\d{1,3}(\\.\\d{1,9})?") ? Double.parseDouble(argument) : -1;
        Distribution distribution =
                switch (parts[0].strip()) {
                    case "random" -> !argument.isEmpty() ? null : randomMap ? new EachOnce() : new Uniform();
                    case "zipf" -> number > 0 && number != 1 && number <= Zipf.MAX_THETA ? new Zipf(number) : null;
                    case "pareto" -> number > 0 && number < 1 ? new Pareto(number) : null;
                    case "normal", "gauss" -> number > 0 && number < Values.PERCENT ? new Normal(number) : null;
                    case "zoned" -> Zoned.parse(argument);
                    default -> null;
                };
        if (distribution == null) {
            throw new IllegalArgumentException(
                    Names.quote(text)
                            + " is not like random, zipf:1.2 (up to 10, not 1), pareto:0.2 (below 1), normal:10 (a percentage) or zoned:80/20:20/80 (each column adds up to 100)");
        }
        return distribution;
    }

    /** Visits every block once before any block is repeated. */
    record EachOnce() implements Distribution {
        @Override
        public LongSupplier over(long blocks, SplittableRandom random) {
            return new LongSupplier() {
                private Shuffle order = new Shuffle(blocks, random.nextLong());
                private long next;

                @Override
                public long getAsLong() {
                    if (next == blocks) {
                        order = new Shuffle(blocks, random.nextLong());
                        next = 0;
                    }
                    return order.at(next++);
                }
            };
        }
    }

    record Uniform() implements Distribution {
        @Override
        public LongSupplier over(long blocks, SplittableRandom random) {
            return () -> random.nextLong(blocks);
        }
    }

    /**
     * A Zipf distribution, sampled by rejection-inversion, which needs no table. The popular blocks are scattered over
     * the range, in the same way for every job.
     */
    record Zipf(double theta) implements Distribution {
        static final int MAX_THETA = 10;

        @Override
        public LongSupplier over(long blocks, SplittableRandom random) {
            Shuffle scatter = new Shuffle(blocks, 0);
            double low = area(1.5) - 1;
            double high = area(blocks + 0.5);
            return () -> {
                while (true) {
                    double point = low + random.nextDouble() * (high - low);
                    long rank =
                            Math.max(1, Math.min(blocks, Math.round(Math.pow(point * (1 - theta), 1 / (1 - theta)))));
                    if (point >= area(rank + 0.5) - Math.pow((double) rank, -theta)) {
                        return scatter.at(rank - 1);
                    }
                }
            };
        }

        private double area(double upTo) {
            return Math.pow(upTo, 1 - theta) / (1 - theta);
        }
    }

    /** A Pareto distribution: the fraction {@code share} of the blocks gets {@code 1 - share} of the requests. */
    record Pareto(double share) implements Distribution {
        @Override
        public LongSupplier over(long blocks, SplittableRandom random) {
            Shuffle scatter = new Shuffle(blocks, 0);
            double power = Math.log(share) / Math.log(1 - share);
            return () -> scatter.at(Math.min(blocks - 1, (long) (blocks * Math.pow(random.nextDouble(), power))));
        }
    }

    /** A normal distribution around the middle of the range, with a deviation of {@code percent} of the range. */
    record Normal(double percent) implements Distribution {
        @Override
        public LongSupplier over(long blocks, SplittableRandom random) {
            return () -> {
                while (true) {
                    double place = random.nextGaussian(0.5, percent / Values.PERCENT);
                    if (place >= 0 && place < 1) {
                        return (long) (place * blocks);
                    }
                }
            };
        }
    }

    /** Consecutive zones, each with its percentage of the requests and of the range. */
    record Zoned(List<Zone> zones) implements Distribution {
        record Zone(int requests, double range) {}

        static @Nullable Zoned parse(String text) {
            List<String> parts = List.of(text.split(":", -1));
            if (parts.size() > Values.PERCENT
                    || !parts.stream().allMatch(part -> part.matches("\\d{1,3}(/\\d{0,3})?"))) {
                return null;
            }
            List<List<String>> pairs = parts.stream()
                    .map(part -> List.of((part + "/").split("/", -1)))
                    .toList();
            // As in fio, the zones without a range share what is left.
            long open = pairs.stream().filter(pair -> pair.get(1).isEmpty()).count();
            int left = Values.PERCENT
                    - pairs.stream()
                            .mapToInt(pair -> Integer.parseInt("0" + pair.get(1)))
                            .sum();
            List<Zone> zones = pairs.stream()
                    .map(pair -> new Zone(
                            Integer.parseInt(pair.get(0)),
                            pair.get(1).isEmpty() ? (double) left / open : Integer.parseInt(pair.get(1))))
                    .toList();
            return zones.stream().mapToInt(Zone::requests).sum() == Values.PERCENT
                            && (open == 0 ? left == 0 : left >= 0)
                    ? new Zoned(zones)
                    : null;
        }

        @Override
        public LongSupplier over(long blocks, SplittableRandom random) {
            return () -> {
                int point = random.nextInt(Values.PERCENT);
                int index = 0;
                double start = 0;
                while ((point -= zones.get(index).requests()) >= 0) {
                    start += zones.get(index++).range();
                }
                return Math.min(blocks - 1, (long)
                        ((start + random.nextDouble() * zones.get(index).range()) * blocks / Values.PERCENT));
            };
        }
    }
}
