package io.blocklane.internal.server.admin;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Labels;
import io.blocklane.internal.server.catalog.Names;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The filter and the page that a request asks of a listing. A page is found by name and not by position, so an item that
 * exists throughout is listed exactly once, whatever else is created or deleted between two requests.
 *
 * @param after null for the first page
 * @param limit null for all items
 */
record Listing(
        String prefix,
        Map<String, String> labels,
        @Nullable String after,
        @Nullable Integer limit) {
    static final Listing ALL = new Listing("", Map.of(), null, null);
    static final String[] BY_NAME = {"prefix", "after", "limit"};
    static final String[] BY_NAME_AND_LABEL = {"prefix", "label", "after", "limit"};

    static Listing of(Call call) {
        String after = call.query("after");
        Integer limit = call.number("limit");
        if (limit != null && limit == 0) {
            throw CatalogException.invalid("limit is at least 1");
        }
        Map<String, String> labels = Labels.parse(call.context().queryParam("label"));
        return new Listing(
                Names.fold(Objects.requireNonNullElse(call.query("prefix"), "")),
                Scope.of(call).map(scope -> scope.addTo(labels)).orElse(labels),
                after == null ? null : Names.fold(after),
                limit);
    }

    boolean isPaged() {
        return after != null || limit != null;
    }

    /** @param items in the order of their names */
    <T> Stream<T> select(Stream<T> items, Function<T, String> nameOf) {
        return items.filter(item -> nameOf.apply(item).startsWith(prefix)
                        && (after == null || nameOf.apply(item).compareTo(after) > 0))
                .limit(limit == null ? Long.MAX_VALUE : limit);
    }
}
