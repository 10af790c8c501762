package io.blocklane.internal.server.config;

import java.io.IOException;

/** A configuration that cannot be used. The message says where it is wrong, and what would be right. */
public final class ConfigException extends IOException {
    ConfigException(String message) {
        super(message);
    }
}
