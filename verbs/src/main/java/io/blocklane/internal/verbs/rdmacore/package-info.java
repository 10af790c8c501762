/** libibverbs and librdmacm, bound through jnr-ffi. */
@NullMarked
package io.blocklane.internal.verbs.rdmacore;

import org.jspecify.annotations.NullMarked;
