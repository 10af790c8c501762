/** The checks of `blocklane doctor`. */
@NullMarked
package io.blocklane.internal.cli.doctor;

import org.jspecify.annotations.NullMarked;
