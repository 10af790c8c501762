package io.blocklane.internal.server.volume;

import org.jspecify.annotations.Nullable;

/**
 * How far an online copy has come.
 *
 * @param total the bytes that it is known to need so far. Hosts' writes can add to that
 * @param secondsLeft null until some data has been copied
 */
public record CopyProgress(long bytes, long total, @Nullable Long secondsLeft) {}
