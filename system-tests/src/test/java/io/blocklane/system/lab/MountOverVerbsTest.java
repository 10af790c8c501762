package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.MountContract;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The Java client on real verbs, against Blocklane and, on Soft-RoCE, against Linux's targets. */
@InLab
class MountOverVerbsTest {
    private static TestServer server;
    private static Api.ExportView export;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        server = new TestServer(directory, RdmaCore.open(), UnaryOperator.identity());
        export = server.cli.serve("disk", "--size 64M");
        if (!Lab.isIwarp()) {
            Shell.run(
                    "truncate -s 64M /dev/shm/lio; serve_lio_srp /dev/shm/lio 5600; serve_lio_iscsi /dev/shm/lio 3290");
            Shell.run("""
                    modprobe loop; truncate -s 64M /dev/shm/nvmet
                    disk=$(losetup --find --show /dev/shm/nvmet) # nvmet would give a file 4 KiB blocks
                    serve_nvmet $disk tcp 4430; serve_nvmet $disk rdma 4431""");
        }
    }

    @AfterAll
    static void stop() throws IOException {
        server.close();
    }

    @Nested
    class BlocklaneSrp extends MountContract {
        @Override
        protected String uri() {
            return export.uris().get("srp");
        }
    }

    @Nested
    @RxeOnly
    class LioSrp extends MountContract {
        private final String guid = Shell.run("lio_srp_guid");

        @Override
        protected String uri() {
            return "srp://" + Lab.ADDRESS + ":5600/" + guid + guid + "/0";
        }

        /** ib_srpt knows an initiator by the access rule that let it in, which here is its address. */
        @Override
        protected boolean tellsMountsApart() {
            return false;
        }
    }

    @Nested
    class BlocklaneIser extends MountContract {
        @Override
        protected String uri() {
            return export.uris().get("iser");
        }
    }

    @Nested
    @RxeOnly
    class LioIser extends MountContract {
        @Override
        protected String uri() {
            return "iser://" + Lab.ADDRESS + ":3290/iqn.2026-12.test.lab:peer/0";
        }
    }

    @Nested
    @RxeOnly
    class LioTcp extends MountContract {
        @Override
        protected String uri() {
            return "iscsi://" + Lab.ADDRESS + ":3290/iqn.2026-12.test.lab:peer/0";
        }

        @Override
        protected MountOptions options() {
            return MountOptions.defaults().withDigests(true);
        }
    }

    @Nested
    class BlocklaneNvme extends MountContract {
        @Override
        protected String uri() {
            return export.uris().get("nvme-rdma");
        }
    }

    /** Linux's NVMe target has no fused commands, and before 6.13 no reservations. The client has to say so. */
    abstract static class Nvmet extends MountContract {
        @Test
        @Override
        protected void compareAndWriteWritesOnlyOverWhatItExpects() throws IOException {
            try (Mount mount = open(uri())) {
                assertThatThrownBy(() -> mount.compareAndWrite(0, ByteBuffer.allocate(512), ByteBuffer.allocate(512)))
                        .hasMessageContaining("the target has no compare-and-write");
            }
        }

        @Test
        @Override
        protected void aReservationKeepsAnotherHostFromWriting() throws IOException {
            try (Mount mount = open(uri())) {
                assertThatThrownBy(() -> mount.reservations().register(1)).hasMessageContaining("invalid opcode");
            }
        }

        @Test
        void discoveryFindsTheNamespace() throws IOException {
            assertThat(Mount.discover(uri().replaceFirst("/nqn.*", ""), options()))
                    .containsExactly(uri());
        }
    }

    @Nested
    @RxeOnly
    class NvmetRdma extends Nvmet {
        @Override
        protected String uri() {
            return "nvme+rdma://" + Lab.ADDRESS + ":4431/nqn.2026-12.test.lab:peer/1";
        }
    }

    @Nested
    @RxeOnly
    class NvmetTcp extends Nvmet {
        @Override
        protected String uri() {
            return "nvme+tcp://" + Lab.ADDRESS + ":4430/nqn.2026-12.test.lab:peer/1";
        }

        @Override
        protected MountOptions options() {
            return MountOptions.defaults().withDigests(true);
        }
    }
}
