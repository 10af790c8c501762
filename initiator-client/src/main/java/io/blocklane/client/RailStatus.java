package io.blocklane.client;

import java.util.Optional;

/**
 * One URI of a mount.
 *
 * @param fault why it is down; empty while it is up
 * @param bytes how much data it has carried, for all queues
 */
public record RailStatus(String uri, Optional<String> fault, long bytes) {
    public boolean isUp() {
        return fault.isEmpty();
    }
}
