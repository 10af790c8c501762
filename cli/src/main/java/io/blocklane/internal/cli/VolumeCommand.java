package io.blocklane.internal.cli;

import io.blocklane.internal.target.admin.Api;
import io.blocklane.internal.target.admin.Api.VolumeView;
import io.blocklane.internal.target.config.Sizes;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "volume", description = "Create, list, show, cap and delete volumes.")
final class VolumeCommand {
    private static final String PATH = "/volumes";

    @Command(description = "Create a thin volume.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--size",
                            required = true,
                            paramLabel = "SIZE",
                            converter = SizeConverter.class,
                            description = "Such as 10G. Units are powers of two.")
                    long size,
            @Option(
                            names = "--block-size",
                            paramLabel = "512|4096",
                            defaultValue = "512",
                            converter = SizeConverter.class,
                            description = "The logical block size (default: 512).")
                    long blockSize,
            @Option(
                            names = "--write-back",
                            description =
                                    "Acknowledge writes before they are on disk. If the server loses power, what was not flushed may be lost, and hosts reconnect without being told.")
                    boolean writeBack)
            throws IOException {
        Api.NewVolume request = new Api.NewVolume(name, size, (int) Math.min(blockSize, Integer.MAX_VALUE), writeBack);
        VolumeView volume = server.connect().post(PATH, request, VolumeView.class);
        output.print(volume, describe(volume));
    }

    @Command(description = "List the volumes.")
    void list(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        output.printTable(
                List.of(server.connect().get(PATH, VolumeView[].class)),
                List.of("NAME", "SIZE", "USED", "BLOCK", "WRITES", "STATE"),
                volume -> List.of(
                        volume.name(),
                        Sizes.format(volume.size()),
                        Sizes.format(volume.used()),
                        Integer.toString(volume.blockSize()),
                        writes(volume),
                        state(volume)));
    }

    @Command(description = "Show one volume.")
    void show(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "NAME") String name)
            throws IOException {
        VolumeView volume = server.connect().get(PATH + AdminClient.segment(name), VolumeView.class);
        output.print(volume, describe(volume));
    }

    @Command(description = "Cap a volume's speed, for all hosts together. It takes effect at once.")
    void limit(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--iops", paramLabel = "N", description = "Requests a second; 0 for no cap.") @Nullable
                    Long iops,
            @Option(
                            names = "--bandwidth",
                            paramLabel = "SIZE",
                            converter = SizeConverter.class,
                            description = "Bytes a second, such as 200M; 0 for no cap.")
                    @Nullable
                    Long bandwidth)
            throws IOException {
        if (iops == null && bandwidth == null) {
            throw new IllegalArgumentException("give --iops, --bandwidth or both");
        }
        VolumeView volume = server.connect()
                .put(
                        PATH + AdminClient.segment(name) + "/limits",
                        new Api.NewLimits(iops, bandwidth),
                        VolumeView.class);
        output.print(volume, describe(volume));
    }

    @Command(description = "Delete a volume and its data, for good. Delete its export first.")
    void delete(@Mixin ServerLocation server, @Parameters(paramLabel = "NAME") String name) throws IOException {
        server.connect().delete(PATH + AdminClient.segment(name));
    }

    private static String describe(VolumeView volume) {
        return Output.columns(List.of(
                List.of("Volume", volume.name()),
                List.of("Size", Sizes.format(volume.size())),
                List.of("Used", Sizes.format(volume.used())),
                List.of("Block size", Integer.toString(volume.blockSize())),
                List.of("Writes", writes(volume)),
                List.of(
                        "IOPS cap",
                        volume.limits().iops() == 0
                                ? "none"
                                : Long.toString(volume.limits().iops())),
                List.of(
                        "Bandwidth cap",
                        volume.limits().bandwidth() == 0
                                ? "none"
                                : Sizes.format(volume.limits().bandwidth()) + "/s"),
                List.of("WWID", volume.wwid()),
                List.of("State", state(volume))));
    }

    private static String writes(VolumeView volume) {
        return volume.writeBack() ? "write-back" : "durable";
    }

    private static String state(VolumeView volume) {
        return !volume.ready() ? "FAILED (see the server's log)" : volume.exported() ? "exported" : "not exported";
    }
}
