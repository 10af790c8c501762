package io.blocklane.client.internal.session;

import java.time.Duration;
import java.util.function.LongConsumer;

/** What {@code MountOptions} holds. */
public record Settings(Identity identity, boolean digests, Duration railTimeout, LongConsumer onResize) {}
