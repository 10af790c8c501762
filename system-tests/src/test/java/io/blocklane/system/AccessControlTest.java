package io.blocklane.system;

import static io.blocklane.system.RawIscsiInitiator.iqn;
import static io.blocklane.system.RawIscsiInitiator.loginRequest;
import static io.blocklane.system.RawIscsiInitiator.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.proto.iscsi.Chap;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.TextKeys;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who gets in, on every transport. */
class AccessControlTest {
    private static final List<String> SCHEMES = List.of("iscsi", "iser", "srp");
    private static final String SECRET = "twelve-letters";
    private static final String CHAP = "user=alice\nsecret=" + SECRET;
    private static final MountOptions ALICE = MountOptions.defaults().withInitiatorName(iqn("alice"));

    private final LogCapture log = new LogCapture();
    private TestServer server;
    private Cli cli;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        server = new TestServer(directory);
        cli = server.cli;
        cli.run("volume create disk --size 1M");
    }

    @AfterEach
    void stop() throws IOException {
        log.close();
        server.close();
        assertThat(log.warnings()).noneMatch(line -> line.contains(SECRET));
    }

    private void grant(String definition) {
        cli.run("host create alice " + definition);
        cli.run("export create disk --host alice");
    }

    private Mount mount(String scheme, MountOptions options) throws IOException {
        return server.mount(cli.export("disk").uris().get(scheme), options);
    }

    private void assertRefused(String scheme, MountOptions options, String logged) {
        log.warnings().clear();
        assertThatThrownBy(() -> mount(scheme, options))
                .hasMessageContaining("refused the login of " + options.initiatorName());
        assertThat(log.warnings()).singleElement().asString().contains(logged);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--iqn IQN.2026-12.Test:Alice                         | ",
                "--network 127.0.0.0/8                                | ",
                "--iqn iqn.2026-12.test:alice --network 127.0.0.1     | ",
                "--iqn iqn.2026-12.test:alice --network 192.0.2.0/24  | may only come from 192.0.2.0/24",
                "--iqn iqn.2026-12.test:bob                           | no host record matches it",
                "--network ::/0                                       | no host record matches it",
            })
    void oneRuleGivesOneDecisionOnEveryTransport(String definition, String refusal) throws IOException {
        grant(definition);
        for (String scheme : SCHEMES) {
            if (refusal == null) {
                mount(scheme, ALICE).close();
            } else {
                assertRefused(scheme, ALICE, refusal);
            }
        }
    }

    @Test
    void theDefaultIdentityIsTheOneThatARefusalNames() throws IOException {
        grant("--iqn " + iqn("alice"));
        assertRefused("iscsi", MountOptions.defaults(), MountOptions.defaults().initiatorName());

        cli.run("host update alice --iqn " + MountOptions.defaults().initiatorName());
        mount("iscsi", MountOptions.defaults()).close();
    }

    @Test
    void chapIsRequiredAndClosesSrp() throws IOException {
        grant("--iqn " + iqn("alice") + " " + cli.chapFile(CHAP));
        cli.run("host update alice --network 127.0.0.0/8");
        cli.run("export create disk --any-host");
        for (String scheme : List.of("iscsi", "iser")) {
            mount(scheme, ALICE.withChap("alice", SECRET)).close();
            assertRefused(scheme, ALICE, "requires CHAP");
            assertRefused(scheme, ALICE.withChap("alice", SECRET + "!"), "CHAP user or secret");
            assertRefused(scheme, ALICE.withChap("bob", SECRET), "CHAP user or secret");
            assertRefused(
                    scheme, ALICE.withMutualChap("alice", SECRET, "target", "another-secret"), "asks for mutual CHAP");
        }
        assertRefused("srp", ALICE.withChap("alice", SECRET), "which SRP does not have");
        assertThat(cli.run("host show alice --json") + cli.run("host list") + cli.run("export show disk"))
                .doesNotContain(SECRET);
    }

    @Test
    void secretsAreStoredOutOfOtherUsersReach() throws IOException {
        assertThat(PosixFilePermissions.toString(
                        Files.getPosixFilePermissions(cli.dataDirectory().resolve("metadata"))))
                .isEqualTo("rwx------");
    }

    @Test
    void aTargetThatCannotProveItselfIsLeft() {
        grant("--iqn " + iqn("alice") + " "
                + cli.chapFile(CHAP + "\nmutual-user=target\nmutual-secret=the-real-secret"));

        assertThatThrownBy(() -> mount("iscsi", ALICE.withMutualChap("alice", SECRET, "target", "another-secret")))
                .hasMessageContaining("failed mutual CHAP");
    }

    @Test
    void chapCannotBeSkippedOrReplayedAfterARestart() throws IOException {
        grant("--iqn " + iqn("alice") + " " + cli.chapFile(CHAP));
        byte[] answer;
        try (RawIscsiInitiator host = raw("alice")) {
            answer = TextKeys.encode(Chap.MD5.answer(challenge(host), "alice", SECRET))
                    .array();
            assertThat(host.exchange(loginRequest(0, 3), answer).loginStatus()).isZero();
        }
        server.restart();

        try (RawIscsiInitiator replayer = raw("alice");
                RawIscsiInitiator skipper = raw("alice")) {
            challenge(replayer);
            assertThat(List.of(replayer.exchange(loginRequest(0, 3), answer), skipper.attemptLogin()))
                    .allMatch(reply -> reply.loginStatus() == LoginStatus.AUTHENTICATION_FAILED.code());
        }
    }

    private RawIscsiInitiator raw(String host) throws IOException {
        return new RawIscsiInitiator(server.fabric, cli.export("disk").uris().get("iscsi"), host);
    }

    private static Map<String, String> challenge(RawIscsiInitiator host) throws IOException {
        host.exchange(loginRequest(0, 0), host.introduction("AuthMethod=CHAP"));
        return host.exchange(loginRequest(0, 0), text("CHAP_A=5")).keys();
    }

    @Test
    void discoveryShowsAHostOnlyWhatItMayUse() throws IOException {
        grant("--iqn " + iqn("alice"));
        String open = cli.serve("open", "--size 1M").iqn();
        String restricted = cli.export("disk").iqn();
        try (RawIscsiInitiator alice = raw("alice").loginForDiscovery();
                RawIscsiInitiator bob = raw("bob").loginForDiscovery()) {
            assertThat(alice.sendTargets().get(0)).contains(open, restricted);
            assertThat(bob.sendTargets().get(0)).contains(open).doesNotContain(restricted);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "export delete disk --host alice",
                "host delete alice",
                "host update alice --network 192.0.2.0/24",
                "export create disk --host alice --read-only"
            })
    void revokingStopsTheWritesOfLiveConnections(String command) throws IOException {
        grant("--iqn " + iqn("alice"));
        List<Mount> mounts = new ArrayList<>();
        for (String scheme : SCHEMES) {
            mounts.add(
                    mount(scheme, ALICE.withRailTimeout(Duration.ofSeconds(2))).withDeadline(Duration.ofMillis(500)));
        }
        cli.run(command);

        for (Mount mount : mounts) {
            assertThatThrownBy(() -> {
                        try (mount) {
                            Noise.write(mount, 0, Noise.bytes(1, 512));
                        }
                    })
                    .isInstanceOf(CompletionException.class);
        }
        assertThat(cli.volume("disk").live()).isZero();
    }
}
