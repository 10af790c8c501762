/**
 * The NVMe model, independent of the transport. A target is a subsystem, and its LUNs are the namespaces. A host's
 * {@link io.blocklane.internal.server.nvme.controller.Controller} has an admin queue and some I/O queues, and each
 * {@link io.blocklane.internal.server.nvme.controller.NvmeQueue} is one connection.
 */
@NullMarked
package io.blocklane.internal.server.nvme.controller;

import org.jspecify.annotations.NullMarked;
