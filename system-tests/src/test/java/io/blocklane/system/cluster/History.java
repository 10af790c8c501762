package io.blocklane.system.cluster;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.stream.Collectors;

/**
 * What clients did to some blocks, and a check that each block behaved as one register. A block's versions are numbered
 * in the only order in which they can take effect: it has one writer, or is changed by compare-and-write alone. It is then
 * linearizable exactly if no operation that began after another's end stands earlier in that order.
 */
final class History {
    /** The end of a change whose outcome is unknown. */
    static final long NEVER = Long.MAX_VALUE;

    enum Kind {
        WRITE,
        READ,
        /** A compare-and-write that expected this version, which its client had seen, and found a later one. */
        MISCOMPARE
    }

    /** @param stamp tells apart the attempts at one version. Version 0, with stamp 0, is there from the start */
    record Operation(int block, Kind kind, long version, long stamp, long start, long end) {
        /** A write comes before the reads of it. A miscompare saw the next version at the least. */
        long rank() {
            return switch (kind) {
                case WRITE -> 2 * version;
                case READ -> 2 * version + 1;
                case MISCOMPARE -> 2 * version + 2;
            };
        }
    }

    private History() {}

    static List<String> violations(Collection<Operation> all) {
        List<String> found = new ArrayList<>();
        all.stream()
                .collect(Collectors.groupingBy(Operation::block))
                .values()
                .forEach(operations -> check(operations, found));
        return found;
    }

    private static void check(List<Operation> operations, List<String> found) {
        Map<Long, Long> stamps = new HashMap<>(Map.of(0L, 0L));
        Map<List<Long>, Operation> writes = new HashMap<>();
        for (Operation operation : operations) {
            if (operation.kind() == Kind.WRITE) {
                writes.put(List.of(operation.version(), operation.stamp()), operation);
            }
            if (operation.kind() != Kind.MISCOMPARE
                    && operation.end() != NEVER
                    && stamps.computeIfAbsent(operation.version(), version -> operation.stamp()) != operation.stamp()) {
                found.add("two contents for one version: " + operation);
            }
        }
        for (Operation operation : operations) {
            if (operation.kind() != Kind.WRITE) {
                long version = operation.version() + (operation.kind() == Kind.MISCOMPARE ? 1 : 0);
                Operation source = writes.get(List.of(version, stamps.getOrDefault(version, 0L)));
                if (version != 0 && (source == null || source.start() > operation.end())) {
                    found.add("it saw what nobody had written: " + operation);
                }
            }
        }
        checkOrder(
                operations.stream()
                        .filter(operation -> operation.end() != NEVER
                                || Objects.equals(stamps.get(operation.version()), operation.stamp()))
                        .toList(),
                found);
    }

    private static void checkOrder(List<Operation> operations, List<String> found) {
        Queue<Operation> byEnd = operations.stream()
                .sorted(Comparator.comparingLong(Operation::end))
                .collect(Collectors.toCollection(ArrayDeque::new));
        Operation latest = null;
        for (Operation operation : operations.stream()
                .sorted(Comparator.comparingLong(Operation::start))
                .toList()) {
            while (byEnd.element().end() < operation.start()) {
                Operation ended = byEnd.remove();
                latest = latest == null || ended.rank() > latest.rank() ? ended : latest;
            }
            if (latest != null && operation.kind() != Kind.MISCOMPARE && operation.rank() < latest.rank()) {
                found.add("stale or lost: " + operation + " began after " + latest);
            }
        }
    }

    /** The history, with its last read that can be made stale showing the version before. */
    static List<Operation> withStaleRead(List<Operation> history) {
        Map<List<Long>, Operation> writes = history.stream()
                .filter(operation -> operation.kind() == Kind.WRITE && operation.end() != NEVER)
                .collect(Collectors.toMap(
                        write -> List.of((long) write.block(), write.version()), write -> write, (one, other) -> one));
        for (int i = history.size() - 1; i >= 0; i--) {
            Operation read = history.get(i);
            Operation seen = writes.get(List.of((long) read.block(), read.version()));
            Operation older = writes.get(List.of((long) read.block(), read.version() - 1));
            if (read.kind() == Kind.READ && seen != null && older != null && seen.end() < read.start()) {
                List<Operation> planted = new ArrayList<>(history);
                planted.set(
                        i,
                        new Operation(
                                read.block(), Kind.READ, older.version(), older.stamp(), read.start(), read.end()));
                return planted;
            }
        }
        throw new AssertionError("the history has no read after an overwrite");
    }
}
