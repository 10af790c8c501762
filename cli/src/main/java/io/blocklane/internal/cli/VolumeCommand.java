package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.Api.VolumeView;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.server.config.Sizes;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "volume",
        description = "Create, clone, list, show, rename, label, resize, cap, move, mirror and delete volumes.")
final class VolumeCommand {
    private static final String PATH = "/volumes";

    @Command(description = "Create a thin volume, empty or as a clone of a snapshot or of another volume.")
    void create(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin PlacementOptions placement,
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--size",
                            paramLabel = "SIZE",
                            converter = Converters.Size.class,
                            description = "Such as 10G. Units are powers of two.")
                    @Nullable
                    Long size,
            @Option(
                            names = "--from",
                            paramLabel = "VOLUME[@SNAPSHOT]",
                            description = "Start with that content, and its sizes.")
                    @Nullable
                    String from,
            @Option(
                            names = "--block-size",
                            paramLabel = "512|4096",
                            converter = Converters.Size.class,
                            description = "The logical block size (default: 512).")
                    @Nullable
                    Long blockSize,
            @Option(
                            names = "--write-back",
                            description =
                                    "Acknowledge writes before they are on disk. If the server loses power, what was not flushed may be lost, and hosts reconnect without being told.")
                    boolean writeBack,
            @Option(
                            names = "--label",
                            paramLabel = "KEY=VALUE",
                            description = "A label, for listings and schedules; repeatable.")
                    @Nullable
                    List<String> labels)
            throws IOException {
        if (size == null && from == null) {
            throw new IllegalArgumentException("give --size, or --from for a clone");
        }
        Api.NewVolume request = new Api.NewVolume(
                name,
                size,
                blockSize == null ? null : (int) Math.min(blockSize, Integer.MAX_VALUE),
                writeBack,
                from,
                placement.replicas,
                placement.groupWith,
                placement.drives.isEmpty() ? null : placement.drives,
                placement.copies(),
                LabelText.parse(labels));
        VolumeView volume = server.connect().post(PATH, request, VolumeView.class);
        if (writeBack && !volume.writeBack()) {
            output.warn("in a cluster every write is on disk before it is acknowledged, so --write-back has no effect");
        }
        warnOfSharedDevice(server.connect(), output, volume);
        print(output, volume);
    }

    private static void warnOfSharedDevice(AdminClient client, Output output, VolumeView volume) throws IOException {
        DriveApi.CopiesView copies = volume.copies();
        if (copies != null && copies.drives().size() > 1) {
            List<@Nullable String> devices = Stream.of(client.get(DriveCommand.PATH, DriveApi.DriveView[].class))
                    .filter(drive -> copies.drives().contains(drive.name()))
                    .map(DriveApi.DriveView::device)
                    .toList();
            if (devices.stream().distinct().count() < devices.size()) {
                output.warn("both copies are on one device, so its failure would take out both");
            }
        }
    }

    @Command(
            description =
                    "Move a volume to another drive, or in a cluster to another group, while hosts go on. Its snapshots and their clones move too.")
    void move(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin CopyOptions copy,
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--drive",
                            paramLabel = "NAME",
                            description =
                                    "Where it goes. For a mirror, name both drives, or one to keep one of the present ones.")
                    @Nullable
                    List<String> drives,
            @Option(
                            names = "--group-with",
                            paramLabel = "VOLUME",
                            description = "In a cluster, move it to that volume's group.")
                    @Nullable
                    String groupWith,
            @Option(names = "--leave-group", description = "In a cluster, move it to any other group.") boolean leave,
            @Option(names = "--cancel", description = "In a cluster, leave it in its group after all.") boolean cancel,
            @Option(names = "--force", description = "Move it to a group that has fewer replicas.") boolean force)
            throws IOException, InterruptedException {
        if (Collections.frequency(List.of(drives != null, groupWith != null, leave, cancel), true) != 1) {
            throw new IllegalArgumentException("give one of --drive, --group-with, --leave-group and --cancel");
        }
        AdminClient client = server.connect();
        GroupMoves moves = new GroupMoves(client, PATH + AdminClient.segment(name), output, copy);
        if (drives != null) {
            place(client, output, copy, name, new DriveApi.NewCopies(drives, null, copy.rate, false));
        } else if (cancel) {
            print(output, moves.cancel());
        } else {
            print(
                    output,
                    moves.run(new Api.NewMove(
                            groupWith, leave ? moves.fetch().group() : null, null, false, copy.rate, force)));
        }
    }

    @Command(
            description =
                    "Change a volume's labels or cache mode, or how many drives or nodes keep it. Only the cache mode needs the hosts detached.")
    void set(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin CopyOptions copy,
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--copies",
                            paramLabel = "1|2",
                            description = "On a single server, how many drives keep it.")
                    @Nullable
                    Integer copies,
            @Option(names = "--replicas", paramLabel = "1|3|5", description = "In a cluster, how many nodes keep it.")
                    @Nullable
                    Integer replicas,
            @Option(names = "--whole-group", description = "Give every volume of its group that number of replicas.")
                    boolean wholeGroup,
            @Option(
                            names = "--force",
                            description = "Take a copy or a replica away although other volumes lose theirs too.")
                    boolean force,
            @Option(
                            names = "--drive",
                            paramLabel = "NAME",
                            description = "A drive that has to have a copy afterwards; repeatable.")
                    @Nullable
                    List<String> drives,
            @Mixin VolumeSettingOptions settings)
            throws IOException, InterruptedException {
        boolean places = copies != null || replicas != null || drives != null || wholeGroup;
        if (places && (copies == null ? replicas == null || drives != null : replicas != null || wholeGroup)) {
            throw new IllegalArgumentException(
                    "give either --copies, with any --drive, or --replicas, with or without --whole-group");
        }
        Api.NewSettings request = settings.request();
        if (request != null) {
            VolumeView volume =
                    server.connect().put(PATH + AdminClient.segment(name) + "/settings", request, VolumeView.class);
            if (!places) {
                print(output, volume);
                return;
            }
        }
        if (copies != null) {
            place(server.connect(), output, copy, name, new DriveApi.NewCopies(drives, copies, copy.rate, force));
        } else if (replicas != null) {
            GroupMoves moves = new GroupMoves(server.connect(), PATH + AdminClient.segment(name), output, copy);
            print(output, moves.run(new Api.NewMove(null, null, replicas, wholeGroup, copy.rate, force)));
        } else {
            throw new IllegalArgumentException(
                    "give --copies, --replicas, --write-back, --durable, --label or --unlabel");
        }
    }

    @Command(
            description =
                    "Rename a volume and its snapshots. Its WWID and its target's name stay, so attached hosts go on.")
    void rename(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "OLD") String name,
            @Parameters(paramLabel = "NEW") String newName)
            throws IOException {
        print(
                output,
                server.connect()
                        .put(PATH + AdminClient.segment(name) + "/name", new Api.NewName(newName), VolumeView.class));
    }

    private static void place(
            AdminClient client, Output output, CopyOptions copy, String name, DriveApi.NewCopies request)
            throws IOException, InterruptedException {
        String path = PATH + AdminClient.segment(name);
        warnOfSharedDevice(client, output, client.put(path + "/copies", request, VolumeView.class));
        copy.await(output, () -> List.of(client.get(path, VolumeView.class)));
        print(output, client.get(path, VolumeView.class));
    }

    @Command(
            description =
                    "Change a volume's size. Attached hosts are told; on Linux, rescan the disk and then grow its file system.")
    void resize(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--size",
                            required = true,
                            paramLabel = "SIZE",
                            converter = Converters.SizeChange.Converter.class,
                            description = "The new size, or how much to add, as in +10G.")
                    Converters.SizeChange size,
            @Option(names = "--force", description = "Shrink it, and destroy what lies beyond.") boolean force)
            throws IOException {
        AdminClient client = server.connect();
        String path = PATH + AdminClient.segment(name);
        long bytes = size.bytes()
                + (size.added() ? client.get(path, VolumeView.class).size() : 0);
        print(output, client.put(path + "/size", new Api.NewSize(bytes, force), VolumeView.class));
    }

    @Command(description = "List the volumes.")
    void list(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Mixin ListingOptions listing,
            @Option(
                            names = "--label",
                            paramLabel = "KEY=VALUE",
                            description = "Only the volumes with that label; repeatable.")
                    @Nullable
                    List<String> labels)
            throws IOException {
        List<VolumeView> volumes = List.of(server.connect().get(PATH + listing.query(labels), VolumeView[].class));
        String place = volumes.stream().anyMatch(volume -> volume.group() != 0) ? "REPLICAS" : "DRIVES";
        output.printTable(
                volumes,
                List.of("NAME", "SIZE", "LIVE", "SNAPSHOTS", "RECLAIMING", "BLOCK", "WRITES", place, "STATE"),
                volume -> List.of(
                        volume.name(),
                        Sizes.format(volume.size()),
                        Sizes.format(volume.live()),
                        Sizes.format(volume.heldBySnapshots()),
                        Sizes.format(volume.reclaiming()),
                        Integer.toString(volume.blockSize()),
                        writes(volume),
                        volume.group() != 0
                                ? volume.replicas() + " in group " + volume.group()
                                : volume.copies() == null
                                        ? "-"
                                        : String.join(",", volume.copies().drives()),
                        state(volume)));
    }

    @Command(description = "Show one volume.")
    void show(@Mixin ServerLocation server, @Mixin Output output, @Parameters(paramLabel = "NAME") String name)
            throws IOException {
        print(output, server.connect().get(PATH + AdminClient.segment(name), VolumeView.class));
    }

    @Command(description = "Cap a volume's speed, for all hosts together. It takes effect at once.")
    void limit(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--iops",
                            paramLabel = "N",
                            converter = Converters.Count.class,
                            description = "Requests a second, such as 10k; 0 for no cap.")
                    @Nullable
                    Long iops,
            @Option(
                            names = "--bandwidth",
                            paramLabel = "SIZE",
                            converter = Converters.Bandwidth.class,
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
        print(output, volume);
    }

    @Command(description = "Delete a volume and its data, for good. Its clones stay.")
    void delete(
            @Mixin ServerLocation server,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--force", description = "With its snapshots, and even if it is exported or attached.")
                    boolean force,
            @Option(
                            names = "--keep-snapshots",
                            description =
                                    "Keep its snapshots, also with --force. The name stays taken until they are deleted.")
                    boolean keepSnapshots)
            throws IOException {
        server.connect()
                .delete(PATH + AdminClient.segment(name) + "?force=" + force
                        + (keepSnapshots ? "&keep_snapshots=true" : ""));
    }

    static void print(Output output, VolumeView volume) throws IOException {
        output.print(volume, describe(volume));
    }

    private static String describe(VolumeView volume) {
        return Output.columns(List.of(
                List.of("Volume", volume.name()),
                List.of("Size", Sizes.format(volume.size())),
                List.of("Live data", Sizes.format(volume.live())),
                List.of(
                        "Snapshots",
                        volume.snapshots() + ", holding " + Sizes.format(volume.heldBySnapshots()) + " more"),
                List.of("Awaiting reclaim", Sizes.format(volume.reclaiming())),
                List.of("Clone of", Objects.requireNonNullElse(volume.origin(), "none")),
                List.of(
                        "Labels",
                        volume.labels().isEmpty() ? "none" : String.join(", ", LabelText.format(volume.labels()))),
                List.of("Last backup", Objects.requireNonNullElse(volume.lastBackup(), "none")),
                List.of("Block size", Integer.toString(volume.blockSize())),
                List.of("Writes", writes(volume)),
                List.of(
                        "Replicas",
                        volume.replicas()
                                + (volume.group() == 0 ? "" : ", in group " + volume.group())
                                + (volume.move() == null ? "" : "; " + GroupMoves.describe(volume, volume.move()))),
                List.of("Drives", volume.copies() == null ? "chosen by each node" : describe(volume.copies())),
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

    private static String describe(DriveApi.CopiesView copies) {
        return String.join(", ", copies.drives())
                + (copies.state() == DriveApi.Redundancy.OK
                        ? ""
                        : " (wanted); up to date on " + String.join(", ", copies.current()))
                + (copies.progress() == null ? "" : "; " + CopyOptions.describe(copies.progress()))
                + (copies.problem() == null ? "" : "; " + copies.problem());
    }

    private static String writes(VolumeView volume) {
        return volume.writeBack() ? "write-back" : "durable";
    }

    private static String state(VolumeView volume) {
        if (volume.deleted()) {
            return "deleted: only its snapshots remain";
        }
        DriveApi.Redundancy copies = volume.copies() == null
                ? DriveApi.Redundancy.OK
                : volume.copies().state();
        return switch (copies) {
            case OK -> readiness(volume) + (volume.move() == null ? "" : ", moving");
            case MOVING -> readiness(volume) + ", moving";
            case DEGRADED -> readiness(volume) + ", DEGRADED";
            case OFFLINE -> "OFFLINE (see `drive list`)";
        };
    }

    private static String readiness(VolumeView volume) {
        return !volume.ready()
                ? volume.group() == 0 ? "FAILED (see the server's log)" : "NOT READY (see `cluster status`)"
                : volume.exported() ? "exported" : "not exported";
    }
}
