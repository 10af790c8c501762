package io.blocklane.internal.server.backup.job;

import java.time.Duration;

/**
 * @param rate the default limit of a backup, in bytes a second
 * @param timeout how long an S3 server may be silent
 */
public record BackupOptions(long rate, Duration timeout) {}
