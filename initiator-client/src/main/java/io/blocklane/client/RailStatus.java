package io.blocklane.client;

import java.util.Optional;

/**
 * The status of one rail, that is, of one URI of a mount.
 *
 * @param fault why the rail is down; empty while it is up
 * @param bytes how much data the rail has carried, summed over all queues
 */
public record RailStatus(String uri, Optional<String> fault, long bytes) {
    public boolean isUp() {
        return fault.isEmpty();
    }
}
