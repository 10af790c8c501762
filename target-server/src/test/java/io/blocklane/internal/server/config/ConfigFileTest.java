package io.blocklane.internal.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigFileTest {
    @TempDir
    Path directory;

    private Config read(String text) throws IOException {
        return ConfigFile.read(Files.writeString(directory.resolve("b.yaml"), text));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "listen: [192.0.2.1]\nstore:\n  map-cache: 1G\n",
                "\uFEFFlisten: 192.0.2.1\r\n\r\nstore:\r\n  map-cache: 1GiB\r\n",
                "---\nLISTEN:\n- '192.0.2.1'\nStore:\n    Map_Cache: 1024 mb  # a comment\nsrp:\n",
                "listen: 192.0.2.1\nstore.map-cache: 1g",
            })
    void theSameSettingsHoweverTheyAreSaved(String text) throws IOException {
        Config config = read(text);

        assertThat(config.get(Config.LISTEN))
                .extracting(InetAddress::getHostAddress)
                .containsExactly("192.0.2.1");
        assertThat(config.get(Config.MAP_CACHE)).isEqualTo(1 << 30);
        assertThat(config.get(Config.DATA_DIR)).isEqualTo(directory.resolve("data"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "lisen: 1.2.3.4 | :1: unknown key 'lisen'; the nearest is 'listen'",
                "stor:;  reserve: 1G | :2: unknown key 'stor.reserve'; the nearest is 'store.reserve'",
                "srp:;  port: 70000 | :2: srp.port: '70000' is not a whole number from 0 to 65535; the nearest is 65535",
                "srp.port: high | :1: srp.port: 'high' is not a whole number from 0 to 65535, such as 5555",
                "store.reserve: 4k | :1: store.reserve: '4k' is not a size from 1M to 1T; the nearest is 1M",
                "srp: {enabled: maybe} | :1: srp.enabled: 'maybe' is not auto, true or false",
                "srp.enabled: ture | :1: srp.enabled: 'ture' is not auto, true or false; the nearest is true",
                "listen: storage.example | :1: listen: 'storage.example' is not an IP address",
                "listen: [::] | :1: put an IPv6 address in quotes",
                "listen: [127.0.0.1, ::1] | :1: put an IPv6 address in quotes",
                "listen: :: | :1: put an IPv6 address in quotes",
                "data-dir: $DISK/lanes | :1: data-dir: '$DISK/lanes' is not expanded",
                "data-dir: “/srv/lanes” | :1: data-dir: '“/srv/lanes”' begins with a curly quote",
                "listen: 1.2.3.4;data-dir:/srv;srp.port: 1 | :2: this is not valid YAML: a key needs a colon, and a space",
                "listen: [] | :1: 'listen' needs a plain value",
                "listen: 1.2.3.4;Listen: 1.2.3.5 | :2: 'listen' is set twice",
                "srp:;\tport: 1 | :2: this is not valid YAML",
                "lanes:; fast:; wieght: 3 | :2: lane 'fast' needs a weight",
                "lanes: {fast: {wieght: 3}} | :1: unknown key 'lanes.fast.wieght'; the nearest is 'lanes.fast.weight'",
                "lanes: {a/b: {tos: 3}} | :1: 'a/b' is not a lane's name",
                "just words | :1: expected settings",
                "admin: 7460 | :1: 'admin' takes no value of its own",
                "cluster:;  address: 192.0.2.1 | :2: cluster.address: it needs cluster.node too",
            })
    void aMistakeNamesItsLine(String lines, String message) {
        assertThatThrownBy(() -> read(lines.replace(';', '\n'))).hasMessageContaining("b.yaml" + message);
    }

    @Test
    void theSampleListsEveryKeyAtItsDefault() throws IOException {
        Config sample =
                read(Files.readString(Path.of("../conf/blocklane.yaml")).replaceAll("(?m)^( *)#(?=[a-z-]+:)", "$1"));

        assertThat(Config.ALL).allMatch(sample::isSet);
        assertThat(Config.ALL)
                .filteredOn(setting -> !Set.of(
                                Config.DATA_DIR,
                                Config.WITNESS_DIR,
                                Config.TLS_CERTIFICATE,
                                Config.TLS_KEY,
                                Config.RDMA_POLLERS,
                                Config.TCP_POLLERS,
                                Config.NODE_CERTIFICATE,
                                Config.NODE_KEY,
                                Config.AUTHORITY)
                        .contains(setting))
                .allSatisfy(
                        setting -> assertThat((Object) sample.get(setting)).isEqualTo(Config.DEFAULTS.get(setting)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"~/lanes", "$HOME/lanes", "${HOME}/lanes"})
    void aPathMayStartInTheHomeDirectory(String path) throws IOException {
        assertThat(read("data-dir: " + path).get(Config.DATA_DIR)).isEqualTo(Path.of(HomePaths.home(), "lanes"));
    }

    @Test
    void aFolderThatIsReallyNamedTildeStillOpens() throws IOException {
        Path old = Files.createDirectories(directory.resolve("~/lanes"));

        assertThat(read("data-dir: ~/lanes").get(Config.DATA_DIR)).isEqualTo(old);
    }
}
