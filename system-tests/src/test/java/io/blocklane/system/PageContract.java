package io.blocklane.system;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import com.microsoft.playwright.options.AriaRole;
import io.blocklane.internal.verbs.Tools;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** The page of a server, in the machine's Chromium. */
abstract class PageContract extends VolumeContract {
    private static Playwright playwright;
    private static Browser browser;

    private final List<String> trouble = new CopyOnWriteArrayList<>();
    Page page;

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

    void open(String url) {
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

    void signIn(String token) {
        page.getByLabel("Token").fill(token);
        page.keyboard().press("Enter");
    }

    Locator row(String name) {
        return page.locator("tr[data-key='" + name + "']");
    }

    /** Presses the button, fills the dialog's fields, given as labels and values, and confirms. */
    void act(Locator within, String button, String... fields) {
        button(within, button).click();
        for (int i = 0; i < fields.length; i += 2) {
            page.locator("dialog [name=" + fields[i] + "]").fill(fields[i + 1]);
        }
        page.locator("dialog .primary").click();
    }

    void signInAsAdmin() {
        signIn(cli.run("token create me"));
    }

    static Locator button(Locator within, String name) {
        return within.getByRole(
                AriaRole.BUTTON, new Locator.GetByRoleOptions().setName(name).setExact(true));
    }

    Locator dialog() {
        return page.locator("dialog");
    }
}
