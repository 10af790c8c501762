package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Status;

/** Ends a command with an error status. Hosts provoke this routinely, so it carries no stack trace. */
public final class CommandFailure extends Exception {
    private final Status status;
    private final long result;

    public CommandFailure(Status status) {
        this(status, 0);
    }

    CommandFailure(Status status, long result) {
        super(null, null, false, false);
        this.status = status;
        this.result = result;
    }

    void applyTo(NvmeTask task) {
        task.fail(status);
        task.setResult(result);
    }
}
