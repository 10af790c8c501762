package io.blocklane.internal.server.common;

import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Combines futures. */
public final class Futures {
    private Futures() {}

    public static CompletableFuture<?> all(Stream<? extends CompletableFuture<?>> work) {
        return CompletableFuture.allOf(work.toArray(CompletableFuture<?>[]::new));
    }
}
