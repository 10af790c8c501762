package io.blocklane.system;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Runs part of a test on a thread of its own. */
public final class Background {
    public interface Work {
        void run() throws IOException;
    }

    private Background() {}

    public static CompletableFuture<Void> start(Work work) {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        work.run();
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                task -> new Thread(task).start());
    }

    public static void joinAll(Stream<CompletableFuture<Void>> started) {
        started.toList().forEach(CompletableFuture::join);
    }
}
