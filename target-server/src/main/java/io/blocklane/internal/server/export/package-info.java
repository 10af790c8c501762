/**
 * What all storage protocols share between a host and a volume: attachments, access checks, rate caps, lanes, counters
 * and fencing. A protocol finds its volumes through {@link io.blocklane.internal.server.export.Exports}.
 */
@NullMarked
package io.blocklane.internal.server.export;

import org.jspecify.annotations.NullMarked;
