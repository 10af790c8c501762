package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The files that people hand to {@code image import}. */
class ImageImportTest extends VolumeContract {
    private static final byte[] IMAGE = Noise.bytes(1, MIB);

    private Path raw;

    @BeforeEach
    void writeImage() throws IOException {
        raw = Files.write(directory.resolve("a.raw"), IMAGE);
    }

    /** The file's name gives nothing away. */
    private Path convert(String command) {
        Tools.requirePrograms("qemu-img", "zstd");
        Shell.run("cd \"$1\"; " + command, directory);
        return directory.resolve("image");
    }

    private Shell.Result pipe(Path file, String arguments) {
        return Shell.attempt(
                "cat \"$1\" | bin/blocklane image import $2 - --data-dir \"$3\"", file, arguments, cli.dataDirectory());
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "gzip -c a.raw >image | compressed with gzip",
                "zstd -qc a.raw >image | compressed with zstd",
                "tar cf image a.raw | a tar archive",
                "qemu-img convert -O qcow2 a.raw image | format qcow2",
                "qemu-img convert -O vdi a.raw image | format vdi",
                "qemu-img convert -O vhdx a.raw image | format vhdx",
                "qemu-img convert -O vmdk -o subformat=monolithicFlat a.raw image | vmdk",
            })
    void aFileThatIsNotRawIsRefusedByNameEvenWithOverwrite(String command, String name) throws IOException {
        write("disk", 0, IMAGE);
        Path file = convert(command);

        assertRefused("image import disk --overwrite " + file, 2, name);

        assertThat(read("disk", 0, MIB)).isEqualTo(IMAGE);
    }

    @Test
    void theAdviceIsOverwriteAndForceStillWorksButWarns() throws IOException {
        Path container = convert("qemu-img convert -O qcow2 a.raw image");
        write("disk", 0, Noise.bytes(2, MIB));

        assertThat(cli.attempt("image import disk " + raw).output())
                .contains("--overwrite")
                .doesNotContain("--force");
        cli.run("image import disk --overwrite " + raw);
        assertThat(read("disk", 0, MIB)).isEqualTo(IMAGE);

        assertThat(cli.run("image import disk --force " + container)).contains("not a raw image", "qcow2");
        assertThat(read("disk", 0, 512)).asString().startsWith("QFI");
    }

    @Test
    void aLargerEmptyVolumeTakesTheImageAndKeepsItsSize() throws IOException {
        cli.run("image import disk " + raw);

        assertThat(cli.volume("disk").size()).isEqualTo(64 * MIB);
        assertThat(read("disk", 0, 2 * MIB)).isEqualTo(Arrays.copyOf(IMAGE, 2 * MIB));
    }

    @Test
    void aPipeIsReadToItsEndAndCheckedLikeAFile() throws IOException {
        byte[] longerThanTheHead = Noise.bytes(3, 6 * MIB + 4096);
        Path large = Files.write(directory.resolve("large"), longerThanTheHead);

        assertThat(pipe(large, "fresh").status()).isZero();
        assertThat(cli.volume("fresh").size()).isEqualTo(longerThanTheHead.length);
        assertThat(read("fresh", 0, longerThanTheHead.length)).isEqualTo(longerThanTheHead);

        assertThat(pipe(raw, "disk").status()).isZero();
        assertThat(cli.volume("disk").size()).isEqualTo(64 * MIB);

        assertThat(pipe(convert("qemu-img convert -O qcow2 a.raw image"), "other")
                        .output())
                .contains("format qcow2");
        assertRefused("volume show other", 3, "no volume");
    }

    @Test
    void aPipeThatBreaksOffLeavesTheVolumeAsItWas() throws IOException {
        write("disk", 0, IMAGE);
        Path cutInASector = Files.write(directory.resolve("odd"), Noise.bytes(2, 70_001));
        Path cutAtASector = Files.write(directory.resolve("even"), Noise.bytes(3, 65_536));

        for (String arguments : List.of("disk --overwrite", "disk --force")) {
            assertThat(pipe(cutAtASector, arguments).output())
                    .contains("--size", "Nothing was imported")
                    .doesNotContain("65536");
        }
        assertThat(pipe(cutInASector, "fresh").output()).contains("may have failed");
        assertThat(pipe(cutAtASector, "disk --overwrite --size 1M").output())
                .contains("after 65536 bytes", "Nothing was imported");
        assertThat(read("disk", 0, MIB)).isEqualTo(IMAGE);

        assertThat(pipe(cutInASector, "disk --overwrite --size 70001").status()).isZero();
        assertThat(read("disk", 0, 4096)).isEqualTo(Arrays.copyOf(Files.readAllBytes(cutInASector), 4096));
    }

    @Test
    void aFileWithoutASignatureIsRefusedByItsNameOrDoubtedForItsLength() throws IOException {
        byte[] packed = Noise.bytes(2, 70_001);

        assertRefused("image import disk " + Files.write(directory.resolve("a.LZMA"), packed), 2, "lzma");
        assertThat(cli.run("image import disk " + Files.write(directory.resolve("a.br"), packed)))
                .contains("no whole number of sectors");
    }
}
