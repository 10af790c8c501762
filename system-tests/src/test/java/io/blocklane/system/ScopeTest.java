package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A token that is limited to a scope, and a snapshot that outlives its volume. */
class ScopeTest extends VolumeContract {
    private static final String MY_HOST =
            "POST /v1/hosts {'name': 'mine', 'iqns': ['iqn.2026-12.io.blocklane:csi.mine']}";

    private Http admin;
    private Http scoped;

    @BeforeEach
    void createAToken() throws IOException {
        admin = Http.of(cli.dataDirectory());
        scoped = admin.with(cli.run("token create driver --scope K8s"));
        cli.run("snapshot create disk@s");
        cli.run("host create other --iqn iqn.other");
    }

    private void assertAnswers(int status, Http caller, String... lines) {
        for (String line : lines) {
            HttpResponse<String> answer = caller.send(line);
            assertThat(answer.statusCode()).as("%s: %s", line, answer.body()).isEqualTo(status);
        }
    }

    @Test
    void noRouteShowsOrChangesWhatOthersHaveMade() {
        String before = admin.send("GET /v1/catalog").body();
        List<String> answered = new ArrayList<>();
        for (String route : server.admin().routes()) {
            HttpResponse<String> answer = scoped.send(route.replace("snapshots/:name", "snapshots/DISK@s")
                    .replace("hosts/:name", "hosts/other")
                    .replaceAll(":\\w+", "DISK"));
            if (answer.statusCode() != 403) {
                answered.add(route);
                assertThat(route.equals("GET /") || route.contains("openapi") ? "" : answer.body())
                        .as(route)
                        .doesNotContain("disk");
            }
        }
        assertThat(answered)
                .containsExactlyInAnyOrder(
                        "GET /",
                        "GET /health",
                        "GET /health/live",
                        "GET /v1/openapi.json",
                        "GET /v1/caller",
                        "GET /v1/space",
                        "GET /v1/volumes",
                        "GET /v1/snapshots",
                        "POST /v1/volumes",
                        "POST /v1/snapshots",
                        "POST /v1/hosts",
                        "PUT /v1/hosts/:name",
                        "POST /v1/exports");
        assertThat(admin.send("GET /v1/catalog").body()).isEqualTo(before);
    }

    @Test
    void noBodyReachesWhatOthersHaveMade() {
        assertAnswers(
                200,
                scoped,
                "POST /v1/volumes {'name': 'own', 'size': 1048576, 'labels': {'blocklane.io/scope': 'other'}}",
                MY_HOST,
                "POST /v1/exports {'volume': 'own', 'host': 'mine'}",
                "POST /v1/snapshots {'names': ['own@s']}");
        assertAnswers(
                403,
                scoped,
                "POST /v1/volumes {'name': 'copy', 'from': 'Disk@s'}",
                "POST /v1/volumes {'name': 'copy', 'size': 1048576, 'group_with': 'disk'}",
                "POST /v1/snapshots {'names': ['own@t', 'disk@t']}",
                "POST /v1/exports {'volume': 'disk', 'host': 'mine'}",
                "POST /v1/exports {'volume': 'own', 'host': 'other'}",
                "POST /v1/exports {'volume': 'own', 'any_host': true}",
                "POST /v1/exports {'volume': 'own@s', 'host': 'mine', 'target': 'disk'}",
                "POST /v1/hosts {'name': 'wide', 'networks': ['0.0.0.0/0']}",
                "POST /v1/hosts {'name': 'thief', 'iqns': ['iqn.2026-12.com.example:db']}",
                "PUT /v1/hosts/mine {'nqns': ['nqn.2026-12.com.example:db']}",
                "PUT /v1/hosts/other {'no_chap': true}",
                "PUT /v1/hosts/mine {'groups': []}",
                "PUT /v1/hosts/mine {'groups': ['database']}");
        cli.run("export create disk@s --host other --target shared");
        assertAnswers(200, scoped, "POST /v1/volumes {'name': 'shared', 'size': 1048576}");
        assertAnswers(403, scoped, "POST /v1/exports {'volume': 'shared', 'host': 'mine'}");
        assertThat(scoped.send("GET /v1/volumes?label=blocklane.io/scope=other").body())
                .doesNotContain("disk");

        Http reader = admin.with(cli.run("token create nodes --scope k8s --read-only"));
        assertAnswers(200, reader, "GET /v1/exports/own/attachment");
        assertAnswers(403, reader, "DELETE /v1/exports/own", "GET /v1/exports/disk/attachment");
        assertAnswers(409, admin, "POST /v1/exports?exclusive=true {'volume': 'own', 'host': 'other'}");
    }

    @Test
    void aVolumeThatAppearsWhileARequestWaitsIsOutOfReachToo() throws IOException {
        assertAnswers(200, scoped, MY_HOST);
        Catalog catalog = server.storage().catalog();
        CompletableFuture<Void> export;
        synchronized (catalog) {
            export = Background.start(
                    () -> assertAnswers(403, scoped, "POST /v1/exports {'volume': 'late', 'host': 'mine'}"));
            await().until(() -> Thread.getAllStackTraces().values().stream()
                    .flatMap(Stream::of)
                    .anyMatch(frame -> frame.getMethodName().equals("createExport")));
            catalog.apply(
                    new VolumeChanges.Create("late", Catalog.newWwid(), 1 << 20, 512, false, null, Placement.DEFAULT));
        }
        export.join();
    }

    @Test
    void aDeletedVolumeHoldsOnlyItsSnapshotsUntilARollbackOrTheirDeletion() throws IOException {
        try (Mount mount = mount("disk")) {
            mount.write(1 << 19, ByteBuffer.allocate(4096).putInt(0, 7));
        }
        cli.run("snapshot create disk@t");
        assertThat(cli.attempt("volume delete disk --keep-snapshots").output()).contains("is exported");
        try (Mount mount = mount("disk")) {
            mount.write(0, ByteBuffer.allocate(4096).putInt(0, 8));
        }
        cli.run("volume delete disk --keep-snapshots --force");
        server.restart();
        assertThat(cli.volume("disk").live()).isZero();
        assertThat(Stream.of(
                        "export create disk --any-host",
                        "snapshot create disk@u",
                        "volume resize disk --size 1G",
                        "volume create disk --size 4K",
                        "volume create copy --from disk"))
                .allSatisfy(line -> assertThat(cli.attempt(line).output()).contains("only its snapshots remain"));

        assertThat(cli.attempt("snapshot rollback disk@t --save-as before").output())
                .contains("nothing to save");

        cli.run("snapshot rollback disk@t");
        cli.run("export create disk --any-host");
        try (Mount mount = mount("disk")) {
            ByteBuffer bytes = ByteBuffer.allocate(4096);
            mount.read(1 << 19, bytes);
            assertThat(bytes.getInt(0)).isEqualTo(7);
        }
        cli.run("volume delete disk --keep-snapshots --force");
        cli.run("snapshot delete disk@t");
        assertThat(cli.volume("disk").deleted()).isTrue();
        cli.run("snapshot delete disk@s");
        assertThat(cli.attempt("volume show disk").output()).contains("there is no volume");
    }
}
