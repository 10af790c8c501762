package io.blocklane.internal.server.common;

import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/** Closes the parts of a whole. */
public final class Closeables {
    private Closeables() {}

    /** In order. Whatever fails, the parts after it still drain and sync. */
    public static void closeAll(List<? extends Closeable> parts) throws IOException {
        if (!parts.isEmpty()) {
            try (Closeable rest = () -> closeAll(parts.subList(1, parts.size()))) {
                parts.get(0).close();
            }
        }
    }
}
