package io.blocklane.internal.target.scsi;

import io.blocklane.internal.proto.Field;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;

/** Ends a command with CHECK CONDITION. Initiators provoke these routinely, so it carries no stack. */
final class CheckCondition extends Exception {
    private final SenseData sense;

    CheckCondition(SenseData sense) {
        super(null, null, false, false);
        this.sense = sense;
    }

    CheckCondition(Sense sense) {
        this(sense.data());
    }

    static CheckCondition invalid(Field cdbField) {
        return new CheckCondition(Sense.INVALID_FIELD_IN_CDB.data().pointingAt(cdbField));
    }

    static void requireZero(Cdb cdb, Field field) throws CheckCondition {
        if (cdb.isSet(field)) {
            throw invalid(field);
        }
    }

    SenseData sense() {
        return sense;
    }
}
