package io.blocklane.client.internal.session;

import java.time.Duration;
import java.util.function.LongConsumer;

/** The values from {@code MountOptions} that the sessions and queues need. */
public record Settings(Identity identity, boolean digests, Duration railTimeout, LongConsumer onResize) {}
