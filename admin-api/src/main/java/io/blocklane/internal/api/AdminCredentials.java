package io.blocklane.internal.api;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;

/**
 * The URL and the token of a server's API. The server writes both to its data directory, in files that only its user
 * can read.
 */
public record AdminCredentials(String url, String token) {
    private static final String URL_FILE = "admin.url";
    private static final String PROCESS_FILE = "admin.process";
    /** The index of the start time in /proc/PID/stat, counted from the field after the process name. */
    private static final int START_TIME_FIELD = 19;

    private static final String TOKEN_FILE = "admin.token";
    private static final int TOKEN_BYTES = 32;
    private static final int MIN_TOKEN_LENGTH = 16;

    /**
     * @throws NoSuchFileException if the server is no longer running. After a crash another process may have its port,
     *     and must not be sent the token
     */
    public static AdminCredentials read(Path dataDirectory) throws IOException {
        String process = Files.readString(dataDirectory.resolve(PROCESS_FILE)).strip();
        if (!process.equals(identify(process.split(" ", 2)[0]))) {
            throw new NoSuchFileException(PROCESS_FILE);
        }
        return new AdminCredentials(
                Files.readString(dataDirectory.resolve(URL_FILE)).strip(),
                Files.readString(dataDirectory.resolve(TOKEN_FILE)).strip());
    }

    /** The token survives a restart, so that remote scripts keep working. Delete its file to get a new token. */
    public static String loadOrCreateToken(Path dataDirectory) throws IOException {
        Path file = dataDirectory.resolve(TOKEN_FILE);
        String token = Files.exists(file)
                ? Files.readString(file, StandardCharsets.ISO_8859_1).strip()
                : "";
        // Corruption or a power loss may have left bytes that no bearer token may have, such as a space.
        if (token.length() < MIN_TOKEN_LENGTH || !token.matches("\\p{Graph}+")) {
            token = newToken();
            writePrivately(file, token);
        }
        return token;
    }

    public static String newToken() {
        byte[] random = new byte[TOKEN_BYTES];
        new SecureRandom().nextBytes(random);
        return HexFormat.of().formatHex(random);
    }

    /** Writes those of the files that do not have this server's credentials. */
    public void publishIn(Path directory) throws IOException {
        writeUnlessThere(directory.resolve(TOKEN_FILE), token);
        writeUnlessThere(directory.resolve(URL_FILE), url);
        writeUnlessThere(
                directory.resolve(PROCESS_FILE),
                identify(Long.toString(ProcessHandle.current().pid())));
    }

    private static void writeUnlessThere(Path file, String line) throws IOException {
        if (!Files.exists(file)
                || !Files.readString(file, StandardCharsets.ISO_8859_1).strip().equals(line)) {
            writePrivately(file, line);
        }
    }

    /** Identifies a process by its id and its start time, because process ids are reused. */
    private static String identify(String pid) throws IOException {
        String stat = Files.readString(Path.of("/proc", pid, "stat"), StandardCharsets.ISO_8859_1);
        return pid + " " + stat.substring(stat.lastIndexOf(") ") + 2).split(" ", -1)[START_TIME_FIELD];
    }

    public static void withdrawUrl(Path dataDirectory) throws IOException {
        Files.deleteIfExists(dataDirectory.resolve(URL_FILE));
    }

    public static void withdrawAll(Path directory) throws IOException {
        for (String file : List.of(TOKEN_FILE, URL_FILE, PROCESS_FILE)) {
            Files.deleteIfExists(directory.resolve(file));
        }
    }

    private static void writePrivately(Path file, String line) throws IOException {
        Files.deleteIfExists(file);
        Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        Files.writeString(file, line + "\n", StandardOpenOption.WRITE, StandardOpenOption.DSYNC);
    }

    @Override
    public String toString() {
        return url;
    }
}
