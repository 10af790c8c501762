package io.blocklane.system;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import com.microsoft.playwright.Route;
import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

/** The page must not let an admin believe what is not so. */
class WebPageWarningsTest extends PageContract {
    /** Whether, between the ends of the orange line of writes, there are ten columns of pixels without it. */
    private static final String LINE_HAS_A_GAP = """
            () => {
              const canvas = document.querySelector('#iops canvas');
              const columns = [...Array(canvas.width).keys()].map(x => {
                const pixels = canvas.getContext('2d').getImageData(x, 0, 1, canvas.height).data;
                return pixels.some((red, i) => i % 4 == 0 && red > 200 && pixels[i + 2] < 40) ? '#' : ' ';
              });
              return /# {10,}#/.test(columns.join(''));
            }""";

    private void assertDialogRefuses(String text) {
        assertThat(dialog().locator(".error")).containsText(text);
        assertThat(dialog()).not().containsText(Pattern.compile("--force|the body|Failed to fetch"));
        button(dialog(), "Cancel").click();
    }

    @Test
    void aTakenNameIsRefusedEvenWithTheSameSettings() {
        cli.run("volume create data --size 1G");
        cli.run("snapshot create data@monday");
        cli.run("volume create copy --from data@monday");
        cli.run("host create web --iqn iqn.test:web");
        signInAsAdmin();

        act(page.locator("#volumes"), "New volume", "name", "data", "size", "1G");
        assertDialogRefuses("exists");
        row("data").locator("[data-key=snapshots]").click();
        act(row("data@monday"), "Clone", "name", "copy");
        assertDialogRefuses("exists");
        act(page.locator("#hosts"), "New host", "name", "web", "iqns", "iqn.test:web");
        assertDialogRefuses("exists");
    }

    @Test
    void exportingAgainKeepsAHostReadOnlyUnlessTheAdminIsTold() {
        cli.run("host create web --iqn iqn.test:web");
        cli.run("volume create data --size 1M");
        cli.run("export create data --host web --read-only");
        signInAsAdmin();

        act(row("data"), "Export");
        button(dialog(), "Close").click();
        Assertions.assertThat(cli.export("data").hosts()).singleElement().matches(Api.Grant::readOnly);

        button(row("data"), "Export").click();
        dialog().getByLabel("Read-only").uncheck();
        assertThat(dialog()).containsText("This makes it writable");
    }

    @Test
    void dialogsSayWhatIsLostInThePagesOwnWords() throws IOException {
        cli.run("host create web --iqn iqn.test:web");
        cli.run("export create disk --host web");
        cli.run("snapshot create disk@small");
        signInAsAdmin();

        act(row("disk"), "Resize", "size", "1.1G");
        assertThat(row("disk")).containsText("1.1 GiB");

        button(row("web"), "Delete").click();
        assertThat(dialog()).containsText("Its exports of disk go with it");
        button(dialog(), "Cancel").click();

        row("disk").locator("[data-key=snapshots]").click();
        try (Mount attached = Mount.open(cli.export("disk").uris().get("iscsi"))) {
            act(row("disk@small"), "Roll back", "name", "disk");
            assertThat(dialog()).containsText("It shrinks from 1.1 GiB to 64 MiB");
            assertDialogRefuses("disk");
        }

        act(page.locator("#hosts"), "New host", "name", "empty");
        assertDialogRefuses("IQN");

        page.route("**/v1/snapshots", Route::abort);
        act(row("disk"), "Snapshot");
        assertDialogRefuses("The server does not answer");
    }

    @Test
    void aDeleteThatIsUnderWayOffersNoCancel() {
        cli.run("volume create data --size 1M");
        List<Route> held = new CopyOnWriteArrayList<>();
        page.route(Pattern.compile("/v1/volumes/data\\?"), held::add);
        signInAsAdmin();

        act(row("data"), "Delete", "name", "data");

        assertThat(dialog().getByText("It cannot be cancelled now")).isVisible();
        assertThat(button(dialog(), "Cancel")).hasCount(0);
        page.waitForCondition(() -> !held.isEmpty());
        held.get(0).resume();
        assertThat(row("data")).hasCount(0);
    }

    @Test
    void aFrozenServerIsReportedInViewAndLeavesAGapInTheCharts() throws IOException {
        try (ServerProcess process = ServerProcess.overTcp(directory.resolve("other"))) {
            page.close();
            open(Http.of(process.cli.dataDirectory()).url());
            page.setViewportSize(1280, 400);
            signIn(process.cli.run("token create me"));
            assertThat(page.locator("#iops .write b")).hasText("0");
            page.waitForResponse("**/v1/status*", () -> {});
            page.locator("#tokens").scrollIntoViewIfNeeded();

            Shell.run("kill -STOP $1", process.pid());
            try {
                assertThat(page.locator("#health")).hasText("No answer");
                assertThat(page.locator("#outage .notice")).isInViewport();
                assertThat(page.locator("#iops .write b")).hasText("–");
            } finally {
                Shell.run("kill -CONT $1", process.pid());
            }

            assertThat(page.locator("#health")).hasText("Healthy");
            assertThat(page.locator("#outage")).isEmpty();
            page.waitForFunction(LINE_HAS_A_GAP);
        }
    }
}
