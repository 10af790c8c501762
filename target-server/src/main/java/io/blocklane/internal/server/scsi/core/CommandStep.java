package io.blocklane.internal.server.scsi.core;

/**
 * One step of a command. A step either submits one I/O and names the step that follows it, or returns without
 * submitting, which ends the command.
 */
public interface CommandStep {
    CommandStep DONE = task -> {};

    void run(ScsiTask task) throws CheckCondition;
}
