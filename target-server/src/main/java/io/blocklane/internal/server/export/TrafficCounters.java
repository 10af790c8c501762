package io.blocklane.internal.server.export;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.VolumeIo;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/**
 * Counts the commands of a connection, or of a volume on one transport. Any thread may record, and recording takes no
 * lock.
 */
public final class TrafficCounters {
    /** What a command did to its volume. A command that did several of these counts as the one that is listed last. */
    public enum Operation {
        OTHER,
        READ,
        FLUSH,
        DISCARD,
        WRITE;

        static Operation of(VolumeIo.Op op) {
            return switch (op) {
                case READ -> READ;
                case WRITE, COMPARE_AND_WRITE, OR -> WRITE;
                case DISCARD -> DISCARD;
                case FLUSH -> FLUSH;
                case FIND_EXTENT -> OTHER;
            };
        }
    }

    /** Why a command failed. Unit attentions, miscompares and invalid commands are routine, and are not counted. */
    public enum Fault {
        DAMAGED,
        NO_SPACE,
        UNAVAILABLE,
        DENIED,
        INTERNAL
    }

    /** The commands of one kind that succeeded. */
    public record Totals(long bytes, Latencies.Sample latencies) {
        public static final Totals NONE = new Totals(0, Latencies.Sample.EMPTY);

        /** See {@link Latencies.Sample#plus}. */
        public Totals plus(int factor, Totals other) {
            return new Totals(bytes + factor * other.bytes, latencies.plus(factor, other.latencies));
        }
    }

    private record Counter(LongAdder bytes, Latencies latencies) {}

    private final Map<Operation, Counter> counters = new EnumMap<>(Operation.class);
    private final Map<Fault, LongAdder> faults = new EnumMap<>(Fault.class);

    public TrafficCounters() {
        Stream.of(Operation.values())
                .forEach(operation -> counters.put(operation, new Counter(new LongAdder(), new Latencies())));
        Stream.of(Fault.values()).forEach(fault -> faults.put(fault, new LongAdder()));
    }

    void succeeded(Operation operation, long bytes, long nanos) {
        Counter counter = requireNonNull(counters.get(operation));
        counter.bytes().add(bytes);
        counter.latencies().record(nanos);
    }

    void failed(Fault fault) {
        requireNonNull(faults.get(fault)).increment();
    }

    public Totals totals(Operation operation) {
        Counter counter = requireNonNull(counters.get(operation));
        return new Totals(counter.bytes().sum(), counter.latencies().sample());
    }

    public long failures(Fault fault) {
        return requireNonNull(faults.get(fault)).sum();
    }
}
