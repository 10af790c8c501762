package io.blocklane.internal.server.store.map;

import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tracks whether damage has been found. The flag is stored in the metadata, so that a restart does not clear it. */
public final class DamageTracker {
    private static final Logger LOG = LoggerFactory.getLogger(DamageTracker.class);
    private static final long LOG_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Metadata metadata;
    private volatile boolean known;
    private volatile LongFunction<String> names = Long::toString;
    private volatile @Nullable String inconsistency;
    private long failures;
    private long lastLogged = System.nanoTime() - LOG_INTERVAL_NANOS;

    public DamageTracker(Metadata metadata) throws IOException {
        this.metadata = metadata;
        known = metadata.get(Keys.of(Keys.DAMAGE)) != null;
    }

    public void nameVolumesBy(LongFunction<String> next) {
        names = next;
    }

    public @Nullable String metadataDamage() {
        String found = metadata.damage();
        return found == null ? inconsistency : found;
    }

    /** Records metadata damage, whether the store's own checks or RocksDB found it. */
    public synchronized void foundInMetadata(StoreDamagedException cause) {
        inconsistency = cause.loss();
        failures++;
        LOG.error("The metadata is damaged: {}", cause.getMessage());
        remember();
    }

    synchronized void found(StoredVolume volume, IOException cause) {
        failures++;
        if (System.nanoTime() - lastLogged >= LOG_INTERVAL_NANOS) {
            lastLogged = System.nanoTime();
            LOG.error("Volume {} is damaged: {}", names.apply(volume.spec().id()), cause.getMessage());
        }
        remember();
    }

    private void remember() {
        if (!known) {
            known = true;
            store(new MetadataBatch().put(Keys.of(Keys.DAMAGE), new byte[0]));
        }
    }

    /** Clears the damage flag after a full scrub, unless the count of failures has risen since the scrub began. */
    public synchronized void forgetUnlessFoundSince(long earlierFailures) {
        if (known && failures == earlierFailures) {
            known = false;
            store(new MetadataBatch().delete(Keys.of(Keys.DAMAGE)));
        }
    }

    private void store(MetadataBatch note) {
        try {
            metadata.write(note);
        } catch (IOException e) {
            LOG.warn("A restart will forget whether there is damage: {}", e.getMessage());
        }
    }

    public boolean isKnown() {
        return known || metadataDamage() != null;
    }

    public synchronized long failures() {
        return failures;
    }
}
