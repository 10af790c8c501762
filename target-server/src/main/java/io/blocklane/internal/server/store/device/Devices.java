package io.blocklane.internal.server.store.device;

import io.blocklane.internal.server.common.Closeables;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The parts of a store that lie outside RocksDB. */
public record Devices(SlotDevice slots, SlotDevice journal, SlotDevice watermark) implements Closeable {
    public static Devices open(DataDirectory directory) throws IOException {
        List<SlotDevice> opened = new ArrayList<>();
        try {
            for (Path part : List.of(directory.slots(), directory.journal(), directory.watermark())) {
                opened.add(new SlotFiles(part));
            }
            return new Devices(opened.get(0), opened.get(1), opened.get(2));
        } catch (IOException | RuntimeException e) {
            Closeables.closeAll(opened);
            throw e;
        }
    }

    public void requireInPlace() throws IOException {
        slots.requireInPlace();
        journal.requireInPlace();
        watermark.requireInPlace();
    }

    @Override
    public void close() throws IOException {
        Closeables.closeAll(List.of(slots, journal, watermark));
    }
}
