package io.blocklane.internal.cli;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Labels;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Labels as people type and read them. */
final class LabelText {
    private LabelText() {}

    /** Returns null if the option was not given. */
    static @Nullable Map<String, String> parse(@Nullable List<String> items) {
        try {
            return items == null ? null : Labels.parse(items);
        } catch (CatalogException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    static List<String> format(Map<String, String> labels) {
        return labels.entrySet().stream()
                .map(label -> label.getKey() + "=" + label.getValue())
                .sorted()
                .toList();
    }
}
