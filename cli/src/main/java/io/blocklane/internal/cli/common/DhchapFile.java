package io.blocklane.internal.cli.common;

import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.server.catalog.Names;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads DH-HMAC-CHAP keys from a file. A line holds a key as {@code nvme gen-dhchap-key} prints it: first the host's,
 * and then the controller's. A name before a key, as in a CHAP file or in nvme-cli's options, says which one it is.
 */
public final class DhchapFile {
    private static final Pattern LINE = Pattern.compile("(?i)(?:([\\w-]+)\\s*[=:]\\s*)??(DHHC-.*)");
    private static final Pattern HOST = Pattern.compile("(--)?(dhchap-)?(host-)?(secret|key)");
    private static final Pattern CONTROLLER = Pattern.compile("(--)?(dhchap-)?(mutual|ctrl|controller)-(secret|key)");

    private enum Owner {
        HOST,
        CONTROLLER
    }

    private DhchapFile() {}

    public static DhchapKeys read(Path file) throws IOException {
        Map<Owner, String> keys = new EnumMap<>(Owner.class);
        List<String> lines = ChapFile.linesOf(file, "DH-HMAC-CHAP");
        for (int i = 0; i < lines.size(); i++) {
            if (!lines.get(i).isEmpty() && !lines.get(i).startsWith("#")) {
                parseLine(lines.get(i), keys, file + ":" + (i + 1));
            }
        }
        String hostKey = keys.get(Owner.HOST);
        if (hostKey == null) {
            throw new IllegalArgumentException(
                    file + ": it needs a line with the host's key, from `nvme gen-dhchap-key`");
        }
        try {
            return new DhchapKeys(hostKey, keys.get(Owner.CONTROLLER));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(file + ": " + e.getMessage(), e);
        }
    }

    private static void parseLine(String text, Map<Owner, String> keys, String place) {
        Matcher line = LINE.matcher(text);
        Owner owner = (line.matches() ? ownerOf(line.group(1), keys) : Optional.<Owner>empty())
                .orElseThrow(() -> new IllegalArgumentException(
                        place + ": expected a key that begins with DHHC-1:, alone or after secret= or mutual-secret="));
        if (keys.put(owner, line.group(2)) != null) {
            throw new IllegalArgumentException(place + ": the " + Names.fold(owner.name()) + "'s key is given twice");
        }
    }

    private static Optional<Owner> ownerOf(@Nullable String name, Map<Owner, String> known) {
        if (name == null) {
            return Optional.of(known.containsKey(Owner.HOST) ? Owner.CONTROLLER : Owner.HOST);
        }
        String plain = Names.fold(name).replace('_', '-');
        return HOST.matcher(plain).matches()
                ? Optional.of(Owner.HOST)
                : Optional.of(Owner.CONTROLLER)
                        .filter(unused -> CONTROLLER.matcher(plain).matches());
    }
}
