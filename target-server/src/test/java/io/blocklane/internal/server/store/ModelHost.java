package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.zip.CRC32C;

/**
 * Keeps a few random requests in flight, and notes in the references what has been acknowledged. It submits some of
 * them as a poller does. Such a write may overtake others, so it overlaps no other write in flight.
 */
public final class ModelHost {
    static final String TASK = "host";
    private static final int SECTOR = 512;
    private static final int MAX_IN_FLIGHT = 6;

    public record Disk(Volume volume, Reference reference) {}

    /** @param versions for a change, each block's new version; for a read, the oldest that it may return */
    private record Pending(Io io, Kind kind, boolean durable, Map<Reference.History, Integer> versions) {}

    private enum Kind {
        READ,
        FLUSH,
        MISCOMPARE,
        ORDERED_CHANGE,
        UNORDERED_CHANGE
    }

    private final Random random;
    private final SimulatedSlots device;
    private final List<Disk> disks;
    private final List<Pending> inFlight = new ArrayList<>();
    private int requestsLeft;
    private boolean crashed;

    /** For a pool, whose stores never see the host's thread as a poller. */
    public ModelHost(Random random, List<Disk> disks, int requests) {
        this(random, new SimulatedDisk(Path.of("")).slots, disks, requests);
    }

    ModelHost(Random random, SimulatedSlots device, List<Disk> disks, int requests) {
        this.device = device;
        this.random = random;
        this.disks = disks;
        requestsLeft = disks.isEmpty() ? 0 : requests;
    }

    /** Runs {@code meanwhile} beside the requests, and returns whether the store has answered them all. */
    boolean run(SeededScheduler scheduler, Runnable meanwhile) {
        scheduler.newWorker(TASK, () -> step(scheduler::runLater)).start();
        meanwhile.run();
        scheduler.runUntil(this::isDone);
        return !crashed;
    }

    /** As {@link #run}, against stores that have threads of their own. */
    public boolean runInRealTime() {
        while (step(null) != StoreScheduler.DONE) {
            inFlight.stream().findFirst().ifPresent(oldest -> oldest.io().status());
        }
        return !crashed;
    }

    private boolean isDone() {
        return inFlight.isEmpty() && (requestsLeft == 0 || crashed);
    }

    private long step(Executor poller) {
        List<Pending> answered =
                inFlight.stream().filter(pending -> pending.io().isDone()).toList();
        answered.forEach(this::note);
        inFlight.removeAll(answered);
        for (int i = random.nextInt(4); i > 0 && !crashed && requestsLeft > 0 && inFlight.size() < MAX_IN_FLIGHT; i--) {
            Disk disk = disks.get(random.nextInt(disks.size()));
            device.queue = random.nextBoolean() ? poller : null;
            submitOne(disk.volume(), disk.reference()).ifPresent(inFlight::add);
            device.queue = null;
            requestsLeft--;
        }
        return isDone() ? StoreScheduler.DONE : StoreScheduler.AGAIN;
    }

    private void note(Pending pending) {
        if (pending.io().status() == VolumeIo.Status.UNAVAILABLE) {
            crashed = true;
            return;
        }
        assertThat(pending.io().status())
                .isEqualTo(pending.kind() == Kind.MISCOMPARE ? VolumeIo.Status.MISCOMPARE : VolumeIo.Status.OK);
        if (pending.kind() == Kind.READ) {
            checkRead(pending);
            return;
        }
        pending.versions().forEach((history, version) -> {
            history.acknowledged = Math.max(history.acknowledged, version);
            history.durable = Math.max(history.durable, pending.durable() ? version : 0);
        });
    }

    private static void checkRead(Pending read) {
        ByteBuffer bytes = ByteBuffer.wrap(read.io().bytes());
        read.versions().forEach((history, oldest) -> {
            ByteBuffer block = bytes.slice(bytes.position(), Block.SIZE);
            bytes.position(bytes.position() + Block.SIZE);
            assertThat(history.versions.stream()
                            .skip(oldest)
                            .map(ByteBuffer::wrap)
                            .anyMatch(block::equals))
                    .as("a block that is being read holds what it may not")
                    .isTrue();
        });
    }

    private Optional<Pending> submitOne(Volume volume, Reference reference) {
        int choice = random.nextInt(17);
        if (choice == 0) {
            return Optional.of(new Pending(Io.flush(volume), Kind.FLUSH, true, acknowledged(reference.blocks)));
        }
        if (choice == 3) {
            Io never = new Io(volume, VolumeIo.Op.COMPARE_AND_WRITE, 0, SECTOR, payload(2 * SECTOR), false);
            return Optional.of(new Pending(never, Kind.MISCOMPARE, false, Map.of()));
        }
        boolean read = choice >= 14;
        int unit = read || random.nextInt(3) > 0 ? Block.SIZE : SECTOR;
        int length = unit * (1 + random.nextInt(random.nextBoolean() ? 3 : 24));
        // Most requests crowd around page boundaries, so that they overlap.
        int offset = Math.min(
                reference.size - length,
                ((1 + random.nextInt(4)) * Layer.ENTRIES - 8) * Block.SIZE + unit * random.nextInt(16));
        List<Reference.History> blocks = reference.blocks.subList(offset / Block.SIZE, Block.covering(offset + length));
        if (read) {
            return Optional.of(new Pending(Io.read(volume, offset, length), Kind.READ, false, acknowledged(blocks)));
        }
        if (isChanging(Kind.UNORDERED_CHANGE, blocks)) {
            return Optional.empty();
        }
        if (isChanging(Kind.ORDERED_CHANGE, blocks)) {
            device.queue = null;
        }
        byte[] payload = choice <= 2 ? new byte[length] : payload(length);
        boolean fua = random.nextInt(8) == 0;
        Io io = choice == 1
                ? new Io(volume, VolumeIo.Op.DISCARD, offset, length, new byte[0], fua)
                : new Io(volume, VolumeIo.Op.WRITE, offset, length, payload, fua);
        return Optional.of(new Pending(
                io,
                device.canQueue() ? Kind.UNORDERED_CHANGE : Kind.ORDERED_CHANGE,
                fua || !volume.spec().writeBack(),
                reference.write(offset, payload)));
    }

    private boolean isChanging(Kind kind, List<Reference.History> blocks) {
        return inFlight.stream()
                .anyMatch(
                        pending -> pending.kind() == kind && blocks.stream().anyMatch(pending.versions()::containsKey));
    }

    private static Map<Reference.History, Integer> acknowledged(List<Reference.History> blocks) {
        Map<Reference.History, Integer> versions = new LinkedHashMap<>();
        blocks.forEach(history -> versions.put(history, history.acknowledged));
        return versions;
    }

    /** Every block ends in its own CRC32C, so all of them share one checksum, and only the record's CRC32 tells them apart. */
    private byte[] payload(int length) {
        ByteBuffer bytes = ByteBuffer.wrap(Io.random(random.nextLong(), length)).order(ByteOrder.LITTLE_ENDIAN);
        for (int at = 0; at + Block.SIZE <= length; at += Block.SIZE) {
            CRC32C crc = new CRC32C();
            crc.update(bytes.slice(at, Block.SIZE - Integer.BYTES));
            bytes.putInt(at + Block.SIZE - Integer.BYTES, (int) crc.getValue());
        }
        return bytes.array();
    }
}
