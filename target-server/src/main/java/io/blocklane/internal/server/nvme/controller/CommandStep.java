package io.blocklane.internal.server.nvme.controller;

/** A part of a command. It runs on the poller thread, and either ends the command or starts something to wait for. */
public interface CommandStep {
    CommandStep DONE = task -> {};

    void run(NvmeTask task) throws CommandFailure;
}
