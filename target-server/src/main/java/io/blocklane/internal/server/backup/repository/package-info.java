/** Repositories of backups in S3 or in a directory. {@code docs/reference/backup-format.md} describes their objects. */
@NullMarked
package io.blocklane.internal.server.backup.repository;

import org.jspecify.annotations.NullMarked;
