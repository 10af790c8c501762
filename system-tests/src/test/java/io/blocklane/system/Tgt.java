package io.blocklane.system;

import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;

/** tgt on loopback, with a thin 64 MiB disk behind mutual CHAP. */
final class Tgt implements AutoCloseable {
    private static final String IQN = "iqn.2026-12.test:tgt";

    final String uri;
    private static final String PRELUDE = """
  export TGT_IPC_SOCKET=$1; [[ $EUID = 0 ]] || root='unshare -r'
  adm() { $root tgtadm --lld iscsi --mode "$1" --op "$2" "${@:3}"; }
  disk() {
    truncate -s "$2" "$1"; adm logicalunit new --tid 1 --lun 1 -b "$1"
    adm logicalunit update --tid 1 --lun 1 --params thin_provisioning=1
  }
  """;

    private final Process daemon;
    private final Path directory;

    Tgt(Path directory) throws IOException {
        this.directory = directory;
        Tools.requirePrograms("tgtd", "tgtadm");
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        Path control = directory.resolve("control");
        // tgtd insists on being root, and a user namespace lets it think so.
        daemon = Shell.builder(List.of(
                        "bash",
                        "-c",
                        "[[ $EUID = 0 ]] || root='unshare -r'; TGT_IPC_SOCKET=$0 exec $root tgtd -f --iscsi portal=127.0.0.1:"
                                + port,
                        control.toString()))
                .redirectOutput(directory.resolve("log").toFile())
                .start();
        uri = "iscsi://127.0.0.1:" + port + "/" + IQN + "/1";
        Shell.run(PRELUDE + """
                until adm sys show &>/dev/null; do kill -0 $4; sleep 0.1; done
                adm target new --tid 1 -T $2
                disk "$3" 64M
                for key in HeaderDigest DataDigest; do adm target update --tid 1 -n $key -v CRC32C,None; done
                adm account new --user host --password initiator-secret
                adm account new --user target --password target-secret
                adm account bind --tid 1 --user host
                adm account bind --tid 1 --user target --outgoing
                adm target bind --tid 1 -I ALL
                """, control, IQN, directory.resolve("disk"), daemon.pid());
    }

    /** tgt has no way but to take the LUN away and put it back. */
    void resize(String size) {
        Shell.run(
                PRELUDE + "adm logicalunit delete --tid 1 --lun 1; disk \"$2\" $3",
                directory.resolve("control"),
                directory.resolve("disk"),
                size);
    }

    @Override
    public void close() {
        daemon.destroyForcibly().onExit().join();
    }
}
