package io.blocklane.internal.server.store.metadata;

import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Copies the readable keys of damaged metadata, using two views of its files. Opening them directly loses only the keys
 * around a corrupt block, but needs a current MANIFEST. RocksDB's repairer needs no MANIFEST, but loses whole tables.
 * So the direct view is used where it can be read, and the repaired view fills its gaps.
 */
public final class ReadableKeys {
    private static final byte[] FIRST = {};

    private static final int KEYS_PER_WRITE = 1024;
    /** The search for the end of an unreadable range considers this many leading bytes of a key. */
    private static final int PROBE_BYTES = 64;

    private final Metadata target;
    private MetadataBatch pending = new MetadataBatch();
    private byte[] next = FIRST;

    private ReadableKeys(Metadata target) {
        this.target = target;
    }

    /** @param scratch holds a copy of the files in {@code damaged}, for the repairer to work on */
    public static void copy(Path damaged, Path scratch, Metadata target) throws IOException {
        try (Metadata repaired = openRepaired(scratch);
                Metadata direct = openIfPossible(damaged)) {
            ReadableKeys keys = new ReadableKeys(target);
            if (direct != null && !isOlder(direct, repaired)) {
                keys.copyRange(direct, repaired, Keys.afterAll());
            } else {
                keys.copyRange(repaired, null, Keys.afterAll());
            }
            target.write(keys.pending);
        }
    }

    private static Metadata openRepaired(Path scratch) throws IOException {
        try (Stream<Path> files = Files.list(scratch)) {
            if (files.anyMatch(
                    file -> file.toString().endsWith(".sst") || file.toString().endsWith(".log"))) {
                RocksRepairer.repair(scratch);
            } else {
                DataDirectory.clear(scratch);
            }
        }
        return new RocksMetadata(scratch, true, () -> {});
    }

    private static @Nullable Metadata openIfPossible(Path directory) throws IOException {
        try {
            return RocksMetadata.readOnly(directory);
        } catch (StoreDamagedException e) {
            return null;
        }
    }

    private static boolean isOlder(Metadata direct, Metadata repaired) throws IOException {
        try {
            return VersionedMetadata.latestIn(direct) < VersionedMetadata.latestIn(repaired);
        } catch (StoreDamagedException e) {
            return false;
        }
    }

    private void copyRange(Metadata source, @Nullable Metadata forGaps, byte[] end) throws IOException {
        while (Arrays.compareUnsigned(next, end) < 0) {
            try {
                source.scan(next, end, this::take);
                next = end;
            } catch (StoreDamagedException e) {
                byte[] resume = firstReadableAfter(source, next, end);
                if (forGaps != null) {
                    copyRange(forGaps, null, resume);
                }
                next = resume;
            }
        }
    }

    private boolean take(byte[] key, byte[] value) throws IOException {
        pending.put(key, value);
        next = Arrays.copyOf(key, key.length + 1);
        if (pending.size() == KEYS_PER_WRITE) {
            target.write(pending);
            pending = new MetadataBatch();
        }
        return true;
    }

    /** RocksDB does not report where a corrupt block ends, so this does a binary search, treating keys as numbers. */
    private static byte[] firstReadableAfter(Metadata source, byte[] unreadable, byte[] end) throws IOException {
        BigInteger limit = numberOf(end);
        BigInteger bad = numberOf(unreadable);
        BigInteger good = bad.add(BigInteger.ONE);
        for (BigInteger stride = BigInteger.ONE;
                good.compareTo(limit) < 0 && !isReadable(source, good, end);
                stride = stride.shiftLeft(1)) {
            bad = good;
            good = bad.add(stride).min(limit);
        }
        while (good.subtract(bad).compareTo(BigInteger.ONE) > 0) {
            BigInteger middle = good.add(bad).shiftRight(1);
            if (isReadable(source, middle, end)) {
                good = middle;
            } else {
                bad = middle;
            }
        }
        return good.compareTo(limit) < 0 ? keyOf(good) : end;
    }

    private static boolean isReadable(Metadata source, BigInteger from, byte[] end) throws IOException {
        try {
            source.scan(keyOf(from), end, (key, value) -> false);
            return true;
        } catch (StoreDamagedException e) {
            return false;
        }
    }

    private static BigInteger numberOf(byte[] key) {
        return new BigInteger(1, Arrays.copyOf(key, PROBE_BYTES));
    }

    private static byte[] keyOf(BigInteger number) {
        byte[] digits = number.toByteArray();
        return ByteBuffer.allocate(PROBE_BYTES)
                .put(PROBE_BYTES - digits.length, digits)
                .array();
    }
}
