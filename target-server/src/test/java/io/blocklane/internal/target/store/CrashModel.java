package io.blocklane.internal.target.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeIo.Op;
import io.blocklane.internal.target.volume.VolumeIo.Status;
import io.blocklane.internal.target.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** Runs random changes and crashes against a store, and checks every block against what it may hold. */
final class CrashModel {
    private static final int SECTOR = 512;
    private static final int BLOCKS = 5 * MapPage.ENTRIES;
    private static final int TINY_CACHE = 8 * MapPage.HEAP_BYTES;

    /** One block's contents in the order written. It holds one from {@code durable} on after a power cut. */
    private static final class History {
        final List<byte[]> versions = new ArrayList<>(List.of(new byte[Block.SIZE]));
        int durable;
        int acknowledged;

        byte[] latest() {
            return versions.get(versions.size() - 1);
        }
    }

    private record Pending(Io io, boolean durable, Map<History, Integer> versions) {}

    private final Random random;
    private final SimulatedDisk disk;
    private final List<VolumeSpec> specs = List.of(
            new VolumeSpec(1, (long) BLOCKS * Block.SIZE, SECTOR, false),
            new VolumeSpec(2, (long) BLOCKS * Block.SIZE, SECTOR, true));
    private final Map<VolumeSpec, List<History>> model = new HashMap<>();
    private final long cacheBytes;
    private Store store;

    CrashModel(long seed, SimulatedDisk disk) throws IOException {
        random = new Random(seed);
        this.disk = disk;
        cacheBytes = random.nextBoolean() ? TINY_CACHE : 1 << 20;
        store = disk.openStore(cacheBytes);
        for (VolumeSpec spec : specs) {
            store.create(spec);
            model.put(spec, Stream.generate(History::new).limit(BLOCKS).toList());
        }
    }

    void run(int crashes) throws IOException {
        try {
            for (int i = 0; i < crashes; i++) {
                disk.dieAfter(random.nextInt(150));
                boolean alive = true;
                while (alive) {
                    alive = submitBurst();
                }
                store.close();
                verify(recover());
            }
        } finally {
            store.close();
        }
        verifyOwnership();
    }

    private boolean submitBurst() {
        List<Pending> burst =
                Stream.generate(this::submitOne).limit(1 + random.nextInt(6)).toList();
        boolean alive = true;
        for (Pending pending : burst) {
            if (pending.io().status() != Status.OK) {
                alive = false;
                continue;
            }
            pending.versions().forEach((history, version) -> {
                history.acknowledged = Math.max(history.acknowledged, version);
                history.durable = Math.max(history.durable, pending.durable() ? version : 0);
            });
        }
        return alive;
    }

    private Pending submitOne() {
        VolumeSpec spec = specs.get(random.nextInt(specs.size()));
        Volume volume = store.find(spec.id()).orElseThrow();
        Map<History, Integer> versions = new HashMap<>();
        int choice = random.nextInt(12);
        if (choice == 0) {
            model.get(spec).forEach(history -> versions.put(history, history.acknowledged));
            return new Pending(Io.flush(volume), true, versions);
        }
        int unit = random.nextBoolean() ? SECTOR : Block.SIZE;
        int length = unit * (1 + random.nextInt(random.nextBoolean() ? 3 : 24));
        // Most changes crowd around page boundaries, so that they overlap.
        int offset = Math.min(
                (int) spec.size() - length,
                (random.nextInt(5) * MapPage.ENTRIES + MapPage.ENTRIES - 8) * Block.SIZE + unit * random.nextInt(16));
        byte[] payload = choice <= 2 ? new byte[length] : payload(length);
        for (int block = offset / Block.SIZE; block * Block.SIZE < offset + length; block++) {
            History history = model.get(spec).get(block);
            byte[] next = history.latest().clone();
            int from = Math.max(offset, block * Block.SIZE);
            int to = Math.min(offset + length, (block + 1) * Block.SIZE);
            System.arraycopy(payload, from - offset, next, from % Block.SIZE, to - from);
            history.versions.add(next);
            versions.put(history, history.versions.size() - 1);
        }
        boolean fua = random.nextInt(5) == 0;
        Io io = choice == 1
                ? new Io(volume, Op.DISCARD, offset, length, new byte[0], fua)
                : new Io(volume, Op.WRITE, offset, length, payload, fua);
        return new Pending(io, fua || !spec.writeBack(), versions);
    }

    /** Every block ends in its own CRC32C, so all of them share one checksum, and only XXH3 tells them apart. */
    private byte[] payload(int length) {
        ByteBuffer bytes = ByteBuffer.wrap(Io.random(random.nextLong(), length)).order(ByteOrder.LITTLE_ENDIAN);
        for (int at = 0; at + Block.SIZE <= length; at += Block.SIZE) {
            CRC32C crc = new CRC32C();
            crc.update(bytes.slice(at, Block.SIZE - Integer.BYTES));
            bytes.putInt(at + Block.SIZE - Integer.BYTES, (int) crc.getValue());
        }
        return bytes.array();
    }

    /** Returns whether the power failed at any point. Recovery itself crashes at times. */
    private boolean recover() {
        boolean powerFailed = false;
        while (true) {
            if (random.nextInt(3) > 0) {
                disk.cutPower(random);
                powerFailed = true;
            } else {
                disk.restartProcess();
            }
            if (random.nextInt(3) == 0) {
                disk.dieAfter(random.nextInt(6));
            }
            try {
                store = disk.openStore(cacheBytes);
                return powerFailed;
            } catch (IOException e) {
                assertThat(e).hasMessage("simulated crash");
            }
        }
    }

    private void verify(boolean powerFailed) {
        for (VolumeSpec spec : specs) {
            Volume volume = store.find(spec.id()).orElseThrow(() -> new AssertionError("a volume was lost"));
            long used = 0;
            for (int first = 0; first < BLOCKS; first += MapPage.ENTRIES) {
                byte[] page = Io.read(volume, (long) first * Block.SIZE, MapPage.ENTRIES * Block.SIZE)
                        .bytes();
                for (int i = 0; i < MapPage.ENTRIES; i++) {
                    byte[] actual = Arrays.copyOfRange(page, i * Block.SIZE, (i + 1) * Block.SIZE);
                    History history = model.get(spec).get(first + i);
                    List<byte[]> allowed = history.versions.subList(
                            powerFailed ? history.durable : history.acknowledged, history.versions.size());
                    if (allowed.stream().noneMatch(version -> Arrays.equals(version, actual))) {
                        throw new AssertionError("block " + (first + i) + " of " + spec + " holds what it may not");
                    }
                    history.versions.clear();
                    history.versions.add(actual);
                    history.durable = 0;
                    history.acknowledged = 0;
                    used += Arrays.equals(actual, new byte[Block.SIZE]) ? 0 : Block.SIZE;
                }
            }
            assertThat(volume.usedBytes()).isEqualTo(used);
        }
    }

    /** The slots that the stored map points to are exactly those that the stored bitmaps call owned. */
    private void verifyOwnership() throws IOException {
        List<Long> mapped = new ArrayList<>();
        disk.metadata.scan(Keys.of(Keys.MAP), Keys.end(Keys.MAP), (key, value) -> {
            MapPage page = new MapPage(null, 0);
            page.overlay(value);
            IntStream.range(0, MapPage.ENTRIES)
                    .mapToLong(page::slot)
                    .filter(slot -> slot != MapPage.HOLE)
                    .forEach(mapped::add);
            return true;
        });
        List<Long> owned = new ArrayList<>();
        disk.metadata.scan(Keys.of(Keys.ZONE), Keys.end(Keys.ZONE), (key, value) -> {
            Zone zone = new Zone((int) Keys.number(key, 0), value);
            zone.owned.stream().mapToLong(zone::slot).forEach(owned::add);
            return true;
        });
        assertThat(mapped.stream().sorted().toList()).isEqualTo(owned);
    }
}
