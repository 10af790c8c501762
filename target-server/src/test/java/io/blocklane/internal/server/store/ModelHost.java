package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.zip.CRC32C;

/** Keeps a few random requests in flight, and notes in the references what has been acknowledged. */
final class ModelHost {
    static final String TASK = "host";
    private static final int SECTOR = 512;
    private static final int MAX_IN_FLIGHT = 6;

    record Disk(Volume volume, Reference reference) {}

    private record Pending(Io io, boolean durable, Map<Reference.History, Integer> versions) {}

    private final Random random;
    private final List<Disk> disks;
    private final List<Pending> inFlight = new ArrayList<>();
    private int requestsLeft;
    private boolean crashed;

    ModelHost(Random random, List<Disk> disks, int requests) {
        this.random = random;
        this.disks = disks;
        requestsLeft = disks.isEmpty() ? 0 : requests;
    }

    /** Runs {@code meanwhile} beside the requests, and returns whether the store has answered them all. */
    boolean run(SeededScheduler scheduler, Runnable meanwhile) {
        scheduler.newWorker(TASK, this::step).start();
        meanwhile.run();
        scheduler.runUntil(this::isDone);
        return !crashed;
    }

    private boolean isDone() {
        return inFlight.isEmpty() && (requestsLeft == 0 || crashed);
    }

    private long step() {
        List<Pending> answered =
                inFlight.stream().filter(pending -> pending.io().isDone()).toList();
        answered.forEach(this::note);
        inFlight.removeAll(answered);
        for (int i = random.nextInt(4); i > 0 && !crashed && requestsLeft > 0 && inFlight.size() < MAX_IN_FLIGHT; i--) {
            Disk disk = disks.get(random.nextInt(disks.size()));
            inFlight.add(submitOne(disk.volume(), disk.reference()));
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
                .isEqualTo(pending.versions().isEmpty() ? VolumeIo.Status.MISCOMPARE : VolumeIo.Status.OK);
        pending.versions().forEach((history, version) -> {
            history.acknowledged = Math.max(history.acknowledged, version);
            history.durable = Math.max(history.durable, pending.durable() ? version : 0);
        });
    }

    private Pending submitOne(Volume volume, Reference reference) {
        int choice = random.nextInt(14);
        if (choice == 0) {
            return new Pending(
                    Io.flush(volume),
                    true,
                    reference.blocks.stream()
                            .collect(Collectors.toMap(history -> history, history -> history.acknowledged)));
        }
        if (choice == 3) {
            // It never matches, and so uses up a sequence number that no record has.
            return new Pending(
                    new Io(volume, VolumeIo.Op.COMPARE_AND_WRITE, 0, SECTOR, payload(2 * SECTOR), false),
                    false,
                    Map.of());
        }
        int unit = random.nextBoolean() ? SECTOR : Block.SIZE;
        int length = unit * (1 + random.nextInt(random.nextBoolean() ? 3 : 24));
        // Most changes crowd around page boundaries, so that they overlap.
        int offset = Math.min(
                reference.size - length,
                ((1 + random.nextInt(4)) * Layer.ENTRIES - 8) * Block.SIZE + unit * random.nextInt(16));
        byte[] payload = choice <= 2 ? new byte[length] : payload(length);
        boolean fua = random.nextInt(8) == 0;
        Io io = choice == 1
                ? new Io(volume, VolumeIo.Op.DISCARD, offset, length, new byte[0], fua)
                : new Io(volume, VolumeIo.Op.WRITE, offset, length, payload, fua);
        return new Pending(io, fua || !volume.spec().writeBack(), reference.write(offset, payload));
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
