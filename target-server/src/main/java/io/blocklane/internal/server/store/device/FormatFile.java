package io.blocklane.internal.server.store.device;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The file that names a store's format. Format number N is followed by N newlines, so that a flipped bit in the number
 * is not mistaken for a newer format, which nothing may touch. Older releases ignore the white space, and still read
 * the number.
 */
public final class FormatFile {
    public static final int CURRENT = 2;

    private static final String PREFIX = "blocklane store format ";
    private static final Pattern CONTENT = Pattern.compile(PREFIX + "([1-9]\\d{0,8})(\n*)");
    private static final int MAX_BYTES = 4096;

    private FormatFile() {}

    /** Empty if the file is missing or garbled. Throws if it names a newer format. */
    static OptionalInt read(Path file) throws IOException {
        if (!Files.exists(file)) {
            return OptionalInt.empty();
        }
        Matcher content;
        try (InputStream bytes = Files.newInputStream(file)) {
            content = CONTENT.matcher(new String(bytes.readNBytes(MAX_BYTES), StandardCharsets.ISO_8859_1));
        }
        if (!content.matches()) {
            return OptionalInt.empty();
        }
        int format = Integer.parseInt(content.group(1));
        int newlines = content.group(2).length();
        if (newlines > 1 && newlines != format) {
            return OptionalInt.empty();
        }
        if (format > CURRENT) {
            throw new IOException(file.getParent() + " has store format " + format + ", and this Blocklane reads up to "
                    + CURRENT + ": run the newer version that wrote it");
        }
        return OptionalInt.of(format);
    }

    static void write(Path file) throws IOException {
        Files.writeString(file, PREFIX + CURRENT + "\n".repeat(CURRENT));
        DataDirectory.sync(file);
    }
}
