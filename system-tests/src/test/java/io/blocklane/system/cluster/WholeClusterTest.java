package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.system.Cli;
import io.blocklane.system.LogCapture;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What an administrator does to all nodes through one. */
class WholeClusterTest {
    private static final int MIB = 1 << 20;

    @TempDir
    Path directory;

    @Test
    void statusSpaceAndScrubCoverEveryNodeAndNameOneThatIsMissing() throws IOException {
        try (TestCluster cluster = new TestCluster(directory.resolve("cluster"))) {
            Cli cli = cluster.cli("n1");
            cli.run("volume create data --size 8M");
            try (Mount mount = cluster.mount("data")) {
                Noise.write(mount, 0, Noise.bytes(1, MIB));
            }
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> cli.json("space", Api.SpaceView.class).used() == 3 * MIB);
            assertThat(cli.json("space --local", Api.SpaceView.class).used()).isEqualTo(MIB);

            cluster.stop("n3");
            assertThat(cli.run("space")).contains("2 MiB", "leave out n3");
            assertThat(cli.attempt("scrub start").output())
                    .contains("Failed (node n3 gave no answer) after 2 MiB checked");
            assertThat(cli.attempt("scrub start --rate 1M --no-wait").output())
                    .contains("Running", "n3 gave no answer");
            assertThat(cli.attempt("scrub stop").output()).contains("except perhaps on n3");
            cli.attempt("scrub start");
            Shell.run("shred --iterations=1 --exact \"$1\"/groups/1/slots/0000", cluster.dataOf("n3"));
            cluster.start("n3");
            cli.run("cluster status --wait");
            assertThat(cli.json("scrub status", Api.ScrubView.class).state()).isEqualTo(Api.ScrubState.STOPPED);

            Api.ScrubView scrub = cli.json("scrub start", Api.ScrubView.class);
            assertThat(scrub.checked()).isEqualTo(3 * MIB);
            assertThat(scrub.repairedBlocks()).isEqualTo(MIB / 4096);
            assertThat(cli.json("scrub status --local", Api.ScrubView.class).repairedBlocks())
                    .isZero();

            cli.run("volume create lone --size 8M --replicas 1");
            String holder = cluster.leaderOf("lone");
            try (Mount mount = cluster.mount("lone")) {
                Noise.write(mount, 0, Noise.bytes(2, 2 * MIB));
            }
            cli.run("space --limit 5M --warn-percent 50");
            Cli other = cluster.cli(holder.equals("n1") ? "n2" : "n1");
            await().atMost(TestCluster.PATIENCE)
                    .untilAsserted(() -> assertThat(other.attempt("status").output())
                            .contains("DEGRADED", "On " + holder + ": The room for data is running out"));
            assertThat(other.attempt("status --local").output()).doesNotContain("running out");
        }
    }

    @Test
    void aRenewedCertificateIsPresentedWithoutARestartAndAWrongOneIsNot() throws IOException, GeneralSecurityException {
        Path folder = directory.resolve("cluster");
        try (LogCapture log = new LogCapture();
                TestCluster cluster = new TestCluster(
                        folder,
                        3,
                        config -> config.with(
                                        Config.TLS_CERTIFICATE,
                                        config.get(Config.NODE_CERTIFICATE).toString())
                                .with(
                                        Config.TLS_KEY,
                                        config.get(Config.NODE_KEY).toString()))) {
            Certificate ofN2 = certificateIn(folder.resolve("n2"));
            Certificate old = certificateIn(folder.resolve("n1"));
            assertThat(Cli.execute("cluster", "renew", "--out=" + folder, "N1").output())
                    .contains("n1/node.pem");
            Certificate renewed = certificateIn(folder.resolve("n1"));
            assertThat(renewed.getPublicKey()).isNotEqualTo(old.getPublicKey());
            Files.copy(
                    folder.resolve("n3/node.pem"), folder.resolve("n2/node.pem"), StandardCopyOption.REPLACE_EXISTING);

            for (int port : List.of(Config.DEFAULTS.get(Config.ADMIN_PORT), Config.DEFAULTS.get(Config.CLUSTER_PORT))) {
                await().atMost(TestCluster.PATIENCE)
                        .until(() -> presentedBy(cluster, "n1", port).equals(renewed));
                await().atMost(TestCluster.PATIENCE)
                        .until(() -> log.warnings().stream()
                                .anyMatch(line -> line.contains("The old certificate stays in use")));
                assertThat(presentedBy(cluster, "n2", port)).isEqualTo(ofN2);
            }
            // The node that returns makes and gets new connections.
            cluster.stop("n3");
            cluster.start("n3");
            cluster.cli("n1").run("cluster status --wait");
        }
    }

    private static Certificate certificateIn(Path folder) throws IOException, GeneralSecurityException {
        try (InputStream pem = Files.newInputStream(folder.resolve("node.pem"))) {
            return CertificateFactory.getInstance("X.509").generateCertificate(pem);
        }
    }

    /** With TLS 1.3, a client has the server's certificate before the server asks for the client's. */
    private static Certificate presentedBy(TestCluster cluster, String node, int port)
            throws IOException, GeneralSecurityException {
        try (SSLSocket socket = (SSLSocket) ProcessCluster.trusting(cluster.folder.resolve("authority.pem"))
                .getSocketFactory()
                .createSocket(cluster.address(node), port)) {
            return socket.getSession().getPeerCertificates()[0];
        }
    }

    @Test
    void racksReachTheNodesConfigurationAndMistakesAreNamed() throws IOException {
        String init = "cluster init --out=" + directory + " a=127.0.0.1 b=127.0.0.2 c=127.0.0.3 --rack ";
        assertThat(Cli.execute((init + "d=left").split(" ", -1)).output())
                .contains("'d', which is not one of the nodes");
        assertThat(Cli.execute((init + "a=le\"ft").split(" ", -1)).output()).contains("not a valid rack name");

        assertThat(Cli.execute((init + "A=Left").split(" ", -1)).status()).isZero();

        assertThat(ConfigFile.read(directory.resolve("a/blocklane.yaml")).get(Config.RACK))
                .isEqualTo("left");
        assertThat(ConfigFile.read(directory.resolve("b/blocklane.yaml")).isSet(Config.RACK))
                .isFalse();
        assertThat(Cli.execute("cluster", "renew", "--out=" + directory, "d").output())
                .contains("d/blocklane.yaml is missing");
    }
}
