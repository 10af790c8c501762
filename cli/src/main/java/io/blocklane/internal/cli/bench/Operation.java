package io.blocklane.internal.cli.bench;

import java.util.List;
import java.util.Locale;

/** What a request does. */
enum Operation {
    READ,
    WRITE,
    TRIM,
    SYNC;

    static final List<Operation> WITH_RANGE = List.of(READ, WRITE, TRIM);

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
