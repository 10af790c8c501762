package io.blocklane.internal.server.config;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Expands a leading {@code ~} or {@code $HOME} in paths that no shell has expanded. */
public final class HomePaths {
    private static final Pattern HOME = Pattern.compile("(?:~|\\$HOME|\\$\\{HOME})(/.*)?");
    private static final Pattern OTHER_EXPANSION = Pattern.compile("~.*|(.*/)?\\$\\{?[A-Za-z_].*");

    private static final Pattern CURLY_QUOTED = Pattern.compile("[\\p{Pi}„‚].*");

    private HomePaths() {}

    static String home() {
        return System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    }

    /**
     * A path that exists as it is written is taken as written, since a folder named {@code ~} may hold someone's volumes.
     *
     * @throws IllegalArgumentException with a message for the user
     */
    public static Path resolve(Path folder, String text) {
        Path literal = folder.resolve(text);
        if (Files.exists(literal)) {
            return literal;
        }
        Matcher inHome = HOME.matcher(text);
        if (inHome.matches()) {
            return resolve(
                    Path.of(home()),
                    inHome.group(1) == null ? "" : inHome.group(1).replaceFirst("^/+", ""));
        }
        if (CURLY_QUOTED.matcher(text).matches()) {
            throw new IllegalArgumentException("'" + text
                    + "' begins with a curly quote, which would be part of the path: use straight quotes, or none");
        }
        if (OTHER_EXPANSION.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not expanded, since only a leading ~ or $HOME is: write the path out");
        }
        return literal;
    }
}
