/** Runs the schedules that the catalog holds: snapshots, backups and their retention. */
@NullMarked
package io.blocklane.internal.server.schedule;

import org.jspecify.annotations.NullMarked;
