package io.blocklane.internal.server.config;

/** Whether a transport has to start, may start, or stays off. */
public enum Demand {
    AUTO,
    REQUIRED,
    OFF
}
