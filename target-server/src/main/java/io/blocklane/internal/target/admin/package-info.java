/** The REST API. */
@NullMarked
package io.blocklane.internal.target.admin;

import org.jspecify.annotations.NullMarked;
