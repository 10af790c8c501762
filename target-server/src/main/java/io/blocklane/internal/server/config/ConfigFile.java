package io.blocklane.internal.server.config;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.dataformat.yaml.YAMLFactory;
import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.server.export.Lane;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.yaml.snakeyaml.error.MarkedYAMLException;

/** Reads a YAML configuration file. Error messages give the file, the line and the fix. */
public final class ConfigFile {
    private static final int MAX_BYTES = 1 << 20;
    /** Matches an unquoted IPv6 address, whose leading or trailing colons YAML would parse as syntax. */
    private static final Pattern BARE_IPV6 = Pattern.compile("[^#\"']*::.*");

    private final Path file;
    private final String text;
    private final JsonParser yaml;
    private final Set<String> seen = new HashSet<>();
    private Config config;

    private ConfigFile(Path file, String text, JsonParser yaml) {
        this.text = text;
        this.file = file;
        this.yaml = yaml;
        config = Config.DEFAULTS.with(Config.DATA_DIR, besideFile("data"));
    }

    private String besideFile(String path) {
        return HomePaths.resolve(requireNonNull(file.toAbsolutePath().getParent()), path.strip())
                .toString();
    }

    /** Reads the file. Paths are relative to its folder, and the data directory defaults to {@code data} there. */
    public static Config read(Path file) throws IOException {
        if (!Files.isRegularFile(file) || !Files.isReadable(file) || Files.size(file) > MAX_BYTES) {
            throw new ConfigException(
                    "cannot read the configuration " + file + ": it has to be a readable file of up to 1 MiB");
        }
        try {
            return read(file, Files.readString(file));
        } catch (CharacterCodingException e) {
            throw new ConfigException(file + " is not UTF-8 text: save it in that encoding");
        }
    }

    private static Config read(Path file, String text) throws IOException {
        try (JsonParser yaml = new YAMLFactory().createParser(text)) {
            return new ConfigFile(file, text, yaml).parse();
        } catch (JsonProcessingException e) {
            if (e.getCause() instanceof MarkedYAMLException marked) {
                // YAML notices a key without ": " only on a later line, and then marks the key as the context.
                boolean lacksColon = "while scanning a simple key".equals(marked.getContext());
                int line = (lacksColon ? marked.getContextMark() : marked.getProblemMark()).getLine() + 1;
                String problem = lacksColon ? "a key needs a colon, and a space after it" : marked.getProblem();
                throw new ConfigException(
                        file + ":" + line + ": " + adviseQuotes(text, line, "this is not valid YAML: " + problem));
            }
            throw new ConfigException(file + " is not valid YAML: "
                    + e.getOriginalMessage().lines().findFirst().orElse(""));
        }
    }

    private static String adviseQuotes(String text, int line, String otherwise) {
        return text.lines().skip(line - 1L).limit(1).anyMatch(BARE_IPV6.asMatchPredicate())
                ? "put an IPv6 address in quotes, as in `listen: [\"::\"]`"
                : otherwise;
    }

    private Config parse() throws IOException {
        for (JsonToken document = yaml.nextToken(); document != null; document = yaml.nextToken()) {
            if (document == JsonToken.START_OBJECT) {
                readSection("");
            } else if (!isEmptyValue()) {
                throw problem(line(), "expected settings such as `listen: 192.0.2.1`");
            }
        }
        // Without cluster.node this would run as a single server, while its owner believes it to be a node.
        for (Setting<?> setting : List.of(
                Config.NODE_ADDRESS, Config.PEERS, Config.NODE_CERTIFICATE, Config.NODE_KEY, Config.AUTHORITY)) {
            if (config.isSet(setting) && !config.isSet(Config.NODE)) {
                throw config.refuse(setting, "it needs cluster.node too: see `blocklane cluster init`");
            }
        }
        return config;
    }

    private void readSection(String prefix) throws IOException {
        while (yaml.nextToken() == JsonToken.FIELD_NAME) {
            String key =
                    prefix + yaml.currentName().strip().toLowerCase(Locale.ROOT).replace('_', '-');
            int line = line();
            boolean section = (key + ".").equals(Config.LANES)
                    || Config.ALL.stream().anyMatch(setting -> setting.key().startsWith(key + "."));
            boolean nested = yaml.nextToken() == JsonToken.START_OBJECT;
            if (key.matches("lanes\\.[^.]*")) {
                readLane(key, nested, line);
            } else if (nested
                    && (section || (prefix.isEmpty() && Config.find(key).isEmpty()))) {
                readSection(key + ".");
            } else if (!section) {
                readSetting(key, line);
            } else if (!isEmptyValue()) {
                throw problem(
                        line,
                        "'" + key
                                + "' takes no value of its own: put its settings on the next lines, indented with plain spaces");
            }
        }
    }

    private void readLane(String key, boolean nested, int line) throws IOException {
        String name = key.substring(Config.LANES.length());
        if (!name.matches(LaneAlias.NAME)) {
            throw problem(line, "'" + name + "' is not a lane's name: use up to 32 letters, digits and '-'");
        }
        int before = seen.size();
        if (nested) {
            readSection(key + ".");
        }
        if (seen.size() == before) {
            throw problem(line, "lane '" + name + "' needs a weight or a tos, as in `" + name + ": {weight: 4}`");
        }
    }

    private void readSetting(String key, int line) throws IOException {
        Setting<?> setting = Config.find(key)
                .orElseThrow(() -> problem(line, "unknown key '" + key + "'; the nearest is '" + nearest(key) + "'"));
        if (!seen.add(key)) {
            throw problem(line, "'" + key + "' is set twice: remove one");
        }
        List<String> items = new ArrayList<>();
        if (yaml.currentToken() == JsonToken.START_ARRAY) {
            while (yaml.nextToken().isScalarValue()) {
                items.add(yaml.getText());
            }
        } else if (yaml.currentToken().isScalarValue() && !isEmptyValue()) {
            items.add(yaml.getText());
        }
        // YAML reads an unquoted "::" as a single colon.
        if (items.isEmpty() || items.contains(":") || yaml.currentToken().isStructStart()) {
            throw problem(
                    line,
                    adviseQuotes(
                            text,
                            items.isEmpty() ? line : line(),
                            "'" + key + "' needs a plain value, such as "
                                    + setting.defaults().get(0)));
        }
        try {
            config = config.with(
                    setting,
                    Config.PATHS.contains(setting)
                            ? items.stream().map(this::besideFile).toList()
                            : items,
                    place(line));
        } catch (IllegalArgumentException e) {
            throw problem(line, key + ": " + e.getMessage());
        }
    }

    private boolean isEmptyValue() throws IOException {
        return yaml.currentToken() == JsonToken.VALUE_NULL || yaml.getText().isEmpty();
    }

    private static String nearest(String key) {
        String lane = key.startsWith(Config.LANES) ? key.split("\\.", -1)[1] : Lane.DEFAULT;
        return Setting.nearest(
                key,
                Stream.concat(Config.ALL.stream(), Stream.of(Config.laneWeight(lane), Config.laneTypeOfService(lane)))
                        .map(Setting::key));
    }

    private int line() {
        return yaml.currentTokenLocation().getLineNr();
    }

    private String place(int line) {
        return file + ":" + line + ": ";
    }

    private ConfigException problem(int line, String message) {
        return new ConfigException(place(line) + message);
    }
}
