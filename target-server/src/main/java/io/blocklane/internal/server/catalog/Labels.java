package io.blocklane.internal.server.catalog;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The rules for labels, which are the pairs of key and value that listings and schedules select volumes by. */
public final class Labels {
    private static final int MAX_LABELS = 32;
    private static final Pattern KEY = Pattern.compile("[a-z0-9][a-z0-9._/-]{0,126}");
    private static final Pattern VALUE = Pattern.compile("[a-z0-9._-]{0,63}");

    private Labels() {}

    /** Checks what an administrator typed. Like names, labels are case-insensitive. */
    public static Map<String, String> of(Map<String, ? extends @Nullable String> typed) {
        if (typed.size() > MAX_LABELS) {
            throw CatalogException.invalid("a volume has at most " + MAX_LABELS + " labels");
        }
        Map<String, String> labels = new TreeMap<>();
        typed.forEach((key, value) -> {
            if (value == null
                    || !KEY.matcher(Names.fold(key)).matches()
                    || !VALUE.matcher(Names.fold(value)).matches()) {
                throw CatalogException.invalid(
                        Names.quote(key + "=" + value)
                                + " is not a valid label: use letters, digits, '.', '_' and '-', up to 127 for the key, which may also have '/', and 63 for the value");
            }
            labels.put(Names.fold(key), Names.fold(value));
        });
        return labels;
    }

    /** Parses items of the form {@code KEY=VALUE}. */
    public static Map<String, String> parse(List<String> items) {
        Map<String, String> typed = new TreeMap<>();
        for (String item : items) {
            String[] parts = item.split("=", 2);
            if (parts.length < 2) {
                throw CatalogException.invalid(Names.quote(item) + " is not a label: write it like tier=gold");
            }
            if (typed.put(Names.fold(parts[0].strip()), parts[1].strip()) != null) {
                throw CatalogException.invalid("the label " + Names.quote(parts[0]) + " is given twice");
            }
        }
        return of(typed);
    }
}
