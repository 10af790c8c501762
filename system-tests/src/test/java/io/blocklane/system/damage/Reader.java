package io.blocklane.system.damage;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.ScsiException;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Http;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Reads a running server as its users do, over iSCSI and the API. A server is named by its data directory. */
final class Reader {
    private static final int BLOCK = 4096;
    private static final MountOptions HOST = MountOptions.defaults()
            .withInitiatorName("iqn.2026-12.com.example:reader")
            .withDeadline(Duration.ofSeconds(60));

    /** The fields that the catalog stores. The others, such as ports and figures of space, may change at a start. */
    private static final List<String> STORED_FIELDS = List.of(
            "name",
            "size",
            "block_size",
            "write_back",
            "wwid",
            "origin",
            "exported",
            "limits",
            "id",
            "taken",
            "iqns",
            "read_only",
            "volume",
            "iqn",
            "lun",
            "hosts");

    private Reader() {}

    /** @param request as for {@link Http#send} */
    static String call(Path server, String request) throws IOException {
        HttpResponse<String> response = Http.of(server).send(request);
        if (response.statusCode() / 100 != 2) {
            throw new IOException(request + " gave " + response.statusCode() + " " + response.body());
        }
        return response.body();
    }

    static JsonNode health(Path server) throws IOException {
        return Api.JSON.readTree(Http.of(server).send("GET /health").body());
    }

    static boolean isHealthy(Path server) throws IOException {
        return health(server).get("state").asText().equals("ok");
    }

    /** A line for each volume, snapshot, host, export and token. */
    static String catalog(Path server) throws IOException {
        StringBuilder lines = new StringBuilder();
        for (String kind : List.of("volumes", "snapshots", "hosts", "exports", "tokens")) {
            for (JsonNode entry : Api.JSON.readTree(call(server, "GET /v1/" + kind))) {
                lines.append(kind + " " + ((ObjectNode) entry).retain(STORED_FIELDS) + "\n");
            }
        }
        return lines.toString();
    }

    static Mount mount(Path server, String volume) throws IOException {
        JsonNode export = Api.JSON.readTree(call(server, "GET /v1/exports/" + volume));
        return Mount.open(List.of(Api.JSON.treeToValue(export.get("paths"), String[].class)), HOST);
    }

    /** Fails on anything that differs from what was acknowledged. Returns how many blocks gave an error instead. */
    static int verify(Path server, Expected expected) throws IOException {
        assertThat(catalog(server).lines())
                .as("the catalog")
                .containsExactlyElementsOf(expected.catalog().lines().toList());
        int errors = 0;
        for (Map.Entry<String, byte[]> volume : expected.volumes().entrySet()) {
            try (Mount mount = mount(server, volume.getKey())) {
                errors += verify(mount, volume.getKey(), volume.getValue(), 0, volume.getValue().length);
                if (volume.getKey().equals("clone")) {
                    assertThat(mount.reservations().state().keys())
                            .as("the reservation keys")
                            .contains(Expected.RESERVATION_KEY);
                    assertThat(mount.reservations().state().holder())
                            .as("the reservation")
                            .isPresent();
                }
            }
        }
        return errors;
    }

    /** A range that fails is halved, so that one bad block does not hide stale ones beside it. */
    private static int verify(Mount mount, String name, byte[] wanted, int offset, int length) throws IOException {
        byte[] found = new byte[length];
        try {
            mount.read(offset, ByteBuffer.wrap(found));
        } catch (ScsiException e) {
            int half = length / 2;
            return length == BLOCK
                    ? 1
                    : verify(mount, name, wanted, offset, half) + verify(mount, name, wanted, offset + half, half);
        }
        int difference = Arrays.mismatch(found, 0, length, wanted, offset, offset + length);
        if (difference >= 0) {
            throw new AssertionError("'" + name + "' gave wrong data with GOOD status at " + (offset + difference));
        }
        return 0;
    }

    static void assertTakesWrites(Path server, String volume) throws IOException {
        try (Mount mount = mount(server, volume)) {
            Noise.write(mount, 0, Noise.bytes(1, BLOCK));
            assertThat(Noise.read(mount, 0, BLOCK)).isEqualTo(Noise.bytes(1, BLOCK));
        }
    }
}
