package io.blocklane.internal.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.config.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** RDMA's faults are staged in a copy of the kernel's files. The lab runs the checks on real ones. */
class RdmaChecksTest {
    private static final String PORT = "sys/class/infiniband/card/ports/1/";

    @TempDir
    Path root;

    private void put(String file, String content) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), content + "\n");
    }

    private List<Finding> complaints() throws IOException {
        return new RdmaChecks(root, Config.DEFAULTS, Set.of("eth7"))
                .run("self").stream()
                        .filter(finding -> finding.level() != Finding.Level.OK
                                && !finding.check().equals("RDMA libraries"))
                        .toList();
    }

    private void putWorkingPort() throws IOException {
        put(PORT + "state", "4: ACTIVE");
        put(PORT + "link_layer", "Ethernet");
        put(PORT + "gids/0", "0000:0000:0000:0000:0000:0000:0000:0000");
        put(PORT + "gids/1", "0000:0000:0000:0000:0000:ffff:c000:0201");
        put(PORT + "gid_attrs/ndevs/1", "eth7");
        put("sys/class/net/eth7/mtu", "9000");
        put("proc/self/limits", "Max locked memory  unlimited  unlimited  bytes");
    }

    private void putWorkingCard() throws IOException {
        putWorkingPort();
        put("dev/infiniband/rdma_cm", "");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                PORT + "state | 1: DOWN | FAULT | check the cable",
                PORT + "state | 2: INIT | FAULT | subnet manager",
                PORT + "link_layer | InfiniBand | FAULT | ib_ipoib",
                PORT + "gids/1 | fe80:0000:0000:0000:0000:0000:0000:0001 | FAULT | ip addr add",
                "sys/class/net/eth7/mtu | 1500 | WARNING | ip link set eth7 mtu 9000",
                "proc/self/limits | Max locked memory  8388608  8388608  bytes | WARNING | ulimit -l",
                "proc/self/limits | Max locked memory  65536  65536  bytes | FAULT | ulimit -l",
            })
    void eachRdmaFaultGetsItsFix(String file, String content, Finding.Level level, String fix) throws IOException {
        assertThat(complaints())
                .singleElement()
                .extracting(Finding::fix)
                .asString()
                .contains("driver");
        putWorkingPort();
        assertThat(complaints()).singleElement().extracting(Finding::fix).isEqualTo("modprobe rdma_ucm");
        put("dev/infiniband/rdma_cm", "");
        assertThat(complaints()).isEmpty();

        put(file, content);

        assertThat(complaints()).singleElement().satisfies(finding -> {
            assertThat(finding.level()).isEqualTo(level);
            assertThat(finding.fix()).contains(fix);
        });
    }

    @Test
    void aPortThatIsNotInUseIsNoFault() throws IOException {
        putWorkingCard();
        put("sys/class/infiniband/card/ports/2/state", "1: DOWN");

        assertThat(complaints()).isEmpty();
    }

    @Test
    void anIwarpCardWantsThePortMapper() throws IOException {
        putWorkingCard();
        put("sys/class/infiniband/card/node_type", "4: RNIC");
        assertThat(complaints()).anyMatch(finding -> finding.detail().contains("iwpmd does not run"));

        put("proc/77/comm", "iwpmd");
        assertThat(complaints()).noneMatch(finding -> finding.detail().contains("iwpmd"));
    }
}
