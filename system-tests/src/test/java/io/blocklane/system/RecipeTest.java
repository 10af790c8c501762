package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What {@code export show} prints, run as it stands, for a CHAP user that means something to every language. */
class RecipeTest extends VolumeContract {
    private static final String USER = "a'b\"c,d\\u0022 $(exit) %s";

    @BeforeEach
    void restrict() {
        cli.run("host create web --iqn iqn.test:web " + cli.chapFile("user=" + USER + "\nsecret=a-long-secret"));
        cli.run("volume create data --size 3M");
        cli.run("export create data --host web");
    }

    private String recipe(String way) {
        return cli.run("export show data --for " + way).replaceFirst("Warning: .*\n", "");
    }

    @Test
    void qemu() {
        Tools.requirePrograms("qemu-img");

        assertThat(Shell.run("CHAP_SECRET=a-long-secret bash -c \"$1\"", recipe("qemu")))
                .contains("virtual size: 3 MiB");
    }

    @Test
    void java() throws IOException {
        Path source = Files.writeString(directory.resolve("Pasted.java"), """
                import io.blocklane.client.*;
                import java.time.Duration;
                class Pasted { public static void main(String[] args) throws Exception { %s } }
                """.formatted(recipe("java")));

        assertThat(Shell.run(
                        "CHAP_SECRET=a-long-secret \"$JAVA_HOME/bin/java\" -cp cli/target/blocklane.jar $1", source))
                .endsWith("" + 3 * MIB);
    }

    @Test
    void theMultipathSettingsAreThoseThatAreShipped() throws IOException {
        assertThat(recipe("multipath"))
                .contains(Files.readString(Shell.PROJECT.resolve("conf/multipath.conf"))
                        .replaceAll("(?m)^#.*\n", ""));
    }

    @Test
    void theUserReachesIscsiadmAsOneWord() {
        assertThat(Shell.run("iscsiadm() { printf '%s\\n' \"$@\"; }; CHAP_SECRET=secret; eval \"$1\"", recipe("iscsi"))
                        .lines())
                .contains(USER, "secret", "600");
    }

    @Test
    void itWarnsOfLoopbackOffersNoSrpWithChapAndFormatsNoVolumeWithData() throws IOException {
        assertThat(cli.run("export show data"))
                .contains("loopback only", "mkfs.ext4", "--initiator-name iqn.test:web")
                .doesNotContain("a-long-secret", "ib_srp");
        assertRefused("export show data --for srp", 2, "it has iser, iscsi, multipath");
        assertRefused("export show disk --host nobody", 3, "no host");

        write("disk", 0, Noise.bytes(1, 512));
        assertThat(cli.run("export show disk")).contains("ib_srp", "/etc/fstab").doesNotContain("mkfs");
    }

    @Test
    void aSavedRecipeFormatsOnlyADiskThatIsStillBlank() throws IOException {
        String format = recipe("mount")
                .lines()
                .filter(line -> line.contains("mkfs"))
                .findAny()
                .orElseThrow();
        String script = "PATH=$PATH:/usr/sbin; disk=$1; mkfs.ext4() { echo formatted; }; eval \"$2\" || true";
        byte[] content = new byte[2 << 20];
        assertThat(Shell.run(script, Files.write(directory.resolve("blank"), content), format))
                .contains("formatted");

        // blkid gives the same answer for all three: it has found no signature.
        content[5000] = 1;
        assertThat(Shell.run(script, Files.write(directory.resolve("raw"), content), format))
                .doesNotContain("formatted");
        assertThat(Shell.run(script, directory.resolve("unreadable"), format)).doesNotContain("formatted");
    }
}
