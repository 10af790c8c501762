package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;

/** A session's command window and status numbering. The window is as wide as there are free tasks. */
public final class SequenceNumbers {
    static final int WINDOW = 128;

    private int statSn;
    private int expStatSn;
    private int expCmdSn;
    private int advertisedMaxCmdSn;
    private int occupied;
    private boolean updateClaimed;

    void startAt(Pdu firstLogin) {
        expCmdSn = firstLogin.get(Word.CMD_SN);
        statSn = firstLogin.get(Word.EXP_STAT_SN);
        expStatSn = statSn;
    }

    /** False for a request outside the window, which has to be ignored without a word. */
    boolean accept(Pdu request) throws MalformedException {
        int claimed = request.get(Word.EXP_STAT_SN);
        if (Integer.compareUnsigned(claimed - expStatSn, statSn - expStatSn) <= 0) {
            expStatSn = claimed;
        }
        if (request.isSet(Pdu.IMMEDIATE)) {
            return true;
        }
        int ahead = request.get(Word.CMD_SN) - expCmdSn;
        if (ahead < 0 || ahead >= WINDOW - occupied) {
            return false;
        }
        if (ahead > 0) {
            throw new MalformedException(
                    "it skipped " + ahead + " command numbers, which on one connection can never arrive");
        }
        expCmdSn++;
        return true;
    }

    public int nextStatSn() {
        return statSn;
    }

    /** Whether the initiator has said that it has the status with that number. */
    public boolean isAcknowledged(int status) {
        return expStatSn - status > 0;
    }

    void occupy() {
        occupied++;
    }

    void vacate() {
        occupied--;
    }

    /** True once each time the initiator thinks that the window is shut, though it is not. Over RDMA it has few receives to spare. */
    boolean claimWindowUpdate() {
        boolean owed = !updateClaimed && advertisedMaxCmdSn - expCmdSn < 0 && occupied < WINDOW;
        updateClaimed |= owed;
        return owed;
    }

    /** Numbers an outgoing PDU. They have to go out in the order of these calls. */
    public Pdu stamp(Pdu pdu, int dataLength) {
        advertisedMaxCmdSn = expCmdSn + WINDOW - occupied - 1;
        updateClaimed = false;
        if (pdu.carriesStatus()) {
            pdu.with(Word.STAT_SN, statSn++);
        } else if (pdu.opcode() != Pdu.DATA_IN) {
            pdu.with(Word.STAT_SN, statSn);
        }
        return pdu.withDataLength(dataLength).with(Word.EXP_CMD_SN, expCmdSn).with(Word.MAX_CMD_SN, advertisedMaxCmdSn);
    }
}
