package io.blocklane.system;

import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** tgt on loopback, with one disk. */
public final class Tgt implements AutoCloseable {
    private static final String IQN = "iqn.2026-12.test:tgt";

    /** tgtd insists on being root, and a user namespace lets it think so. */
    private static final String PRELUDE = """
            export TGT_IPC_SOCKET=$1/control; file=$1/disk; [[ $EUID = 0 ]] || root='unshare -r'
            adm() { $root tgtadm --lld iscsi --mode "$1" --op "$2" "${@:3}"; }
            key() { adm target update --tid 1 -n $1 -v $2; }
            disk() { truncate -s "$1" "$file"; adm logicalunit new --tid 1 --lun 1 -b "$file" "${@:2}"; }
            thin() { adm logicalunit update --tid 1 --lun 1 --params thin_provisioning=1; }
            """;

    public final String uri;
    private final Process daemon;
    private final Path directory;

    private Tgt(Path directory, List<String> launcher, String options, String setUp) throws IOException {
        this.directory = directory;
        Tools.requirePrograms("tgtd", "tgtadm");
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of(
                "bash",
                "-c",
                PRELUDE + "exec $root tgtd -f " + options + " --iscsi portal=127.0.0.1:" + port,
                "tgt",
                directory.toString()));
        daemon = Shell.builder(command)
                .redirectOutput(directory.resolve("log").toFile())
                .start();
        uri = "iscsi://127.0.0.1:" + port + "/" + IQN + "/1";
        Shell.run(PRELUDE + """
                until adm sys show &>/dev/null; do kill -0 $3; sleep 0.1; done
                adm target new --tid 1 -T $2
                """ + setUp + "adm target bind --tid 1 -I ALL", directory, IQN, daemon.pid());
    }

    /** A thin disk of 64 MiB, behind mutual CHAP. */
    static Tgt withChap(Path directory) throws IOException {
        return new Tgt(directory, List.of(), "", """
                disk 64M; thin
                key HeaderDigest CRC32C,None; key DataDigest CRC32C,None
                adm account new --user host --password initiator-secret
                adm account new --user target --password target-secret
                adm account bind --tid 1 --user host
                adm account bind --tid 1 --user target --outgoing
                """);
    }

    /**
     * At its fastest. Without the settings for malloc, its large requests run at less than half the speed.
     *
     * @param threads 1 is best for data in memory, and more for a disk
     * @param durable whether it opens its file with O_SYNC
     */
    public static Tgt tuned(Path directory, String size, int threads, boolean durable, String... launcher)
            throws IOException {
        List<String> command = new ArrayList<>(List.of(launcher));
        command.addAll(List.of("env", "MALLOC_TRIM_THRESHOLD_=1000000000", "MALLOC_MMAP_THRESHOLD_=33000000"));
        return new Tgt(directory, command, "-t " + threads, "disk " + size + (durable ? " --bsoflags sync" : "") + """

                key MaxQueueCmd 128; key InitialR2T No; key MaxBurstLength 1048576
                for length in MaxRecvDataSegmentLength MaxXmitDataSegmentLength FirstBurstLength; do key $length 262144; done
                """);
    }

    public long pid() {
        return daemon.pid();
    }

    /** tgt has no way but to take the LUN away and put it back. */
    void resize(String size) {
        Shell.run(PRELUDE + "adm logicalunit delete --tid 1 --lun 1; disk $2; thin", directory, size);
    }

    @Override
    public void close() {
        daemon.destroyForcibly().onExit().join();
    }
}
