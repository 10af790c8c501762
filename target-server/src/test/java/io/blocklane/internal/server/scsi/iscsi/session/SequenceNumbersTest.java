package io.blocklane.internal.server.scsi.iscsi.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import org.junit.jupiter.api.Test;

class SequenceNumbersTest {
    @Test
    void aShutWindowIsReopenedByOneMessageHoweverManyCommandsEnd() throws MalformedException {
        SequenceNumbers numbers = new SequenceNumbers();
        for (int i = 0; i < SequenceNumbers.WINDOW; i++) {
            assertThat(numbers.accept(Pdu.of(Pdu.SCSI_COMMAND, i).with(Word.CMD_SN, i)))
                    .isTrue();
            numbers.occupy();
        }
        numbers.stamp(Pdu.of(Pdu.SCSI_RESPONSE, 0), 0);

        int updates = 0;
        for (int i = 0; i < SequenceNumbers.WINDOW; i++) {
            numbers.vacate();
            updates += numbers.claimWindowUpdate() ? 1 : 0;
        }
        assertThat(updates).isEqualTo(1);
    }
}
