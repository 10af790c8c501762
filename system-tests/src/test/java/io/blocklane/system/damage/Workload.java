package io.blocklane.system.damage;

import io.blocklane.client.Mount;
import io.blocklane.client.Reservations;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Gives a server a seeded history of every kind of change, and notes what each volume and snapshot has to hold. */
final class Workload {
    static final String MOVING = "moving";

    private static final int SIZE = 512 << 10;
    private static final int MOVING_SIZE = 8 << 20;
    private static final int SECTOR = 512;
    private static final int CHANGES_PER_ROUND = 12;
    private static final int MAX_SMALL_SECTORS = 24;
    private static final int MAX_LARGE_SECTORS = 192;

    private final Path dataDirectory;
    private final Cli cli;
    private final Image image;
    private final SplittableRandom random;
    private final Map<String, byte[]> volumes = new TreeMap<>();

    Workload(Image image, Path dataDirectory, long seed) {
        this.dataDirectory = dataDirectory;
        this.image = image;
        cli = new Cli(dataDirectory);
        random = new SplittableRandom(seed);
    }

    /** What the server does in its first run. */
    void found() throws IOException {
        if (image.isPool()) {
            Stream.of("b", "c")
                    .forEach(drive -> cli.run("drive add " + drive + " " + dataDirectory.resolveSibling(drive)));
            create("data", " --drive first --drive b");
            create("cache", " --drive b --drive c --write-back");
            createMoving();
        } else {
            create("data", image.isCluster() ? " --replicas 3" : "");
            create("cache", image.isCluster() ? " --group-with data" : " --write-back");
        }
        cli.run("host create web --iqn iqn.2026-12.com.example:web");
        write();
        snapshot("data@first");
        write();
    }

    /** Changes of structure and of the catalog. The store records these in its metadata. */
    void restructure() throws IOException {
        snapshot("data@second");
        cli.run("volume create clone --from data@first");
        export("clone", volumes.get("data@first").clone());
        write();
        snapshot("cache@first");
        cli.run("token create viewer --read-only");
        cli.run("host delete web");
    }

    /** The last changes before the end: records that stand alone in the metadata's log, and writes in the journal. */
    void finish() throws IOException {
        cli.run("host create database --iqn iqn.2026-12.com.example:database");
        cli.run("volume limit cache --iops 100000");
        try (Mount mount = Reader.mount(dataDirectory, "clone")) {
            mount.reservations().register(Expected.RESERVATION_KEY);
            mount.reservations().reserve(Reservations.Type.WRITE_EXCLUSIVE_ALL_REGISTRANTS);
        }
        if (image.isPool()) {
            cli.run("volume move " + MOVING + " --drive first --drive c --rate 1M --no-wait");
        }
        write(List.of("cache", "data"));
    }

    /** A mirror that is large enough to be still on its way when the server ends. */
    private void createMoving() throws IOException {
        cli.run("volume create " + MOVING + " --drive first --drive b --size " + MOVING_SIZE);
        export(MOVING, Noise.bytes(random.nextLong(), MOVING_SIZE));
        try (Mount mount = Reader.mount(dataDirectory, MOVING)) {
            mount.write(0, ByteBuffer.wrap(volumes.get(MOVING)));
        }
    }

    private void create(String name, String options) {
        cli.run("volume create " + name + " --size " + SIZE + options);
        export(name, new byte[SIZE]);
    }

    private void snapshot(String name) {
        cli.run("snapshot create " + name);
        export(name, volumes.get(name.substring(0, name.indexOf('@'))).clone());
    }

    private void export(String name, byte[] content) {
        cli.run("export create " + name + " --any-host");
        volumes.put(name, content);
    }

    /** Small and large writes and discards, in every volume. */
    void write() throws IOException {
        write(volumes.keySet().stream().filter(name -> !name.contains("@")).toList());
    }

    private void write(List<String> names) throws IOException {
        for (String name : names) {
            byte[] content = volumes.get(name);
            try (Mount mount = Reader.mount(dataDirectory, name)) {
                for (int i = 0; i < CHANGES_PER_ROUND; i++) {
                    int sectors = random.nextInt(1, i % 3 == 0 ? MAX_LARGE_SECTORS : MAX_SMALL_SECTORS);
                    int offset = SECTOR * random.nextInt(SIZE / SECTOR - sectors);
                    int length = SECTOR * sectors;
                    if (i == CHANGES_PER_ROUND / 2) {
                        mount.discard(offset, length);
                        Arrays.fill(content, offset, offset + length, (byte) 0);
                    } else {
                        byte[] bytes = Noise.bytes(random.nextLong(), length);
                        mount.write(offset, ByteBuffer.wrap(bytes));
                        System.arraycopy(bytes, 0, content, offset, length);
                    }
                }
            }
        }
    }

    Expected expected() throws IOException {
        return new Expected(volumes, Reader.catalog(dataDirectory));
    }
}
