/**
 * One logged-in connection to a volume, in terms that belong to no storage protocol: operations, offsets and lengths.
 */
@NullMarked
package io.blocklane.client.internal.session;

import org.jspecify.annotations.NullMarked;
