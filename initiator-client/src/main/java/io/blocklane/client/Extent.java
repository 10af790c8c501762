package io.blocklane.client;

/**
 * A range of a volume, in bytes.
 *
 * @param hole true if the range takes no space and reads as zeros; false if it may hold data
 */
public record Extent(long offset, long length, boolean hole) {}
