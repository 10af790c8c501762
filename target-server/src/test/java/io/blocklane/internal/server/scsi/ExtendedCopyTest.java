package io.blocklane.internal.server.scsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.export.LoginRefusedException;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class ExtendedCopyTest extends ScsiFixture {
    private static DirectHost.Answer copy(DirectHost host, String from, String to, long toLba, int blocks) {
        byte[] list = CopyList.of(from, to, toLba, blocks);
        return host.out(Cdb.of(Opcode.EXTENDED_COPY).withCount(list.length), list);
    }

    @Test
    void aCopyReachesOnlyWhatTheHostMayUse() throws LoginRefusedException {
        byte[] data = noise(1, 4096);
        createHost("owner");
        createVolume("private");
        grant("private", "owner", false, null);
        String disk = wwid("disk");
        String hidden = wwid("private");
        login("owner", 1, "private").write(0, data).good();
        DirectHost stranger = login("stranger");

        SenseData unknown = copy(stranger, "6".repeat(32), disk, 0, 8).sense();
        assertThat(unknown).isEqualTo(Sense.COPY_TARGET_DEVICE_NOT_REACHABLE.data());
        assertThat(copy(stranger, hidden, disk, 0, 8).sense()).isEqualTo(unknown);
        assertThat(copy(stranger, disk, hidden, 0, 8).sense()).isEqualTo(unknown);
        assertThat(liveBytes("disk")).isZero();

        grant("private", null, true, null);
        assertThat(copy(stranger, disk, hidden, 0, 8).sense()).isEqualTo(Sense.WRITE_PROTECTED.data());
        copy(stranger, hidden, disk, 0, 8).good();
        assertThat(stranger.read(0, data.length).good()).isEqualTo(data);
    }

    @Test
    void aLongCopyMayOverlapItself() throws LoginRefusedException {
        int mib = 1 << 20;
        byte[] data = noise(1, 3 * mib);
        DirectHost host = login("a");
        host.write(0, data).good();
        copy(host, wwid("disk"), wwid("disk"), 3, data.length / 512).good();
        for (int at = 0; at < data.length; at += mib) {
            assertThat(host.read(3 + at / 512, mib).good()).isEqualTo(Arrays.copyOfRange(data, at, at + mib));
        }
    }

    @Test
    void aCopyThatTheNetworkHeldBackOverAResetIsRefused() throws LoginRefusedException {
        DirectHost slow = login("a");
        login("b").resetLogicalUnit();
        slow.isDelayedByNetwork = true;
        // The first copy meets the unit attention. Nothing but its age stops the second.
        for (int i = 0; i < 2; i++) {
            assertThat(copy(slow, wwid("disk"), wwid("disk"), 8, 8).sense())
                    .isEqualTo(Sense.BUS_DEVICE_RESET_OCCURRED.data());
        }
        slow.isDelayedByNetwork = false;
        copy(slow, wwid("disk"), wwid("disk"), 8, 8).good();
    }
}
