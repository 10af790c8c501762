package io.blocklane.internal.server.store.metadata;

import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.device.Watermark;
import io.blocklane.internal.server.store.device.WatermarkFile;
import java.io.IOException;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Numbers the writes to the metadata, so that start-up can tell whether RocksDB has lost any.
 *
 * <p>Each write adds a key with its version, and deletes the previous version's key. If the last writes are lost, the
 * version is below that in the watermark file. If writes in the middle are lost, as when one of two write-ahead logs is
 * gone, two version keys remain. The key's value is the watermark at the time of the write, so the metadata also proves
 * how much data had been flushed before that write.
 */
public final class VersionedMetadata implements Metadata {
    private final Metadata inner;
    private final WatermarkFile watermark;
    private volatile long version;

    public VersionedMetadata(Metadata inner, WatermarkFile watermark) throws IOException {
        this.inner = inner;
        this.watermark = watermark;
        version = latestIn(inner);
    }

    static long latestIn(Metadata metadata) throws IOException {
        return versionsIn(metadata).stream()
                .mapToLong(Watermark::metadataVersion)
                .max()
                .orElse(0);
    }

    /** Returns the values of the version keys, ascending. Intact metadata has exactly one, or none in format 1. */
    public static List<Watermark> versionsIn(Metadata metadata) throws IOException {
        List<Watermark> versions = new ArrayList<>();
        metadata.scan(
                Keys.of(Keys.VERSION),
                Keys.end(Keys.VERSION),
                (key, value) -> versions.add(Watermark.decode(ByteBuffer.wrap(value))));
        return versions;
    }

    @Override
    public synchronized void write(MetadataBatch changes) throws IOException {
        long next = version + 1;
        Watermark stamp = watermark.current().withMetadata(next);
        MetadataBatch stamped = new MetadataBatch();
        if (version == 0) {
            stamped.putNumber(Keys.of(Keys.IDENTITY), stamp.store());
            for (byte kind : new byte[] {Keys.EPOCH, Keys.TREE, Keys.VOLUME}) {
                inner.scan(Keys.of(kind), Keys.end(kind), (key, value) -> {
                    stamped.put(Keys.toggleSpare(key), value);
                    return true;
                });
            }
        }
        stamped.addAll(changes);
        changes.forEach(change -> {
            if (Keys.needsSpare(change.key()) && change instanceof MetadataBatch.Change.Put put) {
                stamped.put(Keys.toggleSpare(put.key()), put.value());
            } else if (Keys.needsSpare(change.key())) {
                stamped.delete(Keys.toggleSpare(change.key()));
            }
        });
        inner.write(stamped.delete(Keys.of(Keys.VERSION, version)).put(Keys.of(Keys.VERSION, next), stamp.encode()));
        version = next;
    }

    @Override
    public void sync() throws IOException {
        // Read the version before the sync, which may miss a concurrent write.
        long covered = version;
        inner.sync();
        watermark.raiseMetadata(covered);
        watermark.sync();
    }

    @Override
    public void verify(Pause pause) throws IOException {
        long expected = watermark.current().metadataVersion();
        inner.verify(pause);
        inner.readFromDisk(stored -> {
            List<Watermark> versions = versionsIn(stored);
            if (versions.size() != 1 || versions.get(0).metadataVersion() < expected) {
                throw new StoreDamagedException(
                        "the MANIFEST or the write-ahead log in " + inner.location() + " has lost changes");
            }
        });
    }

    @Override
    public void readFromDisk(Reader reader) throws IOException {
        inner.readFromDisk(reader);
    }

    @Override
    public byte @Nullable [] get(byte[] key) throws IOException {
        return inner.get(key);
    }

    @Override
    public void scan(byte[] from, byte[] to, Visitor visitor) throws IOException {
        inner.scan(from, to, visitor);
    }

    @Override
    public void flush() throws IOException {
        inner.flush();
    }

    @Override
    public @Nullable String damage() {
        return inner.damage();
    }

    @Override
    public String location() {
        return inner.location();
    }

    @Override
    public Duration stalls() throws IOException {
        return inner.stalls();
    }

    @Override
    public void close() throws IOException {
        inner.close();
    }
}
