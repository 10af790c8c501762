package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class QemuImageTest {
    @Test
    void anImageMakesTheRoundTripAndStaysThin(@TempDir Path directory) throws IOException {
        Tools.requirePrograms("qemu-img");
        Path image = directory.resolve("in.raw");
        try (RandomAccessFile file = new RandomAccessFile(image.toFile(), "rw")) {
            file.setLength(1 << 30);
            for (int i = 0; i < 3; i++) {
                file.seek(i * (300L << 20) + 4096);
                file.write(Noise.bytes(i, 3 << 20));
            }
        }
        try (TestServer server = new TestServer(directory.resolve("data"))) {
            String uri = server.cli.serve("disk", "--size 1G").uris().get("iscsi");
            try (Mount mount = Mount.open(uri)) {
                Noise.write(mount, 100 << 20, Noise.bytes(9, 8 << 20));
            }

            Shell.run("""
                    cd "$1"; qemu-img convert -n -f raw -O raw in.raw "$2"; qemu-img compare -f raw -F raw in.raw "$2"
                    qemu-img convert -f raw -O raw "$2" out.raw; cmp in.raw out.raw
                    """, directory, uri);

            assertThat(server.cli.volume("disk").live()).isEqualTo(9 << 20);
            assertThat(Shell.run("qemu-img map -f raw --output=json \"$1\" | grep -c '\"data\": true'", uri))
                    .isEqualTo("3");
        }
    }
}
