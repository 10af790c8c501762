package io.blocklane.internal.server.nvme.controller;

import java.time.Duration;

/**
 * @param ioQueues the most I/O queues that one controller gets. A host shares them among its CPUs
 * @param openDiscovery whether a host that has DH-HMAC-CHAP keys may use discovery without them
 * @param version the server's version, which hosts see as the firmware revision
 */
public record NvmeOptions(int ioQueues, Duration loginTimeout, boolean openDiscovery, String version) {}
