/** Which volumes, hosts and exports exist, and who may use what. */
@NullMarked
package io.blocklane.internal.server.catalog;

import org.jspecify.annotations.NullMarked;
