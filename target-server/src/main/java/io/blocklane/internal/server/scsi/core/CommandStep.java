package io.blocklane.internal.server.scsi.core;

/** Part of a command. It either submits one I/O and names the step after it, or returns, which ends the command. */
public interface CommandStep {
    CommandStep DONE = task -> {};

    void run(ScsiTask task) throws CheckCondition;
}
