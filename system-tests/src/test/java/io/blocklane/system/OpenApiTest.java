package io.blocklane.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.cluster.ClusterFolder;
import io.blocklane.internal.server.config.NodeSettings;
import io.blocklane.system.cluster.TestCluster;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import io.vertx.json.schema.OutputUnit;
import io.vertx.openapi.contract.MediaType;
import io.vertx.openapi.contract.OpenAPIContract;
import io.vertx.openapi.contract.Operation;
import io.vertx.openapi.contract.Response;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the API to the document that it serves. */
class OpenApiTest extends VolumeContract {
    private static final String JSON = "application/json";

    private final Set<String> called = new HashSet<>();
    private Http api;
    private OpenAPIContract contract;

    @BeforeEach
    void readTheDocument() throws IOException {
        api = Http.of(cli.dataDirectory());
        JsonNode document = Api.JSON.readTree(api.send("GET /v1/openapi.json").body());
        // The document leaves room for later fields. Today's answers have all that it lists, and no more.
        for (JsonNode schema : document.at("/components/schemas")) {
            if (schema.has("properties") && !schema.has("additionalProperties")) {
                ((ObjectNode) schema)
                        .put("additionalProperties", false)
                        .putPOJO(
                                "required",
                                schema.get("properties").properties().stream()
                                        .map(Map.Entry::getKey)
                                        .toList());
            }
        }
        // The library knows no HTML.
        ((ObjectNode) document.at("/paths/~1/get/responses/200")).remove("content");
        Vertx vertx = Vertx.vertx();
        try {
            contract = OpenAPIContract.from(vertx, new JsonObject(Api.JSON.writeValueAsString(document)))
                    .await();
        } finally {
            vertx.close().await();
        }
    }

    @Test
    void itListsExactlyTheRoutes() {
        assertThat(contract.operations().stream()
                        .map(operation -> operation.getHttpMethod() + " "
                                + operation.getOpenAPIPath().replaceAll("\\{(\\w+)}", ":$1")))
                .containsExactlyInAnyOrderElementsOf(server.admin().routes());
    }

    @Test
    void everyRouteButHealthAndThePageNeedsATokenAndEveryChangeAnAdminsToken() {
        Http reader = api.with(cli.run("token create reader --read-only"));
        List<String> open = new ArrayList<>();
        List<String> secret = new ArrayList<>();
        for (Operation operation : contract.operations()) {
            String line =
                    operation.getHttpMethod() + " " + operation.getOpenAPIPath().replaceAll("\\{\\w+}", "disk");
            boolean reads = line.startsWith("GET");
            if (api.with(null).send(line).statusCode() != 401
                    || api.with("wrong").send(line).statusCode() != 401) {
                open.add(line);
                assertThat(operation.getSecurityRequirements()).isEmpty();
            }
            boolean refused = reader.send(line).statusCode() == 403;
            assertThat(refused)
                    .as(line)
                    .isEqualTo(!reads || operation.getExtensions().containsKey("x-admin-only"));
            if (reads && refused) {
                secret.add(line);
            }
        }

        assertThat(open).containsExactlyInAnyOrder("GET /", "GET /health", "GET /health/live");
        assertThat(secret)
                .containsExactlyInAnyOrder(
                        "GET /v1/catalog", "GET /v1/volumes/disk/backup", "GET /v1/volumes/disk/image");
    }

    @Test
    void everyRouteKeepsToItsSchemasAndEveryChangeIsSafeToRepeat(@TempDir Path spare) throws IOException {
        change("POST /v1/volumes {'name': 'a', 'size': 1048576, 'block_size': 4096, 'write_back': true}", 200);
        change("PUT /v1/volumes/a/size {'size': 2097152, 'force': false}", 200);
        change("PUT /v1/volumes/a/limits {'iops': 1000, 'bandwidth': 0}", 200);
        change("POST /v1/snapshots {'names': ['a@s']}", 409);
        change("POST /v1/snapshots/a@s/rollback", 200);
        change("POST /v1/volumes {'name': 'b', 'from': 'a@s'}", 200);
        change("PUT /v1/space {'limit': 1073741824, 'warn_percent': 90}", 200);
        change(
                "POST /v1/hosts {'name': 'h', 'iqns': ['iqn.h'], 'srp_port_ids': [], 'chap': {'user': 'u', 'secret': 'a-long-secret'}}",
                200);
        change("PUT /v1/hosts/h {'networks': ['192.0.2.0/24'], 'no_chap': true}", 200);
        change("POST /v1/exports {'volume': 'a', 'host': 'h', 'target': 't', 'lun': 3, 'read_only': true}", 200);
        change("POST /v1/exports {'volume': 'b', 'any_host': true}", 200);
        change("POST /v1/volumes/a/fence", 200);
        change("POST /v1/tokens {'name': 't', 'read_only': true, 'scope': 's'}", 409);
        change("POST /v1/drives {'name': 'd1', 'path': '" + Files.createDirectory(spare.resolve("d1")) + "'}", 200);
        change("POST /v1/drives/d1/drain {'rate': 1048576}", 200);
        change("POST /v1/drives/d1/enable", 200);
        change(
                "POST /v1/drives/d1/replacement {'name': 'd2', 'path': '" + Files.createDirectory(spare.resolve("d2"))
                        + "'}",
                404);
        change("PUT /v1/volumes/a/copies {'drives': ['first'], 'copies': 1, 'rate': 1048576}", 200);
        change("DELETE /v1/drives/d2", 404);
        change("POST /v1/scrub {'rate': 1048576}", 200);
        change("PUT /v1/volumes/b/settings {'write_back': true, 'labels': {'k': 'v'}, 'remove_labels': ['x']}", 200);
        String job = useBackupsAndSchedules("{'url': 'file://" + Files.createDirectory(spare.resolve("share")) + "'}");
        change("PUT /v1/catalog " + api.send("GET /v1/catalog").body(), 200);
        for (String kind : List.of("backup", "image")) {
            byte[] content = check("GET", "/v1/volumes/b/" + kind, new byte[0], 200);
            check("PUT", "/v1/volumes/" + kind + "/" + kind + "?force=true", content, 200);
        }
        assertThatThrownBy(() -> server.mount(cli.export("a").uris().get("iscsi"), MountOptions.defaults()))
                .isInstanceOf(IOException.class);
        try (Mount connected = mount("disk")) {
            contract.operations().stream()
                    .filter(operation -> operation.getHttpMethod().name().equals("GET"))
                    .map(operation -> operation
                            .getOpenAPIPath()
                            .replace("snapshots/{name}", "snapshots/a@s")
                            .replace("hosts/{name}", "hosts/h")
                            .replace("jobs/{name}", "jobs/" + job)
                            .replace("{name}", "a"))
                    .forEach(path -> check("GET", path, new byte[0], 200));
        }
        change("DELETE /v1/scrub", 200);
        Stream.of(
                        "exports/a/hosts/h",
                        "exports/b/any-host",
                        "exports/disk",
                        "hosts/h",
                        "snapshots/a@s?force=true",
                        "volumes/a?force=true",
                        "schedules/a",
                        "tokens/t")
                .forEach(path -> change("DELETE /v1/" + path, 404));
        NodeSettings node = new NodeSettings("n1", "127.0.0.1", null, Map.of("n2", "127.0.0.2", "n3", "127.0.0.3"));
        change(
                "PUT /v1/cluster/adoption "
                        + Api.JSON.writeValueAsString(ClusterFolder.create(spare.resolve("folders"), Set.of())
                                .writeAdopted(node)),
                200);
        try (TestCluster cluster = new TestCluster(directory.resolve("cluster"))) {
            api = Http.of(cluster.dataOf("n2"));
            change("POST /v1/volumes {'name': 'a', 'size': 1048576, 'replicas': 3}", 200);
            change("POST /v1/volumes {'name': 'b', 'size': 1048576, 'group_with': 'a'}", 200);
            change("POST /v1/exports {'volume': 'a', 'any_host': true}", 200);
            await().atMost(TestCluster.PATIENCE).until(() -> cluster.view("n1").level() > 1);
            cluster.awaitWhole();
            change("POST /v1/cluster/verifications", 200);
            change("PUT /v1/cluster/nodes/n3/maintenance {'maintenance': true}", 200);
            change("POST /v1/cluster/rebalances", 200);
            change("PUT /v1/volumes/b/move {'group_with': 'a', 'rate': 1048576, 'force': false}", 200);
            change("DELETE /v1/volumes/b/move", 200);
            change("POST /v1/scrub?cluster=true {'rate': 1048576}", 200);
            Stream.of("status?cluster=true", "space?cluster=true", "scrub?cluster=true", "cluster?fresh=true")
                    .forEach(route -> check("GET", "/v1/" + route, new byte[0], 200));
            change("DELETE /v1/scrub?cluster=true", 200);
            change("PUT /v1/cluster/nodes/n3/drain {'drain': false}", 200);
            change("POST /v1/cluster/nodes {'name': 'n4', 'address': '" + cluster.address("n4") + "'}", 200);
            change("POST /v1/cluster/removals {'names': ['n4'], 'force': false}", 404);
        }

        assertThat(called)
                .containsExactlyInAnyOrderElementsOf(contract.operations().stream()
                        .map(Operation::getOperationId)
                        .toList());
    }

    /** Returns the id of a job. The routes that start something new each time are called once. */
    private String useBackupsAndSchedules(String repository) throws IOException {
        change("POST /v1/volumes {'name': 'c', 'from': 'a', 'labels': {'k': 'v'}}", 200);
        change("PUT /v1/volumes/c/name {'name': 'd'}", 404);
        change(
                "POST /v1/schedules {'name': 'a', 'volumes': ['d'], 'cron': '0 0 29 2 *', 'keep': {'last': 1, 'daily': 2}}",
                200);
        change(
                "PUT /v1/schedules/a {'labels': {'k': 'w'}, 'every_seconds': 60, 'time_zone': 'UTC', 'paused': true, 'backup_to': "
                        + repository + "}",
                200);
        check("POST", "/v1/schedules/a/runs", new byte[0], 200);
        awaitJob("/v1/backups", "{'volume': 'd', 'rate': 1048576, 'full': true, 'repository': " + repository + "}");
        String job = awaitJob("/v1/restores", "{'volume': 'e', 'from': 'd', 'repository': " + repository + "}");
        change("DELETE /v1/backup-jobs/" + job, 200);
        return job;
    }

    private String awaitJob(String path, String body) throws IOException {
        String id = Api.JSON
                .readTree(check("POST", path, body.replace('\'', '"').getBytes(UTF_8), 200))
                .path("id")
                .asText();
        await().until(() -> api.send("GET /v1/backup-jobs/" + id).body().contains("finished"));
        return id;
    }

    private void change(String line, int statusWhenRepeated) {
        String[] parts = (line + " ").split(" ", 3);
        byte[] body = parts[2].strip().replace('\'', '"').getBytes(UTF_8);
        check(parts[0], parts[1], body, 200);
        String after = state();
        check(parts[0], parts[1], body, statusWhenRepeated);
        assertThat(state()).as("after repeating " + line).isEqualTo(after);
    }

    private String state() {
        return Stream.of("catalog", "volumes", "snapshots", "tokens")
                .map(route -> api.send("GET /v1/" + route).body())
                .collect(Collectors.joining());
    }

    private byte[] check(String method, String path, byte[] body, int status) {
        Operation operation = contract.findOperation(URI.create(path).getPath(), HttpMethod.valueOf(method));
        called.add(operation.getOperationId());
        if (body.length > 0) {
            validate(operation.getRequestBody().getContent().get(JSON), body);
        }
        HttpResponse<byte[]> response = api.send(method, path, body, HttpResponse.BodyHandlers.ofByteArray());
        assertThat(response.statusCode())
                .as(() -> method + " " + path + ": " + new String(response.body(), UTF_8))
                .isEqualTo(status);
        Response documented = Objects.requireNonNullElse(operation.getResponse(status), operation.getDefaultResponse());
        if (!path.equals("/")) {
            assertThat(documented.getContent())
                    .containsKey(response.headers()
                            .firstValue("Content-Type")
                            .orElseThrow()
                            .split(";", 2)[0]);
        }
        validate(documented.getContent().get(JSON), response.body());
        return response.body();
    }

    private void validate(MediaType json, byte[] body) {
        if (json != null) {
            String text = new String(body, UTF_8);
            OutputUnit result =
                    contract.getSchemaRepository().validator(json.getSchema()).validate(Json.decodeValue(text));
            assertThat(result.getValid()).as("%s: %s", text, result).isTrue();
        }
    }
}
