package io.blocklane.internal.server.backup;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.ScratchChanges;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Backs up, restores and imports volumes. Each call blocks until its transfer is complete. */
public final class Backups {
    private static final Logger LOG = LoggerFactory.getLogger(Backups.class);

    /** Receives a backup. The content comes from a snapshot, so it does not change during the call. */
    public interface Receiver {
        void receive(BackupHeader header, ExtentSink.Source content) throws IOException;
    }

    private final Catalog catalog;
    private final Volumes store;
    private final Consumer<VolumeEntry> requireDetached;

    /** @param requireDetached throws if a host is using the volume */
    public Backups(Catalog catalog, Volumes store, Consumer<VolumeEntry> requireDetached) {
        this.catalog = catalog;
        this.store = store;
        this.requireDetached = requireDetached;
    }

    /**
     * @param name a snapshot, or a volume as it is now
     * @param since for an incremental backup, a snapshot of the same volume
     */
    public void send(String name, @Nullable String since, Receiver receiver) throws IOException {
        CatalogState state = catalog.state();
        VolumeEntry entry = state.withContent(name);
        VolumeEntry base = since == null
                ? null
                : state.snapshot(
                        since.contains("@")
                                ? since.replaceFirst("^@", entry.volumeName() + "@")
                                : entry.volumeName() + "@" + since);
        if (base != null && (!base.volumeName().equals(entry.volumeName()) || base.equals(entry))) {
            throw CatalogException.invalid("an incremental backup builds on another snapshot of the same volume");
        }
        String token = catalog.newScratchToken();
        try {
            Volume frozen = entry.moment() == null
                    ? scratch(new ScratchChanges.TakeSnapshot(token, entry.name()), token)
                    : open(entry.id());
            VolumeSpec spec = frozen.spec();
            receiver.receive(
                    new BackupHeader(
                            spec.size(),
                            spec.blockSize(),
                            state.volume(entry.volumeName()).spec().writeBack(),
                            BackupHeader.Snapshot.of(entry),
                            BackupHeader.Snapshot.of(base)),
                    sink -> {
                        copyDifferences(frozen, base, 0, sink);
                        sink.end();
                    });
        } finally {
            drop(token);
        }
    }

    /**
     * Restores a backup. The volume is created or changed only once all of the content has arrived, and is on disk.
     *
     * @param force whether data that the volume has, and the backup does not build on, may be lost
     */
    public void restore(String name, BackupHeader header, boolean force, Placement placement, ExtentSink.Source content)
            throws IOException {
        receive(name, header, force, placement, content, token -> header);
    }

    /**
     * Returns a raw image's header, enlarged to the size of the volume that the image goes into, if that volume is
     * larger.
     */
    public BackupHeader fitted(String name, BackupHeader image) {
        VolumeEntry volume = catalog.state().volumes().get(Names.fold(name));
        return volume == null || volume.spec().size() <= image.size()
                ? image
                : BackupHeader.ofImage(volume.spec().size(), image.blockSize(), image.writeBack());
    }

    /**
     * Like {@link #restore}, for a raw image whose size is known only when its stream ends. The image is staged in a
     * thin volume of the largest size, which is then shrunk.
     */
    public void importStream(String name, BackupHeader largest, boolean force, Placement placement, InputStream image)
            throws IOException {
        RawImage.Reader content = new RawImage.Reader(image, largest.size());
        receive(name, largest, force, placement, content, token -> {
            if (content.length() == 0) {
                throw CatalogException.invalid("the image is empty");
            }
            // A volume shrinks by physical blocks only.
            long filled = BackupHeader.ofImage(content.length(), Volume.PHYSICAL_BLOCK, false)
                    .size();
            BackupHeader arrived = fitted(name, BackupHeader.ofImage(filled, largest.blockSize(), largest.writeBack()));
            catalog.apply(new ScratchChanges.Resize(token, filled));
            catalog.apply(new ScratchChanges.Resize(token, arrived.size()));
            return arrived;
        });
    }

    /** Runs once the staged volume is filled, and returns the header that describes it then. */
    private interface Finisher {
        BackupHeader finish(String token) throws IOException;
    }

    private void receive(
            String name,
            BackupHeader header,
            boolean force,
            Placement placement,
            ExtentSink.Source content,
            Finisher finisher)
            throws IOException {
        VolumeEntry base = check(name, header, force);
        String token = catalog.newScratchToken();
        try {
            StagedVolume sink = new StagedVolume(
                    token,
                    new ScratchChanges.Stage(
                            token,
                            name,
                            header.size(),
                            header.blockSize(),
                            base == null ? null : base.name(),
                            placement));
            content.copyTo(sink);
            // Flush first. Once the catalog has the intent, it is carried out even after a power cut, with whatever
            // data reached the disk.
            sink.io.flush();
            BackupHeader staged = finisher.finish(token);
            BackupHeader.Snapshot snapshot = header.snapshot();
            catalog.apply(
                    new ScratchChanges.Adopt(
                            token,
                            name,
                            Catalog.newWwid(),
                            header.writeBack(),
                            snapshot == null
                                    ? null
                                    : new ScratchChanges.Kept(
                                            snapshot.name(),
                                            Catalog.newWwid(),
                                            new VolumeEntry.Moment(snapshot.id(), snapshot.takenAt()))),
                    () -> check(name, staged, force));
            LOG.info("Restored or imported volume {}", Names.fold(name));
        } finally {
            drop(token);
        }
    }

    /** The scratch volume that a restore fills. */
    private final class StagedVolume implements ExtentSink {
        private final String token;
        private final BufferSlice buffer = BufferSlice.allocateAligned(Volume.MAX_TRANSFER);
        private BlockingIo io;

        StagedVolume(String token, ScratchChanges.Stage stage) throws IOException {
            this.token = token;
            io = new BlockingIo(scratch(stage, token), buffer);
        }

        @Override
        public void data(long offset, ByteBuffer bytes) throws IOException {
            io.write(offset, bytes);
        }

        @Override
        public void hole(long offset, int length) throws IOException {
            if (length > 0) {
                io.discard(offset, length);
            }
        }

        @Override
        public void rewind() throws IOException {
            io = new BlockingIo(scratch(new ScratchChanges.Restage(token), token), buffer);
        }
    }

    /** Throws if {@link #restore} would refuse. */
    public void check(String name, BackupHeader header, boolean force, Placement placement) {
        check(name, header, force);
        var unused = new ScratchChanges.Stage("", name, header.size(), header.blockSize(), null, placement)
                .applyTo(catalog.state());
    }

    /**
     * Throws if the restore is not allowed. Returns the snapshot that an incremental backup builds on, or null for a
     * full backup.
     */
    private @Nullable VolumeEntry check(String name, BackupHeader header, boolean force) {
        CatalogState state = catalog.state();
        String key = Names.check("volume", name);
        if (header.snapshot() != null
                && state.volumes().containsKey(key + "@" + header.snapshot().name())) {
            throw CatalogException.conflict(
                    "snapshot '" + key + "@" + header.snapshot().name()
                            + "' is here already: roll back to it, delete it first, or restore under another name");
        }
        BackupHeader.Snapshot wanted = header.base();
        VolumeEntry base = wanted == null
                ? null
                : state.snapshotsOf(key).stream()
                        .filter(snapshot ->
                                requireNonNull(snapshot.moment()).id().equals(wanted.id()))
                        .findAny()
                        .orElseThrow(
                                () -> CatalogException.conflict("the backup is out of order: it builds on snapshot '"
                                        + wanted.name() + "' of " + Instant.ofEpochMilli(wanted.takenAt())
                                        + ", which volume '" + key + "' does not have"));
        VolumeEntry volume = state.volumes().get(key);
        if (volume != null) {
            requireDetached.accept(volume);
            if (volume.spec().blockSize() != header.blockSize()) {
                throw CatalogException.conflict("volume '" + key + "' has another block size: choose a new name");
            }
            if (!force && base == null && header.size() < volume.spec().size()) {
                throw CatalogException.needsForce("volume '" + key + "' would shrink");
            }
            if (!force
                    && (base == null
                            ? store.holdsData(volume.id())
                            : !store.isUnchangedSince(volume.id(), base.id()))) {
                throw CatalogException.needsForce(
                        "volume '" + key + (base == null ? "' holds data" : "' has changed since '" + base.name() + "'")
                                + ", which would be lost");
            }
        }
        return base;
    }

    /**
     * Feeds a sink with the ranges in which a snapshot differs from its base or, without one, from zeros.
     *
     * @param from the ranges that end at or before this offset are not read
     */
    public void copyDifferences(VolumeEntry snapshot, @Nullable VolumeEntry base, long from, ExtentSink sink)
            throws IOException {
        copyDifferences(open(snapshot.id()), base, from, sink);
    }

    private void copyDifferences(Volume snapshot, @Nullable VolumeEntry base, long from, ExtentSink sink)
            throws IOException {
        BlockingIo io = new BlockingIo(snapshot, Volume.MAX_TRANSFER);
        try (DiskQueue disk = new DiskQueue(() -> {})) {
            store.diff(
                    snapshot.spec().id(),
                    base == null ? OptionalLong.empty() : OptionalLong.of(base.id()),
                    (offset, length, hole) -> {
                        if (hole || offset + length <= from) {
                            sink.hole(offset, hole ? length : 0);
                        } else {
                            sink.data(offset, io.read(offset, length, disk));
                        }
                    });
        }
    }

    private Volume scratch(CatalogChange change, String token) throws IOException {
        catalog.apply(change);
        return open(
                requireNonNull(catalog.state().header().scratch().get(token)).id());
    }

    private Volume open(long id) throws IOException {
        return store.findForTransfer(id)
                .orElseThrow(() -> new IOException("the volume or snapshot was deleted meanwhile"));
    }

    private void drop(String token) {
        try {
            catalog.apply(new ScratchChanges.Drop(token));
        } catch (IOException e) {
            LOG.warn("The space of a transfer stays taken until the next start: {}", e.getMessage());
        }
    }
}
