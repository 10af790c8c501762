package io.blocklane.internal.server.catalog;

import io.blocklane.internal.proto.NameRule;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** The rules for names. They end up in IQNs, URIs and shell commands, so they hold nothing that needs quoting. */
public final class Names {
    private static final int MAX_SHOWN = 240;
    private static final int MAX_LISTED = 10;
    private static final int MAX_LINE = 1000;
    private static final Pattern NAME = Pattern.compile(NameRule.FORM);
    private static final Pattern ISCSI_NAME = Pattern.compile("(iqn|eui|naa)\\.[a-z0-9._:-]{1,219}");

    private Names() {}

    /** Converts a name to lower case. Names are case-insensitive, as IQNs are. */
    public static String fold(String name) {
        return name.toLowerCase(Locale.ROOT);
    }

    public static String check(String kind, String name) {
        return check(kind, name, NameRule.MAX_LENGTH);
    }

    public static String check(String kind, String name, int maxLength) {
        if (name.length() > maxLength || !NAME.matcher(fold(name)).matches()) {
            throw CatalogException.invalid(quote(name) + " is not a valid " + kind + " name: use up to " + maxLength
                    + " letters, digits, '.', '_' and '-', starting with a letter or a digit");
        }
        return fold(name);
    }

    public static String checkSnapshot(String name) {
        String[] parts = name.split("@", 2);
        if (parts.length < 2) {
            throw CatalogException.invalid(quote(name) + " is not a snapshot: write it like VOLUME@SNAPSHOT");
        }
        return check("volume", parts[0]) + "@" + check("snapshot", parts[1]);
    }

    static boolean isIscsiName(String name) {
        return ISCSI_NAME.matcher(fold(name)).matches();
    }

    /** Quotes untrusted text, and makes it safe for one line of a log or a message. */
    public static String quote(String text) {
        return "'" + plain(text, MAX_SHOWN) + "'";
    }

    /** The first few of the names, and how many more there are, so that the rest of a message is not cut off. */
    public static String list(List<String> names) {
        return String.join(", ", names.subList(0, Math.min(MAX_LISTED, names.size())))
                + (names.size() > MAX_LISTED ? " and " + (names.size() - MAX_LISTED) + " more" : "");
    }

    /** Makes a message that may contain untrusted text safe for one line of a log. */
    public static String plain(String message) {
        return plain(message, MAX_LINE);
    }

    private static String plain(String text, int limit) {
        return (text.length() > limit ? text.substring(0, limit) + "..." : text).replaceAll("[^ -~]", "?");
    }
}
