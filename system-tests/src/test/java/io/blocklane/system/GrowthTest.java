package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.management.JMException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Work on a catalog grows in step with its size. The memory that it allocates stands in for its time, which varies. */
class GrowthTest {
    private static final int SMALL = 200;
    private static final int FACTOR = 4;
    /** Work that is linear grows by the factor, and work that is quadratic by its square. */
    private static final int MAX_GROWTH = 2 * FACTOR;

    @TempDir
    private Path folder;

    private static long allocatedFor(Http http, String request) {
        long before = allocatedSoFar();
        HttpResponse<String> response = http.send(request);
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return allocatedSoFar() - before;
    }

    /** This counts the threads that have ended too, and a transfer's thread ends with its request. */
    private static long allocatedSoFar() {
        try {
            return (Long) ManagementFactory.getPlatformMBeanServer()
                    .getAttribute(ManagementFactory.getThreadMXBean().getObjectName(), "TotalThreadAllocatedBytes");
        } catch (JMException e) {
            throw new IllegalStateException(e);
        }
    }

    @Test
    void listingSnapshots() throws IOException {
        try (TestServer server = new TestServer(folder)) {
            server.cli.run("volume create disk --size 1M");
            Http http = Http.of(folder);
            List<Long> costs = new ArrayList<>();
            for (int count = 1; count <= FACTOR * SMALL; count++) {
                assertThat(http.send("POST /v1/snapshots {'names': ['disk@s" + count + "']}")
                                .statusCode())
                        .isEqualTo(200);
                if (count == SMALL || count == FACTOR * SMALL) {
                    allocatedFor(http, "GET /v1/snapshots");
                    costs.add(allocatedFor(http, "GET /v1/snapshots"));
                }
            }
            assertThat(costs.get(1)).isLessThan(MAX_GROWTH * costs.get(0));
        }
    }

    @Test
    void restoringHosts() throws IOException {
        costOfRestoring(1);
        assertThat(costOfRestoring(FACTOR * SMALL)).isLessThan(MAX_GROWTH * costOfRestoring(SMALL));
    }

    private long costOfRestoring(int hosts) throws IOException {
        try (TestServer server = new TestServer(folder.resolve("hosts" + hosts))) {
            Http http = Http.of(server.cli.dataDirectory());
            ObjectNode catalog =
                    (ObjectNode) Api.JSON.readTree(http.send("GET /v1/catalog").body());
            for (int i = 0; i < hosts; i++) {
                ObjectNode host = catalog.withArrayProperty("hosts").addObject().put("name", "h" + i);
                host.putArray("iqns").add(RawIscsiInitiator.iqn("h" + i));
                host.putArray("srp_port_ids");
                host.putArray("networks");
            }
            return allocatedFor(http, "PUT /v1/catalog " + catalog);
        }
    }
}
