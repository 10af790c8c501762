/** Which volumes, hosts and exports exist, and who may use what. */
@NullMarked
package io.blocklane.internal.target.catalog;

import org.jspecify.annotations.NullMarked;
