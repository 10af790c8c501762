package io.blocklane.internal.server.scsi.core;

import io.blocklane.internal.proto.Field;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;

/** Ends a command with CHECK CONDITION. Initiators provoke this routinely, so it carries no stack trace. */
public sealed class CheckCondition extends Exception permits Busy, ReservationConflict, TaskAborted {
    private final SenseData sense;

    CheckCondition(SenseData sense) {
        super(null, null, false, false);
        this.sense = sense;
    }

    public CheckCondition(Sense sense) {
        this(sense.data());
    }

    public static CheckCondition invalid(Field cdbField) {
        return new CheckCondition(Sense.INVALID_FIELD_IN_CDB.data().pointingAt(cdbField));
    }

    public static void requireZero(Cdb cdb, Field field) throws CheckCondition {
        if (cdb.isSet(field)) {
            throw invalid(field);
        }
    }

    public static CheckCondition miscompare(int offsetInData) {
        return new CheckCondition(Sense.MISCOMPARE_DURING_VERIFY.data().withInformation(offsetInData));
    }

    SenseData sense() {
        return sense;
    }

    void applyTo(ScsiTask task) {
        task.fail(ScsiStatus.CHECK_CONDITION, sense);
    }
}
