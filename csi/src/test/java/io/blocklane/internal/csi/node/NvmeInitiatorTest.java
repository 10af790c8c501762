package io.blocklane.internal.csi.node;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NvmeInitiatorTest {
    @Test
    void aControllerWhoseNumberWentToAnotherVolumeIsNotDeleted(@TempDir Path controller) throws IOException {
        NvmeInitiator initiator =
                new NvmeInitiator(new Programs(Path.of("/")), new SharedKey("a key that all nodes have"));
        InitiatorName lost = InitiatorName.draw("lost");
        List<Session> sessions =
                List.of(new Session(controller, lost, Transport.NVME_TCP, "nqn", "127.0.0.1", "4420", false));
        Path delete = Files.createFile(controller.resolve("delete_controller"));

        Files.writeString(
                controller.resolve("hostnqn"), InitiatorName.draw("other").nqn());
        initiator.abandon(sessions);
        assertThat(delete).isEmptyFile();

        Files.writeString(controller.resolve("hostnqn"), lost.nqn());
        initiator.abandon(sessions);
        assertThat(delete).hasContent("1");
    }
}
