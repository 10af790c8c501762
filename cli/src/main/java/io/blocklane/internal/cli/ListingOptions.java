package io.blocklane.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that narrow a listing down, or ask for one page of it. */
final class ListingOptions {
    @Option(names = "--prefix", paramLabel = "TEXT", description = "Only the names that start with that.")
    @Nullable
    String prefix;

    @Option(names = "--limit", paramLabel = "N", description = "At most that many, in the order of their names.")
    @Nullable
    Integer limit;

    @Option(names = "--after", paramLabel = "NAME", description = "The next page: only the names after that one.")
    @Nullable
    String after;

    /** Returns the query, which is empty without any option, so that an older server answers. */
    String query(@Nullable List<String> labels) {
        StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
        BiConsumer<String, @Nullable Object> add = (name, value) -> {
            if (value != null) {
                query.add(name + "=" + URLEncoder.encode(value.toString(), UTF_8));
            }
        };
        add.accept("prefix", prefix);
        add.accept("limit", limit);
        add.accept("after", after);
        Objects.requireNonNullElse(labels, List.<String>of()).forEach(label -> add.accept("label", label));
        return query.toString();
    }
}
