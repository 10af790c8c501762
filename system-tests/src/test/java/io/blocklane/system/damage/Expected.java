package io.blocklane.system.damage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What a server had acknowledged when its image was taken.
 *
 * @param volumes the content of each volume and snapshot
 * @param catalog as {@link Reader#catalog} gives it
 */
record Expected(Map<String, byte[]> volumes, String catalog) {
    /** It is registered with the volume {@code clone}. */
    static final long RESERVATION_KEY = 0x1234;

    void save(Path folder) throws IOException {
        Files.createDirectories(folder.resolve("volumes"));
        Files.writeString(folder.resolve("catalog"), catalog);
        for (Map.Entry<String, byte[]> volume : volumes.entrySet()) {
            Files.write(folder.resolve("volumes").resolve(volume.getKey()), volume.getValue());
        }
    }

    static Expected load(Path folder) throws IOException {
        Map<String, byte[]> volumes = new TreeMap<>();
        try (Stream<Path> files = Files.list(folder.resolve("volumes"))) {
            for (Path file : files.toList()) {
                volumes.put(file.getFileName().toString(), Files.readAllBytes(file));
            }
        }
        return new Expected(volumes, Files.readString(folder.resolve("catalog")));
    }
}
