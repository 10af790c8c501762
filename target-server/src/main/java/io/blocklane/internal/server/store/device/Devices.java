package io.blocklane.internal.server.store.device;

import io.blocklane.internal.server.common.Closeables;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The parts of a store that lie outside RocksDB. */
public record Devices(SlotDevice slots, SlotDevice journal, SlotDevice watermark) implements Closeable {
    public static Devices open(DataDirectory directory) throws IOException {
        return open(directory, DataPath.PLAIN);
    }

    /** @param payloadPath how to read and write the slot files. If that is direct, the journal can write through */
    public static Devices open(DataDirectory directory, DataPath payloadPath) throws IOException {
        List<SlotDevice> opened = new ArrayList<>();
        try {
            opened.add(new SlotFiles(directory.slots(), payloadPath, false));
            opened.add(new SlotFiles(directory.journal(), DataPath.PLAIN, payloadPath.isDirect()));
            opened.add(new SlotFiles(directory.watermark(), DataPath.PLAIN, false));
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

    public boolean hasDeletedFiles() {
        return slots.hasDeletedFiles() || journal.hasDeletedFiles() || watermark.hasDeletedFiles();
    }

    @Override
    public void close() throws IOException {
        Closeables.closeAll(List.of(slots, journal, watermark));
    }
}
