package io.blocklane.system.torture;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.system.Background;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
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
record Life(Path ledger, Subject subject) {
    private static final int SIZE = Subject.SIZE;
    private static final int BLOCK = 4096;
    /** Each round changes a part of each of this many stretches, all at once. */
    private static final int STRETCHES = 16;

    private static final int ROUNDS_PER_FLUSH = 7;
    private static final int ROUNDS_PER_SNAPSHOT = 10;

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

    /** Two take turns, so that one is there while the other is replaced. */
    private static int snapshotOf(long round) {
        return (int) (round / ROUNDS_PER_SNAPSHOT % 2);
    }

    /** Checks the last life, if there was one, and makes what it left the next one's start. */
    void check(boolean powerWasCut) throws IOException {
        boolean first = last(ledger, "seed") == 0;
        if (first) {
            subject.create();
        }
        for (int volume : Subject.VOLUMES) {
            byte[] found = subject.content(volume);
            if (!first) {
                long acknowledged = last(ledger, "acknowledged");
                compare(
                        volume,
                        found,
                        (powerWasCut && volume == Subject.WRITE_BACK) ? last(ledger, "flushed") : acknowledged,
                        acknowledged + 1);
                long round = last(ledger, "snapshot");
                if (round != 0) {
                    compare(volume, subject.content(volume, snapshotOf(round)), round, round);
                }
            }
            Files.write(ledger.resolve("start" + volume), found);
        }
        Files.deleteIfExists(ledger.resolve("progress"));
    }

    /** Each block has to be, whole, as one of those rounds left it. */
    private void compare(int volume, byte[] found, long firstRound, long lastRound) throws IOException {
        long seed = last(ledger, "seed");
        byte[] expected = Files.readAllBytes(ledger.resolve("start" + volume));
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
                .as(
                        "the blocks of volume %d that are as none of rounds %d to %d left them",
                        volume, firstRound, lastRound)
                .isEmpty();
    }

    /** Ends only with the server. */
    void load(long seed) throws IOException {
        note("seed", seed);
        for (int round = 1; ; round++) {
            List<Change> changes = changes(seed, round);
            Background.joinAll(Subject.VOLUMES.stream()
                    .flatMap(volume -> changes.stream()
                            .map(change -> subject.change(
                                    volume, change.offset(), change.data().duplicate(), change.discard()))));
            note("acknowledged", round);
            if (round % ROUNDS_PER_SNAPSHOT == 0) {
                subject.snapshot(snapshotOf(round));
                note("snapshot", round);
                note("flushed", round);
            } else if (round % ROUNDS_PER_FLUSH == 0) {
                subject.flush(Subject.WRITE_BACK);
                note("flushed", round);
            }
        }
    }
}
