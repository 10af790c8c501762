/** What several groups of commands share: the options of an initiator, durations and the progress line. */
@NullMarked
package io.blocklane.internal.cli.common;

import org.jspecify.annotations.NullMarked;
