package io.blocklane.system.torture;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.target.admin.Api;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * The load on a server from one start to its death, and the check of what it left. The load follows from a seed, and a
 * ledger out of the server's reach notes how far it was acknowledged, so the check can work out what may be there.
 */
record Life(Path ledger, Cli cli) {
    private static final List<String> VOLUMES = List.of("durable", "back");
    private static final int SIZE = 8 << 20;
    private static final int BLOCK = 4096;
    /** Each round changes a part of each of this many stretches, all at once. */
    private static final int STRETCHES = 16;

    private static final int ROUNDS_PER_FLUSH = 7;
    private static final int ROUNDS_PER_SNAPSHOT = 20;

    private record Change(int offset, ByteBuffer data, boolean discard) {}

    private static List<Change> changes(long seed, int round) {
        SplittableRandom random = new SplittableRandom(seed + round);
        int stretch = SIZE / STRETCHES;
        return IntStream.range(0, STRETCHES)
                .mapToObj(i -> {
                    int length = 512 * random.nextInt(1, random.nextInt(4) == 0 ? 256 : 17);
                    boolean discard = random.nextInt(10) == 0;
                    return new Change(
                            i * stretch + 512 * random.nextInt((stretch - length) / 512),
                            ByteBuffer.wrap(discard ? new byte[length] : Noise.bytes(random.nextLong(), length)),
                            discard);
                })
                .toList();
    }

    /** The last number noted under that word, or 0. */
    static long last(Path ledger, String word) throws IOException {
        Path file = ledger.resolve("progress");
        return !Files.exists(file)
                ? 0
                : Pattern.compile(word + " (\\d+)\n")
                        .matcher(Files.readString(file))
                        .results()
                        .mapToLong(found -> Long.parseLong(found.group(1)))
                        .reduce(0, (earlier, later) -> later);
    }

    private void note(String word, long number) throws IOException {
        Files.writeString(
                ledger.resolve("progress"),
                word + " " + number + "\n",
                StandardOpenOption.CREATE,
                StandardOpenOption.APPEND);
    }

    private Mount mount(String name, Duration deadline) throws IOException {
        return Mount.open(
                cli.json("export create " + name + " --any-host", Api.ExportView.class)
                        .uris()
                        .get("iscsi"),
                MountOptions.defaults().withDeadline(deadline));
    }

    private byte[] content(String name) throws IOException {
        try (Mount mount = mount(name, Duration.ofMinutes(2))) {
            return Noise.read(mount, 0, SIZE);
        }
    }

    /** Checks the last life, if there was one, and makes what it left the next one's start. */
    void check(boolean powerWasCut) throws IOException {
        long seed = last(ledger, "seed");
        for (String volume : VOLUMES) {
            if (seed == 0) {
                cli.run("volume create " + volume + " --size " + SIZE + (volume.equals("back") ? " --write-back" : ""));
            }
            byte[] found = content(volume);
            if (seed != 0) {
                long acknowledged = last(ledger, "acknowledged");
                compare(
                        volume,
                        found,
                        powerWasCut && volume.equals("back") ? last(ledger, "flushed") : acknowledged,
                        acknowledged + 1);
                long snapshot = last(ledger, "snapshot");
                if (snapshot != 0) {
                    compare(volume, content(volume + "@" + seed + "-" + snapshot), snapshot, snapshot);
                }
            }
            Files.write(ledger.resolve(volume), found);
        }
        Files.deleteIfExists(ledger.resolve("progress"));
    }

    /** Each block has to be, whole, as one of those rounds left it. */
    private void compare(String volume, byte[] found, long firstRound, long lastRound) throws IOException {
        long seed = last(ledger, "seed");
        byte[] expected = Files.readAllBytes(ledger.resolve(volume));
        BitSet unexplained = new BitSet();
        unexplained.set(0, SIZE / BLOCK);
        for (int round = 0; round <= lastRound; round++) {
            if (round > 0) {
                changes(seed, round)
                        .forEach(change -> change.data()
                                .get(0, expected, change.offset(), change.data().limit()));
            }
            for (int block = unexplained.nextSetBit(0);
                    round >= firstRound && block >= 0;
                    block = unexplained.nextSetBit(block + 1)) {
                unexplained.set(
                        block,
                        !Arrays.equals(
                                found,
                                block * BLOCK,
                                (block + 1) * BLOCK,
                                expected,
                                block * BLOCK,
                                (block + 1) * BLOCK));
            }
        }
        assertThat(unexplained.stream())
                .as("the blocks of %s that are as none of rounds %d to %d left them", volume, firstRound, lastRound)
                .isEmpty();
    }

    /** Ends only with the server. */
    void load(long seed, Duration deadline) throws IOException {
        List<Mount> mounts = List.of(mount(VOLUMES.get(0), deadline), mount(VOLUMES.get(1), deadline));
        try {
            note("seed", seed);
            for (int round = 1; ; round++) {
                List<Change> changes = changes(seed, round);
                Background.joinAll(mounts.stream()
                        .flatMap(mount -> changes.stream()
                                .map(change -> change.discard()
                                        ? mount.discardAsync(
                                                change.offset(), change.data().limit())
                                        : mount.writeAsync(
                                                change.offset(), change.data().duplicate()))));
                note("acknowledged", round);
                if (round % ROUNDS_PER_SNAPSHOT == 0) {
                    rotateSnapshots(seed + "-" + round, round);
                } else if (round % ROUNDS_PER_FLUSH == 0) {
                    mounts.get(1).flush();
                    note("flushed", round);
                }
            }
        } finally {
            mounts.forEach(mount -> {
                var unused = Background.start(mount::close);
            });
        }
    }

    private void rotateSnapshots(String name, int round) throws IOException {
        cli.run("snapshot create durable@" + name + " back@" + name);
        note("snapshot", round);
        note("flushed", round);
        for (Api.SnapshotView old : cli.json("snapshot list", Api.SnapshotView[].class)) {
            if (!old.name().endsWith("@" + name)) {
                cli.run("snapshot delete --force " + old.name());
            }
        }
    }
}
