package io.blocklane.internal.server.backup.repository;

import io.blocklane.internal.server.backup.ExtentSink;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Feeds a sink with a backup's content, by applying its layers from the lowest up. It takes no claim, so backups of the
 * volume go on meanwhile. If one of them merges a layer away, the reader goes on with the layer that has replaced it.
 * If one sends a backup again, the reader starts over.
 */
public final class ChainReader implements ExtentSink.Source {
    private final Repository.Found found;
    private final Pace pace;

    /** Nothing beyond this offset has been written, so no zeros need be. */
    private long written;

    public ChainReader(Repository.Found found, Pace pace) {
        this.found = found;
        this.pace = pace;
    }

    @Override
    public void copyTo(ExtentSink sink) throws IOException {
        Set<String> applied = new HashSet<>();
        BackupIndex index = found.index();
        List<StoredBackup> rest = remainingLayers(index, applied);
        while (!rest.isEmpty()) {
            StoredBackup layer = rest.get(0);
            try {
                // What a later shrink has cut off reads as zeros, also if the volume has grown again.
                apply(
                        layer,
                        rest.stream()
                                .mapToLong(later -> later.header().size())
                                .min()
                                .orElseThrow(),
                        sink);
                applied.add(layer.id());
                rest = rest.subList(1, rest.size());
            } catch (RepositoryException e) {
                BackupIndex latest = found.folder().readIndex();
                if (latest.reuploads() != index.reuploads()) {
                    sink.rewind();
                    zero(0, written, sink);
                    applied.clear();
                } else if (remainingLayers(latest, applied).stream()
                        .anyMatch(same -> same.layer().equals(layer.layer()))) {
                    throw e;
                }
                index = latest;
                rest = remainingLayers(index, applied);
            }
        }
        sink.end();
    }

    private List<StoredBackup> remainingLayers(BackupIndex index, Set<String> applied) throws RepositoryException {
        List<StoredBackup> chain = index.chainOf(found.backup().id());
        if (chain.isEmpty()) {
            throw found.folder()
                    .repository
                    .failure("no longer has the backup of '"
                            + found.backup().snapshot().name() + "', which has expired meanwhile");
        }
        return chain.stream().dropWhile(layer -> applied.contains(layer.id())).toList();
    }

    private void apply(StoredBackup layer, long limit, ExtentSink sink) throws IOException {
        if (written > 0) {
            sink.rewind();
        }
        LayerReader reader = new LayerReader(found.folder(), layer);
        for (Extent extent = reader.next(); extent != null && extent.offset() < limit; extent = reader.next()) {
            Extent within = extent.clip(0, limit);
            if (within.data() != null) {
                written = Math.max(written, within.end());
                sink.data(within.offset(), within.data());
            } else {
                zero(within.offset(), Math.min(within.end(), written), sink);
            }
            pace.moved(within.data() == null ? 0 : (int) within.length(), within.end());
        }
    }

    private static void zero(long start, long end, ExtentSink sink) throws IOException {
        for (long offset = start; offset < end; offset += Volume.MAX_DISCARD) {
            sink.hole(offset, (int) Math.min(Volume.MAX_DISCARD, end - offset));
        }
    }
}
