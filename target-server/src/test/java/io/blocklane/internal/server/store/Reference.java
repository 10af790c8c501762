package io.blocklane.internal.server.store;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** What a volume or a snapshot may hold, block by block. */
public final class Reference {
    static final int MAX_BLOCKS = 4 * Layer.ENTRIES;
    private static final byte[] ZEROS = new byte[Block.SIZE];

    /** One block's contents in the order written. It holds one from {@code durable} on after a power cut. */
    static final class History {
        final List<byte[]> versions = new ArrayList<>(List.of(ZEROS));
        int durable;
        int acknowledged;

        void settle(byte[] content) {
            versions.clear();
            versions.add(content);
            durable = 0;
            acknowledged = 0;
        }
    }

    final List<History> blocks = Stream.generate(History::new).limit(MAX_BLOCKS).toList();
    public int size;

    Reference(int size) {
        this.size = size;
    }

    public Reference copy() {
        Reference copy = new Reference(size);
        for (int i = 0; i < MAX_BLOCKS; i++) {
            copy.blocks.get(i).versions.clear();
            copy.blocks.get(i).versions.addAll(blocks.get(i).versions);
            copy.blocks.get(i).durable = blocks.get(i).durable;
            copy.blocks.get(i).acknowledged = blocks.get(i).acknowledged;
        }
        return copy;
    }

    /** Returns each block's new version. */
    Map<History, Integer> write(int offset, byte[] payload) {
        Map<History, Integer> written = new HashMap<>();
        for (int block = offset / Block.SIZE; block * Block.SIZE < offset + payload.length; block++) {
            List<byte[]> versions = blocks.get(block).versions;
            byte[] next = versions.get(versions.size() - 1).clone();
            int from = Math.max(offset, block * Block.SIZE);
            int to = Math.min(offset + payload.length, (block + 1) * Block.SIZE);
            System.arraycopy(payload, from - offset, next, from % Block.SIZE, to - from);
            versions.add(next);
            written.put(blocks.get(block), versions.size() - 1);
        }
        return written;
    }

    /** Fills the whole volume, durably. */
    public void fill(Volume volume, long seed) {
        for (int offset = 0; offset < size; offset += Volume.MAX_TRANSFER) {
            byte[] payload = Io.random(seed + offset, Math.min(Volume.MAX_TRANSFER, size - offset));
            Map<History, Integer> written = write(offset, payload);
            if (new Io(volume, VolumeIo.Op.WRITE, offset, payload.length, payload, true).status()
                    != VolumeIo.Status.OK) {
                return;
            }
            written.forEach((history, version) -> history.durable = history.acknowledged = version);
        }
    }

    void resize(int next) {
        size = next;
        blocks.subList(next / Block.SIZE, MAX_BLOCKS).forEach(history -> history.settle(ZEROS));
    }

    public void flushed() {
        blocks.forEach(history -> history.durable = history.acknowledged);
    }

    /** Returns the first block that holds what it may not, or -1. From then on only what was found is allowed. */
    public int compare(Volume volume, boolean powerFailed) {
        for (int first = 0; first * Block.SIZE < size; first += Layer.ENTRIES) {
            byte[] page = Io.read(
                            volume,
                            (long) first * Block.SIZE,
                            Math.min(Layer.ENTRIES * Block.SIZE, size - first * Block.SIZE))
                    .bytes();
            for (int i = 0; i * Block.SIZE < page.length; i++) {
                ByteBuffer actual = ByteBuffer.wrap(page, i * Block.SIZE, Block.SIZE);
                History history = blocks.get(first + i);
                Optional<byte[]> found = history.versions.stream()
                        .skip(powerFailed ? history.durable : history.acknowledged)
                        .filter(version -> ByteBuffer.wrap(version).equals(actual))
                        .findAny();
                if (found.isEmpty()) {
                    return first + i;
                }
                history.settle(found.get());
            }
        }
        return -1;
    }

    /** After {@link #compare}. */
    public long liveBytes() {
        return Block.SIZE
                * blocks.stream()
                        .filter(history -> !Arrays.equals(history.versions.get(0), ZEROS))
                        .count();
    }
}
