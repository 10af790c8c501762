/** Views over wire bytes. They do no I/O, and trust nothing that they read. */
@NullMarked
package io.blocklane.internal.proto;

import org.jspecify.annotations.NullMarked;
