package io.blocklane.system;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.Route;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import com.microsoft.playwright.options.AriaRole;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.verbs.Tools;
import io.blocklane.system.cluster.TestCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The page, in the machine's Chromium. */
class WebPageTest extends VolumeContract {
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    private static Playwright playwright;
    private static Browser browser;

    private final List<String> trouble = new CopyOnWriteArrayList<>();
    private Page page;

    @BeforeAll
    static void launch() {
        Tools.requirePrograms("chromium");
        playwright = Playwright.create(
                new Playwright.CreateOptions().setEnv(Map.of("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1")));
        browser = playwright
                .chromium()
                .launch(new BrowserType.LaunchOptions()
                        .setExecutablePath(Path.of(Shell.run("command -v chromium")))
                        .setArgs(List.of("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*")));
        PlaywrightAssertions.setDefaultAssertionTimeout(30_000);
    }

    @AfterAll
    static void quit() {
        if (playwright != null) {
            playwright.close();
        }
    }

    @BeforeEach
    void open() {
        open(server.admin().url());
    }

    private void open(String url) {
        page = browser.newPage();
        page.onPageError(trouble::add);
        page.onConsoleMessage(message -> Stream.of(message.text())
                .filter(text -> text.contains("Content Security"))
                .forEach(trouble::add));
        page.onRequest(request -> Stream.of(request.url())
                .filter(address -> !address.startsWith(url))
                .forEach(trouble::add));
        page.navigate(url);
    }

    @AfterEach
    void nothingBrokeOrCameFromOutside() {
        page.close();
        Assertions.assertThat(trouble).isEmpty();
    }

    private void signIn(String token) {
        page.getByLabel("Token").fill(token);
        page.keyboard().press("Enter");
    }

    private Locator row(String name) {
        return page.locator("tr[data-key='" + name + "']");
    }

    /** Presses the button, fills the dialog's fields, given as labels and values, and confirms. */
    private void act(Locator within, String button, String... fields) {
        within.getByRole(
                        AriaRole.BUTTON,
                        new Locator.GetByRoleOptions().setName(button).setExact(true))
                .click();
        for (int i = 0; i < fields.length; i += 2) {
            page.locator("dialog [name=" + fields[i] + "]").fill(fields[i + 1]);
        }
        page.locator("dialog .primary").click();
    }

    @Test
    void anAdminCreatesExportsAndSnapshotsAVolumeAndSeesItsLoad() throws IOException {
        signIn("wrong");
        assertThat(page.locator("#sign-in .error")).containsText("missing or wrong");
        signIn(cli.run("token create me"));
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
            assertThat(page.locator("#connections")).containsText(Pattern.compile("web.*iSCSI/TCP.*data.*IOPS"));
            act(row("data"), "Snapshot", "name", "monday");
            assertThat(row("data@monday")).containsText("64 KiB");
            done.set(true);
            load.join();
        }

        act(row("data@monday"), "Clone", "name", "copy");
        act(row("copy"), "Grow", "size", "2G");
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

            act(row("node n2 active true"), "Drain");
            act(row("node n2 draining true"), "Resume");
            assertThat(row("node n2 active true")).isVisible();

            cluster.stop("n3");
            assertThat(row("group 1")).containsText(Pattern.compile("degraded.*n3 \\(down\\)"));
            act(row("node n3 active false"), "Remove", "name", "n3");
            assertThat(page.locator("#nodes tr[data-key]")).hasCount(2);
        }
    }

    @Test
    void actionsWaitForTheCatalog() {
        page.route("**/v1/cluster", Route::abort);
        signIn(cli.run("token create me"));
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
        row("disk").getByText("any host").click();
        assertThat(page.locator("dialog")).containsText("iscsiadm");

        server.close();
        assertThat(page.locator("#health")).hasText("No answer");
    }
}
