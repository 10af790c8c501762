/** The REST API. */
@NullMarked
package io.blocklane.internal.server.admin;

import org.jspecify.annotations.NullMarked;
