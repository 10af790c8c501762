package io.blocklane.internal.server.export;

/**
 * What an initiator logs in to: a target, and a lane of it.
 *
 * @param name the name used in the login, which is the target's own name or the alias of one of its lanes
 */
public record Destination(String name, String target, Lane lane) {}
