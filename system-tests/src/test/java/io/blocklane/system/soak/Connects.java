package io.blocklane.system.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import io.blocklane.system.RawSrpInitiator;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.lab.Lab;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** SRP and iSER connections that come and go, in the lab. {@code scripts/torture connects} runs it. */
public final class Connects {
    private static final int PHASES = 4;
    private static final int BLOCK = 4096;
    private static final int SECTOR = 512;

    private static final String RESOURCES = "rdma res show qp; rdma res show cq; rdma res show pd";

    private Connects() {}

    /** The argument is their number. */
    public static void main(String[] arguments) throws IOException {
        int perPhase = (Integer.parseInt(arguments[0]) + PHASES - 1) / PHASES;
        Fabric fabric = RdmaCore.open();
        try (ServerProcess server = new ServerProcess(
                List.of(
                        "env",
                        "BLOCKLANE_JAVA_OPTS=" + System.getenv("BLOCKLANE_JAVA_OPTS") + " " + Vitals.JAVA_OPTIONS),
                Path.of("/dev/shm/blocklane"),
                "--listen=" + Lab.ADDRESS)) {
            Map<String, String> uris = server.cli.serve("disk", "--size 1M").uris();
            byte[] block = Noise.bytes(1, BLOCK);
            try (Mount mount = Mount.open(uris.get("iscsi"))) {
                Noise.write(mount, 0, block);
            }
            // The kernel names the thread that made a resource, and only a server has this one.
            String owner = "comm rdma-control";
            try (RawSrpInitiator host = new RawSrpInitiator(fabric, uris.get("srp"), 0, false).ready()) {
                assertThat(Shell.run(RESOURCES)).contains(owner);
            }
            List<Vitals> series = new ArrayList<>();
            for (int count = 1; count <= perPhase * PHASES; count++) {
                // Every other one of each kind leaves with a read under way.
                boolean abrupt = count % 4 < 2;
                if (count % 2 == 0) {
                    overSrp(fabric, uris.get("srp"), count, block, abrupt);
                } else {
                    overIser(fabric, uris.get("iser"), count, block, abrupt);
                }
                if (count % perPhase == 0) {
                    await().atMost(Duration.ofMinutes(1))
                            .untilAsserted(
                                    () -> assertThat(Shell.run(RESOURCES)).doesNotContain(owner));
                    series.add(Vitals.of(server));
                    System.out.printf("After %4d connections: %s%n", count, series.get(series.size() - 1));
                }
            }
            Vitals.assertNoBugIn(server.output());
            // In an emulated guest the JVM is still compiling at the end. One leaked connection takes more than this.
            Vitals.assertFlat(series, 12 * 1024);
            System.out.println("No error, no queue pair left, and nothing grew");
        }
    }

    private static void overSrp(Fabric fabric, String uri, int number, byte[] expected, boolean abrupt)
            throws IOException {
        try (RawSrpInitiator host = new RawSrpInitiator(fabric, uri, number, false).ready()) {
            host.exchange(host.direct(read(), false, 0, BLOCK));
            assertThat(host.bytes(0, BLOCK)).isEqualTo(expected);
            if (abrupt) {
                host.send(List.of(host.direct(read(), false, 0, BLOCK)));
            }
        }
    }

    private static void overIser(Fabric fabric, String uri, int number, byte[] expected, boolean abrupt)
            throws IOException {
        try (RawIscsiInitiator host = new RawIscsiInitiator(fabric, uri, "host" + number)) {
            assertThat(host.login().read(0, BLOCK).good()).isEqualTo(expected);
            if (abrupt) {
                host.start(read(), Direction.IN, new byte[BLOCK]);
            }
        }
    }

    private static Cdb read() {
        return Cdb.of(Opcode.READ_16).withCount(BLOCK / SECTOR);
    }
}
