package io.blocklane.internal.server.export;

/**
 * What an initiator logs in to.
 *
 * @param name the target's own, or the alias of one of its lanes
 */
public record Destination(String name, String target, Lane lane) {}
