/**
 * The commands of an NVMe controller. {@link io.blocklane.internal.server.nvme.command.NvmeDispatcher} is the way in.
 */
@NullMarked
package io.blocklane.internal.server.nvme.command;

import org.jspecify.annotations.NullMarked;
