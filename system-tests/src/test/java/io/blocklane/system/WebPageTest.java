package io.blocklane.system;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static org.assertj.core.api.Assertions.assertThat;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Route;
import com.microsoft.playwright.options.BoundingBox;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.system.cluster.TestCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

/** What an admin does on the page from day to day. */
class WebPageTest extends PageContract {
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    @Test
    void anAdminCreatesExportsAndSnapshotsAVolumeAndSeesItsLoad() throws IOException {
        signIn("wrong");
        assertThat(page.locator("#sign-in .error")).containsText("missing or wrong");
        signInAsAdmin();
        assertThat(page.locator("#health")).hasText("Healthy");
        assertThat(page.locator("#iops .write b")).hasText("0");

        act(page.locator("#volumes"), "New volume", "name", "a b", "size", "1.5g");
        assertThat(page.locator("dialog .error")).containsText("not a valid volume name");
        page.locator("dialog [name=name]").fill("data");
        page.locator("dialog .primary").click();
        assertThat(row("data")).containsText("1.5 GiB");
        act(
                page.locator("#hosts"),
                "New host",
                "name",
                "web",
                "iqns",
                "iqn.test:web",
                "user",
                MARKUP,
                "secret",
                "a-long-secret");
        assertThat(row("web")).containsText(MARKUP);
        act(row("data"), "Export");
        button(dialog(), "Close").click();
        assertThat(row("web")).containsText("data");

        AtomicBoolean done = new AtomicBoolean();
        try (Mount mount = server.mount(
                cli.export("data").uris().get("iscsi"),
                MountOptions.defaults().withInitiatorName("iqn.test:web").withChap(MARKUP, "a-long-secret"))) {
            CompletableFuture<Void> load = Background.start(() -> {
                while (!done.get()) {
                    Noise.write(mount, 0, Noise.bytes(1, 65_536));
                }
            });
            for (String chart : List.of("#iops", "#throughput", "#latency")) {
                assertThat(page.locator(chart + " .write b")).containsText(Pattern.compile("[1-9]"));
                page.waitForFunction("""
                        chart => {
                          const canvas = document.querySelector(chart + ' canvas');
                          const upperHalf = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height / 2).data;
                          return upperHalf.some((red, i) => i % 4 == 0 && red > 200 && upperHalf[i + 2] < 40);
                        }""", chart);
            }
            assertThat(row("data").locator("[data-title^=Latency]")).containsText(Pattern.compile("\\d.*s write"));
            assertThat(page.locator("#connections")).containsText(Pattern.compile("web.*iSCSI/TCP.*data.*IOPS"));
            act(row("data"), "Snapshot", "name", "monday");
            assertThat(row("data@monday")).containsText("64 KiB");
            done.set(true);
            load.join();
        }

        act(row("data@monday"), "Clone", "name", "copy");
        act(row("copy"), "Resize", "size", "2G");
        assertThat(row("copy")).containsText("2 GiB");
        act(row("copy"), "Delete", "name", "copy");
        assertThat(row("copy")).hasCount(0);
        Assertions.assertThat(cli.run("snapshot list") + cli.run("export list")).contains("data@monday", "web");
    }

    @Test
    void anAdminSeesAClusterDrainsANodeAndGivesUpALostOne() throws IOException {
        try (TestCluster cluster = new TestCluster(directory.resolve("cluster"))) {
            page.close();
            open(cluster.url("n1"));
            signIn(cluster.cli("n2").run("token create me"));
            act(page.locator("#volumes"), "New volume", "name", "data", "size", "1G");
            assertThat(row("group 1")).containsText(Pattern.compile("ok.*data.*leader"));

            assertLoadShowsOnAFollower(cluster);
            act(page.locator("#volumes"), "New volume", "name", "extra", "size", "1G");
            act(row("extra"), "Move", "group_with", "data");
            assertThat(row("group 1")).containsText("extra");
            act(row("node n2"), "Drain");
            act(row("node n2"), "Resume");
            assertThat(button(row("node n2"), "Drain")).isVisible();

            act(row("node n3"), "Maintenance");
            assertThat(button(row("node n3"), "End maintenance")).isVisible();
            cluster.stop("n3");
            assertThat(row("group 1")).containsText(Pattern.compile("degraded.*n3 \\(down\\)"));
            assertThat(row("node n3")).containsText("down");
            act(row("node n3"), "Remove", "name", "n3");
            assertThat(page.locator("#nodes tr[data-key]")).hasCount(2);
        }
    }

    @Test
    void anAdminAddsADriveMirrorsAVolumeAndRetiresTheFirstDrive() {
        signInAsAdmin();
        String path = directory.resolve("second").toString();

        act(page.locator("#drives"), "Add a drive", "name", "b", "path", path);
        assertThat(row("drive b")).containsText(Pattern.compile("second.*online"));
        setCopiesOfDisk("2");
        assertThat(row("disk")).containsText("first + b");
        setCopiesOfDisk("1");
        assertThat(row("disk")).not().containsText("first + b");

        act(row("drive first"), "Drain");
        assertThat(row("drive first").locator("[data-title=Volumes]")).hasText("0");
        act(row("drive first"), "Remove", "name", "first");
        assertThat(row("drive first")).hasCount(0);
    }

    private void setCopiesOfDisk(String copies) {
        button(row("disk"), "Move").click();
        page.locator("dialog [name=copies]").selectOption(copies);
        page.locator("dialog .primary").click();
    }

    @Test
    void anAdminLabelsAVolumeAndSchedulesItsBackups() throws IOException {
        String url = "file://" + Files.createDirectory(directory.resolve("share"));
        signInAsAdmin();
        act(row("disk"), "Edit", "name", "root", "labels", "tier=gold");
        assertThat(row("root")).containsText("tier=gold");

        act(
                page.locator("#schedules"),
                "New schedule",
                "name",
                "hourly",
                "labels",
                "tier=gold",
                "daily",
                "7",
                "url",
                url);
        assertThat(row("schedule hourly")).containsText(Pattern.compile("root.*every 1h.*24 last, 7 daily.*share"));
        assertThat(page.locator("#backups")).containsText(Pattern.compile("root@hourly-.*finished"));
        act(row("schedule hourly"), "Edit", "when", "30 2 * * mon");
        assertThat(row("schedule hourly")).containsText(Pattern.compile("30 2 . . mon.*24 last, 7 daily.*share"));

        act(page.locator("#backups"), "Restore", "name", "copy", "url", url);
        assertThat(row("copy")).containsText("64 MiB");
        act(row("schedule hourly"), "Delete");
        assertThat(row("schedule hourly")).hasCount(0);
    }

    @Test
    void anAdminMakesAScopedTokenAndKeepsOnlyTheSnapshotsOfAVolume() {
        cli.run("volume create old --size 1M");
        cli.run("snapshot create old@last");
        signInAsAdmin();

        act(page.locator("#tokens"), "New token", "name", "driver", "scope", "k8s");
        button(dialog(), "Close").click();
        act(row("old"), "Keep only snapshots", "name", "old");

        assertThat(row("token driver")).containsText("k8s");
        assertThat(row("old")).containsText("only its snapshots remain");
        Assertions.assertThat(cli.run("snapshot list")).contains("old@last");
    }

    @Test
    void actionsWaitForTheCatalog() {
        page.route("**/v1/cluster", Route::abort);
        signInAsAdmin();
        assertThat(page.locator("#new-volume")).isVisible();
        assertThat(page.locator("#new-volume")).isDisabled();
        page.unrouteAll();
        assertThat(page.locator("#new-volume")).isEnabled();
    }

    @Test
    void aReaderSeesNamesFromTheWireAsTextHasNoActionsAndIsToldOfAnOutage() throws IOException {
        signIn(cli.run("token create viewer --read-only"));
        try (RawIscsiInitiator initiator =
                new RawIscsiInitiator(server.fabric, cli.export("disk").uris().get("iscsi"), MARKUP)) {
            initiator.login();
            assertThat(page.locator("#connections")).containsText(MARKUP);
        }
        assertThat(page.locator("img, .admin:visible")).hasCount(0);
        button(row("disk"), "Attach").click();
        assertThat(page.locator("dialog")).containsText("iscsiadm");

        server.close();
        assertThat(page.locator("#health")).hasText("No answer");
    }

    private void assertLoadShowsOnAFollower(TestCluster cluster) throws IOException {
        String leader = cluster.leaderOf("data");
        page.close();
        open(cluster.url(leader.equals("n1") ? "n2" : "n1"));
        signIn(cluster.cli().run("token create watcher"));
        AtomicBoolean done = new AtomicBoolean();
        cluster.cli().run("export create data --any-host");
        try (Mount mount = Mount.open(cluster.uri("data", leader))) {
            CompletableFuture<Void> load = Background.start(() -> {
                while (!done.get()) {
                    Noise.write(mount, 0, Noise.bytes(1, 4096));
                }
            });
            assertThat(page.locator("#iops .write b")).containsText(Pattern.compile("[1-9]"));
            assertThat(row("data").locator("[data-title=Writes]")).containsText("IOPS");
            assertThat(page.locator("#connections [data-title=Node]")).containsText(new String[] {leader});
            done.set(true);
            load.join();
        }
    }

    @Test
    void anAdminSetsSeesAndLiftsACapAndEditsAHost() {
        cli.run("host create web --iqn iqn.test:web " + cli.chapFile("user=web\nsecret=a-long-secret"));
        signInAsAdmin();

        act(row("disk"), "Cap", "iops", "10k", "bandwidth", "200MB/s");
        assertThat(row("disk").locator("[data-title=Caps]")).containsText(Pattern.compile("10K IOPS.*200 MiB/s"));
        Assertions.assertThat(cli.volume("disk").limits().bandwidth()).isEqualTo(200 * MIB);
        act(row("disk"), "Cap", "iops", "", "bandwidth", "");
        assertThat(row("disk").locator("[data-title=Caps]")).hasText("–");

        act(row("web"), "Edit", "networks", "192.0.2.0/24");
        assertThat(row("web")).containsText("192.0.2.0/24");
        Assertions.assertThat(cli.json("host show web", Api.HostView.class).chapUser())
                .isEqualTo("web");
    }

    @Test
    void tablesSortByValueAndFilterByAnyTextOnScreen() {
        cli.run("volume create a-large --size 2G");
        cli.run("volume create z-small --size 1M");
        Locator names = page.locator("#volumes tbody td:first-child .text");
        signInAsAdmin();

        page.locator("#volumes th")
                .getByText("Size", new Locator.GetByTextOptions().setExact(true))
                .click();
        assertThat(names).hasText(new String[] {"z-small", "disk", "a-large"});
        page.locator("#volumes th")
                .getByText("Size", new Locator.GetByTextOptions().setExact(true))
                .click();
        assertThat(names).hasText(new String[] {"a-large", "disk", "z-small"});

        page.getByLabel("Filter the volumes").fill("Any Host");
        assertThat(names).hasText(new String[] {"disk"});
        page.getByLabel("Filter the volumes").fill("2 GiB");
        assertThat(names).hasText(new String[] {"a-large"});
    }

    @Test
    void anExportShowsItsCommandsReadyToCopy() {
        cli.run("volume create data --size 1M");
        page.context().grantPermissions(List.of("clipboard-read", "clipboard-write"));
        signInAsAdmin();

        act(row("data"), "Export");
        button(dialog(), "Copy").first().click();

        assertThat(dialog()).containsText("Copied");
        Assertions.assertThat(page.evaluate("navigator.clipboard.readText()"))
                .isEqualTo(dialog().locator("pre").first().textContent())
                .asString()
                .contains("modprobe");
    }

    @Test
    void theLongestNameLeavesItsActionsOnScreen() {
        String name = "w".repeat(62);
        cli.run("host create " + name + " --iqn iqn.test:" + name);
        cli.run("volume create " + name + " --size 1G");
        cli.run("export create " + name + " --host " + name);
        signInAsAdmin();

        for (int width : List.of(1280, 390)) {
            page.setViewportSize(width, 800);
            for (Locator row : List.of(
                    page.locator("#volumes").locator(row(name)),
                    page.locator("#hosts").locator(row(name)))) {
                for (Locator part : List.of(row.locator(".text").first(), button(row, "Delete"))) {
                    BoundingBox box = part.boundingBox();
                    Assertions.assertThat(List.of(box.x, box.x + box.width))
                            .allMatch(edge -> edge >= 0 && edge <= width);
                }
            }
        }
    }

    @Test
    void theFocusOutlastsARefreshThatAddsARow() {
        signInAsAdmin();
        button(row("disk"), "Snapshot").focus();

        cli.run("volume create an-earlier-name --size 1M");

        assertThat(row("an-earlier-name")).isVisible();
        assertThat(button(row("disk"), "Snapshot")).isFocused();
    }
}
