/** NVMe/TCP. It has no TLS. */
@NullMarked
package io.blocklane.internal.server.nvme.tcp;

import org.jspecify.annotations.NullMarked;
