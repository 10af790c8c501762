package io.blocklane.system.disk;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.Noise;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.disk.FaultyDisk.Fault;
import io.blocklane.system.disk.FaultyDisk.Part;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A sector that crash recovery needs cannot be read. The server says so, and {@code accept-loss} is the way out. */
@InjectsFaults
class BadSectorTest {
    private static final int BLOCK = 4096;

    /** The payload of a write of this size is in the slots alone. */
    private static final int LARGE = 16 * BLOCK;

    private static final byte[] OLD = Noise.bytes(1, LARGE);
    private static final byte[] NEW = Noise.bytes(2, LARGE);

    private FaultyDisk disk;
    private Path data;
    private ServerProcess server;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        disk = new FaultyDisk(folder.resolve("disk"));
        data = disk.root().resolve("data");
        server = ServerProcess.overTcp(data, disk.launcher());
        server.serve("disk", "--size 1M --write-back");
        try (Mount mount = mount()) {
            Noise.write(mount, 0, OLD);
            mount.flush();
        }
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    private Mount mount() throws IOException {
        return Mount.open(server.cli.export("disk").uris().get("iscsi"));
    }

    private void assertOnlyAcceptingTheLossBringsBackTheFlushedData(String file) throws IOException {
        assertThatThrownBy(server::start).hasMessageContainingAll(file, "accept-loss");

        String output = Shell.run(
                "\"${@:3}\" \"$1\" accept-loss --data-dir \"$2\"",
                Stream.concat(Stream.of(Shell.HOME.resolve("bin/blocklane"), data), Stream.of(disk.launcher()))
                        .toArray());
        assertThat(output).contains(file, "The loss is accepted");

        server.start();
        try (Mount mount = mount()) {
            assertThat(Noise.read(mount, 0, LARGE)).isEqualTo(OLD);
        }
    }

    @Test
    void theJournalIsKeptUpToItsBadSector() throws IOException {
        server.kill();
        // Both files are read at the start, and their few frames end long before this page.
        try (Fault bad = disk.spoilSector("*journal/0000", 200)) {
            assertOnlyAcceptingTheLossBringsBackTheFlushedData("journal/0000");
            assertThat(bad.hits()).isPositive();
        }
    }

    @Test
    void anUnsyncedWriteWithABadSectorIsDropped() throws IOException {
        try (Fault unused = disk.hangSyncs(Part.SLOTS.pattern)) {
            try (Mount mount = mount()) {
                Noise.write(mount, 0, NEW);
            }
            server.kill();
        }
        int offset =
                Files.readString(data.resolve("slots/0000"), ISO_8859_1).indexOf(new String(NEW, 0, BLOCK, ISO_8859_1));
        try (Fault bad = disk.spoilSector("*slots/0000", offset / BLOCK)) {
            assertOnlyAcceptingTheLossBringsBackTheFlushedData("slots/0000");
            assertThat(bad.hits()).isPositive();
        }
    }
}
