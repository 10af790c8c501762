/** The backups to repositories, and the restores from them, that a server runs. */
@NullMarked
package io.blocklane.internal.server.backup.job;

import org.jspecify.annotations.NullMarked;
