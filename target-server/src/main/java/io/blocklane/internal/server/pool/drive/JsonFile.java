package io.blocklane.internal.server.pool.drive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.server.store.device.DataDirectory;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import java.util.zip.CRC32C;

/** A small JSON file that is replaced atomically and durably. Its last line is a checksum of the rest. */
public final class JsonFile {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int MAX_BYTES = 1 << 20;

    private JsonFile() {}

    /** Empty if the file is missing or garbled. */
    public static <T> Optional<T> read(Path file, Class<T> type) throws IOException {
        if (!Files.isRegularFile(file)) {
            return Optional.empty();
        }
        try (InputStream in = Files.newInputStream(file)) {
            String text = new String(in.readNBytes(MAX_BYTES), UTF_8);
            String json = text.lines().findFirst().orElse("");
            return text.equals(withChecksum(json)) ? Optional.of(JSON.readValue(json, type)) : Optional.empty();
        }
    }

    public static void write(Path file, Object value) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".new");
        DataDirectory.sync(Files.writeString(draft, withChecksum(JSON.writeValueAsString(value))));
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        DataDirectory.sync(requireNonNull(file.getParent()));
    }

    private static String withChecksum(String json) {
        CRC32C crc = new CRC32C();
        crc.update(json.getBytes(UTF_8));
        return json + "\n" + Long.toHexString(crc.getValue()) + "\n";
    }
}
