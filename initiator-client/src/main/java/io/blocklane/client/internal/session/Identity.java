package io.blocklane.client.internal.session;

import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.srp.PortId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The name and the credentials with which the initiator logs in. */
public record Identity(String name, @Nullable ChapCredentials chap) {
    private static final Pattern NAME = Pattern.compile("(?i)(iqn|eui|naa)\\.[a-z0-9._:-]{1,219}");
    private static final int MAX_HOST_LENGTH = 128;

    public static String checkName(String name) {
        if (!NAME.matcher(name).matches() && PortId.parse(name).isEmpty()) {
            throw new IllegalArgumentException(
                    "'" + name + "' is not an initiator name: write it like iqn.2026-12.com.example:host1");
        }
        return name.toLowerCase(Locale.ROOT);
    }

    public static String defaultName() {
        String host;
        try {
            host = Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
        } catch (IOException e) {
            host = "localhost";
        }
        String plain = host.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9.-]", "-");
        return "iqn.2026-12.io.blocklane.client:" + plain.substring(0, Math.min(plain.length(), MAX_HOST_LENGTH));
    }

    public boolean isBarePortId() {
        return PortId.parse(name).isPresent();
    }

    /**
     * Returns the SRP initiator port id. Its GUID derives from the name, and identifies the host to Blocklane. The
     * extension distinguishes the host's paths.
     */
    public PortId srpPort(long extension) {
        return PortId.parse(name)
                .orElseGet(() -> new PortId(extension, PortId.ofName(name).guid()));
    }
}
