package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;

/**
 * A session's command window (CmdSN) and status numbering (StatSN). The window is as wide as the number of free tasks
 * for non-immediate commands.
 */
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

    /**
     * Checks a request's CmdSN and notes its ExpStatSN. Returns false for a request outside the command window, which
     * must be silently ignored.
     */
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

    /** Whether the initiator has acknowledged the response whose StatSN is {@code status}. */
    public boolean isAcknowledged(int status) {
        return expStatSn - status > 0;
    }

    void occupy() {
        occupied++;
    }

    void vacate() {
        occupied--;
    }

    /**
     * Whether to send a window update, because the initiator believes that the window is closed although it is open.
     * Returns true only once until the next PDU goes out, because an iSER initiator has few spare receive buffers.
     */
    boolean claimWindowUpdate() {
        boolean owed = !updateClaimed && advertisedMaxCmdSn - expCmdSn < 0 && occupied < WINDOW;
        updateClaimed |= owed;
        return owed;
    }

    /** Sets the data length and sequence numbers of an outgoing PDU. PDUs must be sent in the order of these calls. */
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
