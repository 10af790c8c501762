package io.blocklane.system.damage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.system.Cli;
import io.blocklane.system.pool.PoolCli;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * One damage to one file of an image, and the judgement of what the server then does.
 *
 * @param file relative to the victim's data directory
 */
record Case(Image image, Path file, Damage damage) {
    /** The outcomes that are allowed. A cluster has only the first, and so has a pool, whose volumes are all mirrors. */
    enum Outcome {
        RIGHT_DATA,
        /** Some blocks gave an error, and the others the right data. */
        ERROR,
        REFUSAL
    }

    String name() {
        return image.name() + "/" + file + ":" + damage;
    }

    /** Runs it on a copy of the image, in that folder. It throws if the outcome is not allowed. */
    Outcome run(Path scratch) throws IOException {
        for (String server : image.servers()) {
            Trees.copy(image.dataOf(server), scratch.resolve(server));
        }
        Path victim = scratch.resolve(image.victim());
        damage.inflict(victim.resolve(file));
        try (Servers servers = new Servers(image, scratch::resolve)) {
            if (image.isPool()) {
                return judgePool(servers, image.homeIn(victim));
            }
            return image.isCluster() ? judgeNode(servers, victim) : judgeSingle(servers, victim);
        }
    }

    /** Whatever has become of the damaged drive, the others serve everything, and the move can be finished. */
    private Outcome judgePool(Servers servers, Path home) throws IOException {
        servers.startAll();
        assertThat(Reader.verify(home, image.expected()))
                .as("blocks that gave an error")
                .isZero();
        PoolCli pool = new PoolCli(new Cli(home));
        pool.cli().attempt("volume move " + Workload.MOVING + " --drive first --drive c --rate 1G");
        for (DriveApi.DriveView drive : pool.drives()) {
            if (drive.state() != DriveApi.DriveState.ONLINE) {
                pool.cli().run("drive replace " + drive.name() + " " + drive.name() + " " + home.resolveSibling("new"));
            }
        }
        pool.awaitRedundancy();
        var unused = pool.scrub();
        assertThat(Reader.verify(home, image.expected()))
                .as("blocks that gave an error after the repair")
                .isZero();
        Reader.assertTakesWrites(home, "data");
        return Outcome.RIGHT_DATA;
    }

    private Outcome judgeSingle(Servers servers, Path data) throws IOException {
        try {
            servers.startAll();
        } catch (IOException refusal) {
            assertThat(refusal).as("the refusal").hasMessageContaining("accept-loss");
            // A service manager tries again at once, so the first attempt must not have destroyed the evidence.
            assertThatThrownBy(servers::startAll, "a second start after: %s", refusal.getMessage())
                    .isInstanceOf(IOException.class);
            new Cli(data).run("accept-loss");
            servers.startAll();
            Reader.call(data, "POST /v1/volumes {'name':'afterwards','size':1048576}");
            Reader.call(data, "POST /v1/exports {'volume':'afterwards','any_host':true}");
            Reader.assertTakesWrites(data, "afterwards");
            return Outcome.REFUSAL;
        }
        if (Reader.verify(data, image.expected()) == 0) {
            return Outcome.RIGHT_DATA;
        }
        assertThat(Reader.isHealthy(data)).as("healthy after a failed read").isFalse();
        return Outcome.ERROR;
    }

    private Outcome judgeNode(Servers servers, Path data) throws IOException {
        servers.startAll();
        if (file.toString().equals("groups") && damage instanceof Damage.Delete) {
            return judgeEmptyNode(data);
        }
        servers.awaitHealth();
        // Draining the others changes no replica, since there is no fourth node. It only moves the leads.
        for (String node : Image.NODES) {
            if (!node.equals(image.victim())) {
                Servers.patiently()
                        .untilAsserted(
                                () -> Reader.call(data, "PUT /v1/cluster/nodes/" + node + "/drain {'drain':true}"));
            }
        }
        Servers.patiently().untilAsserted(() -> assertLeadsEveryGroup(data));
        assertThat(Reader.verify(data, image.expected()))
                .as("blocks that gave an error")
                .isZero();
        Reader.assertTakesWrites(data, "data");
        return Outcome.RIGHT_DATA;
    }

    private void assertLeadsEveryGroup(Path data) throws IOException {
        JsonNode groups =
                Api.JSON.readTree(Reader.call(data, "GET /v1/cluster")).get("groups");
        assertThat(groups.findValuesAsText("leader")).as("the leaders").containsOnly(image.victim());
    }

    /** A node that has lost everything has forgotten its votes, and has to be replaced. The others go on. */
    private Outcome judgeEmptyNode(Path data) {
        Servers.patiently()
                .untilAsserted(() ->
                        assertThat(Reader.call(data, "GET /v1/cluster")).contains("does not have the data directory"));
        List<Path> others = Image.NODES.stream()
                .filter(node -> !node.equals(image.victim()))
                .map(data::resolveSibling)
                .toList();
        Servers.patiently().untilAsserted(() -> {
            String leader = Api.JSON
                    .readTree(Reader.call(others.get(0), "GET /v1/cluster"))
                    .at("/groups/1/leader")
                    .asText();
            assertThat(others).contains(data.resolveSibling(leader));
            assertThat(Reader.verify(data.resolveSibling(leader), image.expected()))
                    .isZero();
        });
        return Outcome.REFUSAL;
    }
}
