package io.blocklane.internal.server.scsi;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ReservationType;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.reservation.NexusId;
import io.blocklane.internal.server.export.reservation.TargetPort;
import io.blocklane.internal.server.scsi.core.TaskManagement;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

/** Reservations keep a host away from a disk. */
class FencingTest extends ScsiFixture {
    private static DirectHost.Answer reserveOut(DirectHost host, int action, long key, long actionKey) {
        ByteBuffer list = ByteBuffer.allocate(Reserve.Out.LIST_SIZE);
        Reserve.Out.KEY.put(list, key);
        Reserve.Out.ACTION_KEY.put(list, actionKey);
        return host.out(
                Cdb.of(Opcode.PERSISTENT_RESERVE_OUT)
                        .with(Cdb.SERVICE_ACTION, action)
                        .with(Reserve.Out.TYPE, ReservationType.WRITE_EXCLUSIVE.code)
                        .with(Reserve.Out.LIST_LENGTH, list.limit()),
                list.array());
    }

    @Test
    void aPreemptedHostIsToldAndFencedOff() throws LoginRefusedException {
        DirectHost holder = login("a");
        DirectHost rival = login("b");
        reserveOut(holder, Reserve.Out.REGISTER, 0, 0xA).good();
        reserveOut(holder, Reserve.Out.RESERVE, 0xA, 0).good();
        reserveOut(rival, Reserve.Out.REGISTER, 0, 0xB).good();
        assertThat(rival.write(0, SECTOR).status()).isEqualTo(ScsiStatus.RESERVATION_CONFLICT);
        holder.withholdsData = true;
        holder.start(0, Cdb.of(Opcode.WRITE_16).withCount(1), SECTOR, 0);

        reserveOut(rival, Reserve.Out.PREEMPT_AND_ABORT, 0xB, 0xA).good();
        holder.deliverData();
        assertThat(holder.finish().status()).isEqualTo(ScsiStatus.TASK_ABORTED);
        assertThat(holder.write(0, SECTOR).sense()).isEqualTo(Sense.REGISTRATIONS_PREEMPTED.data());
        assertThat(holder.write(0, SECTOR).status()).isEqualTo(ScsiStatus.RESERVATION_CONFLICT);
        assertThat(liveBytes("disk")).isZero();
    }

    @Test
    void aHostThatMayOnlyReadCannotLiftAReservation() throws LoginRefusedException {
        createHost("reader");
        grant("disk", "reader", true, null);
        DirectHost holder = login("a");
        DirectHost rival = login("b");
        DirectHost reader = login("reader");
        holder.run(Cdb.of(Opcode.RESERVE_6)).good();

        reader.resetLogicalUnit();
        reader.runUntil(TaskManagement.resetTarget(reader.tasks.nexus())::isDone);
        core.endOtherSessions(reader.tasks.nexus(), "a cold reset");
        assertThat(rival.write(0, SECTOR).status()).isEqualTo(ScsiStatus.RESERVATION_CONFLICT);
        holder.write(0, SECTOR).good();
    }

    /** Another protocol's host would meet the same check, since it is made below SCSI. */
    @Test
    void aScsiReservationBindsWhoeverElseAsksTheExportedVolume() throws LoginRefusedException {
        login("a").run(Cdb.of(Opcode.RESERVE_6)).good();
        ExportedVolume volume = core.exports().volume(catalog.state().volume("disk"));
        assertThat(volume.admit(new NexusId("other", "target", TargetPort.SRP, 0), CommandKind.READ, false))
                .isEqualTo(ExportedVolume.Admission.RESERVATION_CONFLICT);
    }
}
