/** The load tool. Its options and its JSON keys are fio's. */
@NullMarked
package io.blocklane.internal.cli.bench;

import org.jspecify.annotations.NullMarked;
