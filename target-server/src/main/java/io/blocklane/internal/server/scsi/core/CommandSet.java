package io.blocklane.internal.server.scsi.core;

/** The commands that a logical unit understands. This interface keeps the core independent of their implementation. */
public interface CommandSet {
    /** Runs the first step of the task's command. */
    void dispatch(ScsiTask task) throws CheckCondition;

    /** Whether a command needs {@link ScsiTask#scratch} memory besides the buffer for its data. */
    boolean needsScratch(int opcode);
}
