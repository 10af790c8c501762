package io.blocklane.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.admin.Tls;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tokens, TLS, and requests that are too large or are no HTTP at all. */
class ApiAccessTest {
    private static final String CERTIFY =
            "openssl req -x509 -newkey $2 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout $1.key -out $1.crt";

    @TempDir
    Path directory;

    @Test
    void aTokenLastsUntilItIsDeletedAndItsChangesAreLoggedWithoutIt() throws IOException {
        try (TestServer server = new TestServer(directory);
                LogCapture log = new LogCapture()) {
            List<String> lines = log.lines();
            String token = server.cli.run("token create ops");
            server.restart();
            Http api = Http.of(directory);

            assertThat(Shell.run(
                            "BLOCKLANE_URL=$1 BLOCKLANE_TOKEN=$2 bin/blocklane volume create a --size 1M",
                            api.url(),
                            token))
                    .contains("1 MiB");
            await().untilAsserted(() ->
                    assertThat(lines).contains("API: POST '/v1/volumes' by token ops from 127.0.0.1: 200"));
            assertThat(Shell.attempt("grep -rqa $1 $2/metadata", token, directory)
                            .status())
                    .as("stored in the clear")
                    .isOne();
            assertThat(lines + server.cli.run("token list --json")).doesNotContain(token);
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(directory.resolve("admin.token"))))
                    .isEqualTo("rw-------");

            server.cli.run("token delete ops");
            assertThat(api.with(token).send("GET /v1/volumes").statusCode()).isEqualTo(401);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"0123456789abcdef 123456789abcdef", "0123456789abcdef\u00b0123456789abcdef", "0123"})
    void aDamagedTokenFileIsReplacedAtTheStart(String damaged) throws IOException {
        Files.writeString(directory.resolve("admin.token"), damaged);
        try (TestServer server = new TestServer(directory)) {
            assertThat(server.cli.attempt("volume list").status()).isZero();
        }
    }

    @Test
    void aRemoteCommandChecksTheCertificateAndLocalOnesNeedNone() throws IOException {
        Tools.requirePrograms("openssl");
        Shell.run(CERTIFY, directory.resolve("a"), "rsa:2048");
        try (TestServer server = new TestServer(
                directory.resolve("data"), new MemoryFabric(), config -> withTls(config, "a.crt", "a.key"))) {
            String remote = "export BLOCKLANE_URL=$1 BLOCKLANE_TOKEN=$2 BLOCKLANE_CA_FILE=$3; bin/blocklane volume $4";
            String token = server.cli.run("token create viewer --read-only");
            String url = server.admin().url();

            assertThat(url).startsWith("https://");
            assertThat(Shell.run(remote, url, token, directory.resolve("a.crt"), "list"))
                    .startsWith("NAME");
            assertThat(Shell.attempt(remote, url, token, directory.resolve("a.crt"), "delete a")
                            .status())
                    .isEqualTo(7);
            assertThat(Shell.attempt(remote, url, token, "", "list").output()).contains("BLOCKLANE_CA_FILE");
            assertThat(Shell.attempt(remote, url.replace("https", "http"), token, "", "list")
                            .status())
                    .isEqualTo(5);
        }
    }

    @Test
    void aKeyThatIsMissingOrAnothersIsNamed() throws IOException {
        Tools.requirePrograms("openssl");
        Shell.run(CERTIFY + " -pkeyopt ec_paramgen_curve:P-256", directory.resolve("a"), "ec");
        Shell.run(CERTIFY + " -pkeyopt ec_paramgen_curve:P-256", directory.resolve("b"), "ec");

        assertThat(Tls.load(withTls(Config.DEFAULTS, "a.crt", "a.key"))).isPresent();
        assertThatThrownBy(() -> Tls.load(withTls(Config.DEFAULTS, "a.crt", "b.key")))
                .hasMessageContaining("not the key of");
        assertThatThrownBy(() -> Tls.load(withTls(Config.DEFAULTS, "a.crt", "a.crt")))
                .hasMessageContaining("PEM");
        assertThatThrownBy(() -> Tls.load(withTls(Config.DEFAULTS, "a.crt", "c.key")))
                .hasMessageContaining("c.key (No such file");
    }

    private Config withTls(Config config, String certificate, String key) {
        return config.with(
                        Config.TLS_CERTIFICATE, directory.resolve(certificate).toString())
                .with(Config.TLS_KEY, directory.resolve(key).toString());
    }

    @Test
    void whatIsTooLargeOrMalformedGetsItsCause() throws IOException {
        try (TestServer server = new TestServer(directory)) {
            Http api = Http.of(directory);
            String rest = " HTTP/1.1\r\nHost: a\r\nConnection: close\r\nAuthorization: Bearer " + api.token() + "\r\n";

            assertThat(raw(api, "GET /" + "a".repeat(5000) + rest)).contains(" 414 ", "longer than 4 KiB");
            assertThat(raw(api, "GET /v1/space" + rest + "A: " + "a".repeat(9000) + "\r\n"))
                    .contains(" 431 ", "larger than 8 KiB");
            assertThat(Shell.attempt(
                                    "BLOCKLANE_URL=$1 BLOCKLANE_TOKEN=$2 bin/blocklane space",
                                    api.url(),
                                    "a".repeat(9000))
                            .status())
                    .isEqualTo(2);
            assertThat(raw(api, "hello\r\n")).contains(" 400 ", "not valid HTTP");
            assertThat(raw(api, "GET /v1/volumes/%zz" + rest)).contains(" 400 ", "malformed");
            assertThat(raw(api, "GET /v1/volumes?a=%zz" + rest)).contains(" 400 ", "malformed");
            assertThat(raw(api, "GET /v1/volumes?a=1" + rest)).contains(" 400 ", "unknown parameter 'a'");
            assertThat(raw(api, "POST /v1/volumes" + rest + "Content-Length: 9999999999\r\n"))
                    .contains(" 413 ", "larger than 64 KiB");
            assertThat(raw(api, "PATCH /v1/volumes" + rest)).contains(" 405 ", "no such route");
        }
    }

    @Test
    void theTokenIsNotSentToThePortOfAServerThatWasKilled() throws IOException {
        try (ServerProcess server = new ServerProcess(directory, "--iscsi-port=0", "--srp-port=0")) {
            server.cli.run("volume list");
            server.kill();

            assertThat(server.cli.attempt("volume list").output()).contains("no server is running");
        }
    }

    @Test
    void aFloodOfSilentConnectionsKeepsNobodyOut() throws IOException {
        List<Socket> flood = new ArrayList<>();
        try (TestServer server = new TestServer(directory)) {
            Http api = Http.of(directory);
            while (flood.size() < 300) {
                flood.add(connect(api));
            }

            assertThat(flood.get(0).getInputStream().read())
                    .as("the oldest is closed")
                    .isEqualTo(-1);
            server.cli.run("volume list");
        } finally {
            for (Socket socket : flood) {
                socket.close();
            }
        }
    }

    private static Socket connect(Http api) throws IOException {
        Socket socket = new Socket(
                InetAddress.getLoopbackAddress(), URI.create(api.url()).getPort());
        socket.setSoTimeout(30_000);
        return socket;
    }

    /** Up to the end of the JSON in the answer. */
    private static String raw(Http api, String request) throws IOException {
        try (Socket socket = connect(api)) {
            socket.getOutputStream().write((request + "\r\n").getBytes(UTF_8));
            return new Scanner(socket.getInputStream(), UTF_8).useDelimiter("}").next();
        }
    }
}
