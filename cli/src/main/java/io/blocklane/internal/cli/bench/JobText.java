package io.blocklane.internal.cli.bench;

import io.blocklane.internal.target.catalog.Names;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/** The options of one job as they were written, each with the place that an error should name. */
final class JobText {
    record Entry(String value, String place) {}

    /** Two ways to say one thing, of which the later counts. */
    private static final Map<JobKey, JobKey> RIVALS =
            Map.of(JobKey.RWMIXREAD, JobKey.RWMIXWRITE, JobKey.RWMIXWRITE, JobKey.RWMIXREAD);

    private final Map<JobKey, Entry> entries = new EnumMap<>(JobKey.class);

    /** @param notices hears of an option that has no meaning here */
    void set(String name, String value, String place, Consumer<String> notices) {
        JobKey key = JobKey.find(name)
                .orElseThrow(() -> new IllegalArgumentException(place + ": unknown or unsupported option "
                        + Names.quote(name) + "; see `blocklane bench --help`"));
        if (key == JobKey.MEANINGLESS) {
            notices.accept(name.toLowerCase(Locale.ROOT) + " has no meaning here, and is ignored");
        } else {
            put(key, new Entry(value.strip(), place));
        }
    }

    void put(JobKey key, Entry entry) {
        entries.remove(RIVALS.getOrDefault(key, key));
        entries.put(key, entry);
    }

    /** A copy, with {@code other}'s options on top. */
    JobText overriddenBy(JobText other) {
        JobText merged = new JobText();
        entries.forEach(merged::put);
        other.entries.forEach(merged::put);
        return merged;
    }

    boolean has(JobKey key) {
        return entries.containsKey(key);
    }

    /** @param parser throws {@link IllegalArgumentException} with a message for the user */
    <T> T get(JobKey key, String standard, Function<String, T> parser) {
        Entry entry = entries.get(key);
        try {
            return parser.apply(entry == null ? standard : entry.value());
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    (entry == null ? "" : entry.place() + ": ") + key + ": " + e.getMessage(), e);
        }
    }

    Map<String, String> asWritten() {
        Map<String, String> values = new LinkedHashMap<>();
        entries.forEach((key, entry) -> values.put(key.toString(), entry.value()));
        return values;
    }
}
