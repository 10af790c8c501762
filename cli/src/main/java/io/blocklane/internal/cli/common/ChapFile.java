package io.blocklane.internal.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import java.io.Console;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads CHAP credentials from a file, or prompts for them. A secret is never taken as a command-line argument, and
 * never appears in a message.
 */
public final class ChapFile {
    private static final int MAX_BYTES = 64 * 1024;
    private static final Pattern LINE = Pattern.compile("([\\w.-]+)\\s*[=:]\\s*(.*)");

    /** Blank lines, comments, and the lines of open-iscsi's iscsid.conf that hold no credentials. */
    private static final Pattern IGNORED = Pattern.compile(
            "(?is)|#.*|[\\w.]+\\.auth\\.(authmethod\\s*=\\s*CHAP|chap_algs\\s*=.*)|(?![\\w.]+\\.auth\\.)(node|discovery|iscsid|iface)\\..*");
    /**
     * Matches a value with probably unintended content: a trailing comment, or an invisible character that
     * {@link String#strip} leaves.
     */
    private static final Pattern DOUBTFUL = Pattern.compile(".*\\h#.*|[\\h\\p{Cf}].*|.*[\\h\\p{Cf}]");

    private static final String DISCOVERY = "discovery.sendtargets.auth.";

    private enum Key {
        USER("user|username"),
        SECRET("secret|password"),
        MUTUAL_USER("mutual-user|mutual-username|username-in"),
        MUTUAL_SECRET("mutual-secret|mutual-password|password-in");

        /** A pattern of the key's accepted spellings, which include those of iscsid.conf. */
        private final String spellings;

        Key(String spellings) {
            this.spellings = "(node\\.session\\.auth\\.|" + Pattern.quote(DISCOVERY) + ")?(" + spellings + ")";
        }
    }

    private ChapFile() {}

    /** Reads a file of secrets, and strips each line. */
    static List<String> linesOf(Path file, String kind) throws IOException {
        String text;
        // As a stream, so that /dev/stdin and process substitution work.
        try (InputStream in = Files.newInputStream(file)) {
            text = UTF_8.newDecoder()
                    .decode(ByteBuffer.wrap(in.readNBytes(MAX_BYTES)))
                    .toString();
        } catch (IOException e) {
            throw new IOException(
                    "cannot read the " + kind + " file " + file + ": it has to be readable UTF-8 text", e);
        }
        return text.replace("\uFEFF", "").lines().map(String::strip).toList();
    }

    public static ChapCredentials read(Path file, Consumer<String> warnings) throws IOException {
        Map<Key, String> forSessions = new EnumMap<>(Key.class);
        Map<Key, String> forDiscovery = new EnumMap<>(Key.class);
        List<String> lines = linesOf(file, "CHAP");
        for (int i = 0; i < lines.size(); i++) {
            if (!IGNORED.matcher(lines.get(i)).matches()) {
                boolean discovery = lines.get(i).toLowerCase(Locale.ROOT).startsWith(DISCOVERY);
                parseLine(lines.get(i), discovery ? forDiscovery : forSessions, file + ":" + (i + 1), warnings);
            }
        }
        Map<Key, String> values = forSessions.isEmpty() ? forDiscovery : forSessions;
        if (!values.entrySet().containsAll(forDiscovery.entrySet())) {
            warnings.accept(
                    file
                            + " has other credentials for discovery than for sessions. A host has one set, so those for discovery are left out");
        }
        if (!values.containsKey(Key.USER) || !values.containsKey(Key.SECRET)) {
            throw new IllegalArgumentException(file + ": it needs a line user=NAME and a line secret=SECRET");
        }
        try {
            return new ChapCredentials(
                    values.getOrDefault(Key.USER, ""),
                    values.getOrDefault(Key.SECRET, ""),
                    values.get(Key.MUTUAL_USER),
                    values.get(Key.MUTUAL_SECRET));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(file + ": " + e.getMessage(), e);
        }
    }

    private static void parseLine(String text, Map<Key, String> values, String place, Consumer<String> warnings) {
        Matcher line = LINE.matcher(text);
        String name = line.matches() ? line.group(1).toLowerCase(Locale.ROOT).replace('_', '-') : "";
        Key key = Stream.of(Key.values())
                .filter(known -> name.matches(known.spellings))
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException(
                        place + ": expected user=, secret=, mutual-user= or mutual-secret=, and a value"));
        if (line.group(2).matches("\".*\"|'.*'")) {
            throw new IllegalArgumentException(place + ": quotes would become part of the value, so leave them out");
        }
        if (DOUBTFUL.matcher(line.group(2)).matches()) {
            warnings.accept(
                    place + ": the value holds ' #', or begins or ends with an invisible character."
                            + " That counts as a part of it: if it is not meant so, remove it, and give the file to `host update` too if a host has it already");
        }
        if (values.put(key, line.group(2)) != null) {
            throw new IllegalArgumentException(place + ": " + name + " is set twice");
        }
    }

    @SuppressWarnings("SystemConsoleNull")
    // On Java 17 the console is null without a terminal.
    public static ChapCredentials prompt(String user, @Nullable String mutualUser) {
        Console console = System.console();
        if (console == null) {
            throw new IllegalArgumentException("there is no terminal to ask for the secret: use --chap-file");
        }
        return new ChapCredentials(
                user,
                ask(console, "CHAP secret: "),
                mutualUser,
                mutualUser == null ? null : ask(console, "Mutual CHAP secret: "));
    }

    private static String ask(Console console, String question) {
        return new String(Objects.requireNonNullElse(console.readPassword("%s", question), new char[0]));
    }
}
