package io.blocklane.internal.server.common;

import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/** Closes several resources together. */
public final class Closeables {
    private Closeables() {}

    /** Closes the parts in order. If one fails, the rest are still closed, so that they can drain and sync. */
    public static void closeAll(List<? extends Closeable> parts) throws IOException {
        if (!parts.isEmpty()) {
            try (Closeable rest = () -> closeAll(parts.subList(1, parts.size()))) {
                parts.get(0).close();
            }
        }
    }
}
