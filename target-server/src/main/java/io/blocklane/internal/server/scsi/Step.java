package io.blocklane.internal.server.scsi;

/** Part of a command. It either submits one I/O and names the step after it, or returns, which ends the command. */
interface Step {
    Step DONE = task -> {};

    void run(ScsiTask task) throws CheckCondition;
}
