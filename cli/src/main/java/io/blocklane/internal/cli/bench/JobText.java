package io.blocklane.internal.cli.bench;

import io.blocklane.internal.server.catalog.Names;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The options of one job as they were written, each with the place that an error should name. */
final class JobText {
    record Entry(String value, String place) {}

    /** Pairs of options that set the same thing. The one that is given later wins. */
    private static final Map<JobKey, JobKey> RIVALS =
            Map.of(JobKey.RWMIXREAD, JobKey.RWMIXWRITE, JobKey.RWMIXWRITE, JobKey.RWMIXREAD);

    private final Map<JobKey, Entry> entries = new EnumMap<>(JobKey.class);

    private final Diagnostics remarks;

    JobText(Diagnostics remarks) {
        this.remarks = remarks;
    }

    void set(String name, String value, String place) {
        Optional<JobKey> key = JobKey.find(name);
        if (key.isPresent()) {
            put(key.get(), new Entry(value.strip(), place));
        } else if (UnsupportedFioOptions.isIgnored(name, value)) {
            remarks.notice(name.toLowerCase(Locale.ROOT) + " has no meaning here, and is ignored");
        } else {
            remarks.problem(
                    place,
                    UnsupportedFioOptions.refusal(name)
                            .map(reason -> Names.quote(value.isBlank() ? name : name + "=" + value.strip())
                                    + " cannot apply, since " + reason)
                            .orElse("unknown or unsupported option " + Names.quote(name)));
        }
    }

    void put(JobKey key, Entry entry) {
        entries.remove(RIVALS.getOrDefault(key, key));
        entries.put(key, entry);
    }

    /** A copy, with {@code other}'s options on top. */
    JobText overriddenBy(JobText other) {
        JobText merged = new JobText(remarks);
        entries.forEach(merged::put);
        other.entries.forEach(merged::put);
        return merged;
    }

    boolean has(JobKey key) {
        return entries.containsKey(key);
    }

    /**
     * Parses an option. An invalid value is recorded as a problem, and parsing continues with the default.
     *
     * @param parser throws {@link IllegalArgumentException} with a message for the user, but must accept
     *     {@code standard}
     */
    <T> T get(JobKey key, String standard, Function<String, T> parser) {
        Entry entry = entries.get(key);
        try {
            return parser.apply(entry == null ? standard : entry.value());
        } catch (IllegalArgumentException e) {
            refuse(key, String.valueOf(e.getMessage()));
            return parser.apply(standard);
        }
    }

    Optional<String> text(JobKey key) {
        return Optional.ofNullable(entries.get(key)).map(Entry::value);
    }

    void refuse(JobKey key, String reason) {
        Entry entry = entries.get(key);
        remarks.problem(entry == null ? "" : entry.place(), key + ": " + reason);
    }

    Map<String, String> asWritten() {
        Map<String, String> values = new LinkedHashMap<>();
        entries.forEach((key, entry) -> values.put(key.toString(), entry.value()));
        return values;
    }
}
