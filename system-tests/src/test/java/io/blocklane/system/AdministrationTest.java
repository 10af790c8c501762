package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.DriveApi;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The command line and the REST API, against a running server. */
class AdministrationTest {
    @TempDir
    Path directory;

    private TestServer server;
    private Cli cli;

    @BeforeEach
    void start() throws IOException {
        server = new TestServer(directory);
        cli = server.cli;
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    @Test
    void volumesAndExportsLastUntilDeleted() throws IOException {
        Api.ExportView export = cli.serve("Data", "--size 1.5gib --block-size 4096 --write-back");
        Api.VolumeView created = cli.json("volume show data", Api.VolumeView.class);
        server.restart();

        assertThat(created)
                .isEqualTo(new Api.VolumeView(
                        "data",
                        3L << 29,
                        0,
                        0,
                        0,
                        4096,
                        true,
                        created.wwid(),
                        null,
                        0,
                        true,
                        true,
                        new Api.Limits(0, 0),
                        1,
                        0,
                        new DriveApi.CopiesView(DriveApi.Redundancy.OK, List.of("first"), List.of("first"), null, null),
                        null,
                        Map.of(),
                        null,
                        false));
        assertThat(cli.json("volume list", Api.VolumeView[].class)).containsExactly(created);
        assertThat(cli.run("volume list"))
                .containsPattern("data +1.5 GiB +0 B +0 B +0 B +4096 +write-back +first +exported");
        assertThat(cli.run("export list")).contains(export.iqn());
        assertThat(cli.run("export show data"))
                .contains("id_ext=" + export.srp().idExt(), "fast_io_fail_tmo");

        assertThat(cli.attempt("volume delete data"))
                .extracting(Shell.Result::status)
                .isEqualTo(4);
        cli.run("export delete data");
        cli.run("volume delete data");
        assertThat(cli.attempt("volume show data"))
                .extracting(Shell.Result::status)
                .isEqualTo(3);
        assertThat(cli.json("volume create data --size 1M", Api.VolumeView.class)
                        .wwid())
                .isNotEqualTo(created.wwid());
    }

    @Test
    void twoServersGivenTheSameCommandsShareNoIdentity(@TempDir Path elsewhere) throws IOException {
        try (TestServer twin = new TestServer(elsewhere)) {
            assertThat(twin.cli.serve("a", "--size 1M").iqn())
                    .isNotEqualTo(cli.serve("a", "--size 1M").iqn());
            assertThat(twin.cli.json("volume show a", Api.VolumeView.class).wwid())
                    .isNotEqualTo(
                            cli.json("volume show a", Api.VolumeView.class).wwid());
        }
    }

    @Test
    void aChangeIsSafeToRepeat() {
        assertThat(cli.serve("a", "--size 1M")).isEqualTo(cli.serve("a", "--size 1M"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "volume create a --size 2M | 4 | already exists",
                "volume create ../b --size 1M | 2 | not a valid volume name",
                "volume create b --size 10X | 2 | not a size",
                "volume limit a | 2 | give --iops",
                "volume show a/../a | 3 | no volume",
                "export create a | 2 | --any-host",
                "export show a | 3 | not exported",
            })
    void aMistakeGetsOneLineAndItsOwnStatus(String command, int status, String message) {
        cli.run("volume create a --size 1M");
        Shell.Result result = cli.attempt(command);

        assertThat(result.output()).contains(message).hasLineCount(1);
        assertThat(result.status()).isEqualTo(status);
    }

    @Test
    void saysWhenNoServerIsRunning() throws IOException {
        server.close();

        assertThat(cli.attempt("volume list")).satisfies(result -> {
            assertThat(result.status()).isEqualTo(5);
            assertThat(result.output()).contains("no server is running");
        });
    }

    @Test
    void aBadBodyGetsItsCause() throws IOException {
        Http api = Http.of(directory);

        assertThat(api.send("POST /v1/volumes {'nmae': 'a'}").body()).contains("unknown field 'nmae'");
        assertThat(api.send("POST /v1/volumes {'name': 'a', 'size': 'big'}").body())
                .contains("bad value for 'size'");
        assertThat(api.send("POST /v1/volumes {'size': 4096}").body()).contains("'name' is missing");
        for (String body : List.of("", "null", "[", "[]", "\0\0\0{\uffff\uffff", "[".repeat(60_000))) {
            assertThat(api.send("POST /v1/volumes " + body).statusCode()).isEqualTo(400);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "read_only | POST /v1/tokens {'name': 't', 'read_only': null}",
                "read_only | POST /v1/tokens {'name': 't', 'read_only': ''}",
                "read_only | POST /v1/tokens {'name': 't', 'read_only': 'null'}",
                "read_only | POST /v1/exports {'volume': 'a', 'any_host': true, 'read_only': null}",
                "write_back | POST /v1/volumes {'name': 'b', 'size': 4096, 'write_back': null}",
                "size | PUT /v1/volumes/a/size {'size': null, 'force': true}",
                "force | POST /v1/cluster/removals {'names': ['n1'], 'force': null}",
                "exports | PUT /v1/catalog {'exports': [{'lun': 0, 'grants': [{'read_only': null}]}]}",
            })
    void aNullPassesForNeitherFalseNorZero(String field, String request) throws IOException {
        HttpResponse<String> refusal = Http.of(directory).send(request);

        assertThat(refusal.statusCode()).isEqualTo(400);
        assertThat(refusal.body()).contains("bad value for '" + field + "'");
    }

    @Test
    void aFlagThatIsLeftOutIsFalseAndANumberKeepsItsDefault() throws IOException {
        Http api = Http.of(directory);

        assertThat(api.send("POST /v1/tokens {'name': 't'}").body()).contains("\"read_only\":false");
        assertThat(api.send("POST /v1/volumes {'name': 'plain', 'size': 4096, 'replicas': null}")
                        .body())
                .contains("\"block_size\":512", "\"write_back\":false");
    }
}
